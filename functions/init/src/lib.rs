//! The routes that manage conversations, the tenant's policy and erasures.

mod assignments;
mod conversations;
mod erasures;
mod grants;
mod policy;
mod queues;

chat_rounds_shared::routes! {
    conversations::open_conversation,
    conversations::close_conversation,
    conversations::erase_conversation,
    assignments::assign_conversation,
    queues::claim_conversation,
    grants::grant_rounds,
    erasures::erase_user,
    policy::get_policy,
    policy::update_policy,
}
