//! Reading events: the inbox, the feed and a conversation's history.

mod long_poll;
mod paging;
