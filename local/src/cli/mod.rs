//! The `chat-rounds` command line, with one module for each command.

mod api_arguments;
mod check;
mod exec;
mod export_twilio;
mod import;
mod output;
mod retry;
mod serve;
mod signals;
mod token;

use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Builder;

use self::output::print_line;
use crate::{api::openapi, error::HarnessError, runtime::log_buffer};

const SETTINGS_HELP: &str = "\
Settings, from the environment (all optional; docs/configuration.md has the rest):
  REDIS_URL         Use this Redis (redis:// or rediss://) instead of starting one
  JWT_SECRET        Verify tokens with this (32 bytes or more) instead of a generated secret
  ARCHIVE_URL       Copy every event to this PostgreSQL database
  FILES_URL         Store files in this S3 bucket instead of the data directory
  CORS_ORIGINS      Origins whose pages may call the API: comma-separated, or *
  MAX_WAIT_SECONDS  The longest that a poll waits, 0 to 25
  LOG_LEVEL         off, error, warn, info (one line for each request), debug or trace";

/// The chat-rounds API on your own machine. Start with `chat-rounds serve`.
#[derive(Parser)]
#[command(name = "chat-rounds", version)]
enum Command {
    /// Serve the API and a demo page, with a Redis and the sweep
    #[command(after_help = SETTINGS_HELP)]
    Serve(serve::ServeCommand),
    /// Print a token that `serve` accepts
    Token(token::TokenCommand),
    /// Run a command with a Redis, an object store and the sweep, and their settings in its environment
    #[command(after_help = SETTINGS_HELP)]
    Exec(exec::ExecCommand),
    /// Test a deployment with a temporary consultation, as the admin in CHAT_ROUNDS_TOKEN
    Check(check::CheckCommand),
    /// Load finished conversations into the archive, as the admin in CHAT_ROUNDS_TOKEN
    Import(import::ImportCommand),
    /// Write an import file from Twilio Conversations, using TWILIO_ACCOUNT_SID and TWILIO_AUTH_TOKEN
    ExportTwilio(export_twilio::ExportTwilioCommand),
    /// Print the OpenAPI document
    Openapi,
}

/// Parses the process's arguments, and runs the command.
pub fn main() -> ExitCode {
    let result = run_to_completion(Command::parse());
    log_buffer::flush();
    result.unwrap_or_else(|error| {
        eprintln!("chat-rounds: {error}");
        error.exit_code()
    })
}

fn run_to_completion(command: Command) -> Result<ExitCode, HarnessError> {
    let thread_count = match &command {
        Command::Serve(serve) => serve.get_thread_count()?,
        _ => 1,
    };
    let mut builder = match thread_count {
        1 => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    builder
        .worker_threads(thread_count)
        .enable_all()
        .on_thread_park(log_buffer::flush)
        .build()?
        .block_on(command.run())
}

impl Command {
    async fn run(self) -> Result<ExitCode, HarnessError> {
        match self {
            Self::Serve(command) => command.run().await,
            Self::Token(command) => command.run(),
            Self::Exec(command) => command.run().await,
            Self::Check(command) => command.run().await,
            Self::Import(command) => command.run().await,
            Self::ExportTwilio(command) => command.run().await,
            Self::Openapi => {
                print_line(&openapi().to_pretty_json().expect("the document serializes to JSON"))?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
