use chat_rounds_archive::ArchivePool;
use chat_rounds_shared::{App, Clock, lambda};

fn main() -> std::process::ExitCode {
    lambda::serve_routes_with(chat_rounds_records::routes(), |settings| {
        let archive = ArchivePool::from_settings(settings)?;
        App::with_backend(settings, Clock::system(), |backend| backend.with_archive(archive))
    })
}
