//! Deadlines and reminders, which the sweep fires.

mod clock_skew;
mod deadlines;
mod firing;
