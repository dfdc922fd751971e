fn main() -> std::process::ExitCode {
    chat_rounds_shared::lambda::serve_routes(chat_rounds_poll::routes())
}
