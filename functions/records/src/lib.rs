//! The routes that read conversations, whether Redis or the archive holds them. No other HTTP
//! function connects to PostgreSQL.

mod conversations;
mod files;
mod history;
mod imports;
mod search;
mod transcript;

chat_rounds_shared::routes! {
    conversations::list_conversations,
    conversations::get_conversation,
    history::get_history,
    files::create_download_url,
    imports::import_conversations,
    imports::stage_import_part,
    search::search_events,
    transcript::create_transcript,
}
