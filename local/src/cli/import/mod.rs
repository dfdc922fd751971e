//! `chat-rounds import URL FILE`: loads finished conversations into the archive through the API.
//!
//! A thread reads the file (`lines`), validates each line (`parse`) and groups the conversations
//! into requests (`batch`). The main task sends one request at a time (`client`), so that the
//! result does not depend on timing. The command keeps no state: the server recognizes a
//! conversation by its digest, so an interrupted run is resumed by running it again.

mod batch;
mod client;
mod lines;
pub(super) mod parse;
mod report;
mod request;
mod upload;

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    process::ExitCode,
};

use chat_rounds_shared::{
    Settings,
    http_client::{HttpClient, Url},
    model::ImportResult,
};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::sync::mpsc;

use self::{
    batch::{Batch, read_batches},
    client::ImportClient,
    report::Report,
};
use super::api_arguments::{parse_base_url, read_token};
use crate::error::HarnessError;

#[derive(clap::Args)]
pub struct ImportCommand {
    /// The API's base URL, such as the stack's ApiUrl
    #[arg(value_parser = parse_base_url)]
    url: Url,
    /// A JSON Lines file with one conversation on each line
    file: PathBuf,
    /// Report what an import would do, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl ImportCommand {
    pub async fn run(self) -> Result<ExitCode, HarnessError> {
        let settings = Settings::from_env();
        let client = ImportClient {
            http_client: HttpClient::new(&settings)?,
            base_url: self.url,
            token: read_token(&settings)?,
            is_dry_run: self.dry_run,
        };
        let read_error = |error| HarnessError::ReadFile(self.file.clone(), error);
        let (file, progress_bar, directory) = open_input(&self.file).map_err(read_error)?;

        // With a capacity of 1, at most three batches are in memory at a time.
        let (sender, mut receiver) = mpsc::channel(1);
        let input = progress_bar.wrap_read(file);
        let reader = tokio::task::spawn_blocking(move || {
            read_batches(input, &directory, |batch| sender.blocking_send(batch).is_ok())
        });

        let mut report = Report::new(progress_bar, self.dry_run);
        let result = async {
            while let Some(batch) = receiver.recv().await {
                import_batch(&client, batch, &mut report).await?;
            }
            reader.await.expect("the reader does not panic").map_err(read_error)
        }
        .await;
        report.print_summary()?;
        result?;
        Ok(if report.rejected_count == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// Also returns the directory to which the attachments' paths are relative.
fn open_input(path: &Path) -> io::Result<(File, ProgressBar, PathBuf)> {
    let file = File::open(path)?;
    let style = ProgressStyle::with_template("{wide_bar} {percent}% {msg}, {eta} left");
    let progress_bar =
        ProgressBar::new(file.metadata()?.len()).with_style(style.expect("the template is valid"));
    let directory = std::path::absolute(path)?.with_file_name("").canonicalize()?;
    Ok((file, progress_bar, directory))
}

async fn import_batch(
    client: &ImportClient,
    batch: Batch,
    report: &mut Report,
) -> Result<(), HarnessError> {
    let server_results = client.import_conversations(&batch.conversations).await?;
    let mut results = Vec::new();
    for (line_number, error) in batch.invalid_lines {
        results.push((line_number, ImportResult::rejected(error)));
    }
    for (line, result) in batch.conversations.iter().zip(server_results) {
        results.push((line.line_number, report.adjust_for_dry_run(&line.conversation, result)));
    }
    results.sort_by_key(|(line_number, _)| *line_number);
    for (line_number, result) in results {
        report.record_result(line_number, &result);
    }
    Ok(())
}
