//! Messages, notices, retractions, read marks, typing and the round rule.

mod corrections;
mod former_responder;
mod invited_replies;
mod notes;
mod notices;
mod read_marks;
mod rounds;
mod send;
mod target_ids;
mod typing;
mod void_round;
