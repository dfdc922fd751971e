//! `chat-rounds export-twilio OUTPUT_DIRECTORY`: writes an import file from Twilio Conversations.
//!
//! Each conversation is downloaded (`client`) into the output directory (`directory`), and then
//! mapped to a line of the import file (`participants`, `mapping`). Every file is written under a
//! temporary name and renamed, so a run that is interrupted resumes from the files that exist.

mod client;
mod directory;
mod mapping;
mod participants;
mod resources;

use std::{
    io::{BufWriter, Write},
    path::PathBuf,
    process::ExitCode,
};

use chat_rounds_shared::{
    Settings,
    concurrency::map_concurrently,
    http_client::{SECURE_URL_DESCRIPTION, Url, parse_secure_url},
};
use futures_util::TryStreamExt;
use indicatif::ProgressBar;

use self::{
    client::TwilioClient,
    directory::OutputDirectory,
    mapping::map_conversation,
    participants::ResponderPatterns,
    resources::{Conversation, Sid, Snapshot},
};
use super::output::print_line;
use crate::error::HarnessError;

const DOWNLOAD_CONCURRENCY: usize = 4;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("responder_source").required(true).multiple(true)))]
pub struct ExportTwilioCommand {
    /// Where to write conversations.jsonl, the media and report.txt
    output_directory: PathBuf,
    /// A responder's Twilio identity; a final * matches any suffix. Repeat it for each responder
    #[arg(long = "responder", value_name = "IDENTITY", group = "responder_source")]
    responders: Vec<String>,
    /// A file with one value of --responder on each line
    #[arg(long, value_name = "FILE", group = "responder_source")]
    responders_file: Option<PathBuf>,
    /// The Conversations service to export, instead of the account's default service
    #[arg(long, value_name = "SID")]
    service: Option<Sid>,
    /// Export only the conversations that are closed in Twilio
    #[arg(long)]
    closed_only: bool,
    /// The Conversations API. It receives the credentials
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    #[arg(default_value = "https://conversations.twilio.com")]
    conversations_url: Url,
    /// The media API. It receives the credentials
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    #[arg(default_value = "https://mcs.us1.twilio.com")]
    media_url: Url,
}

#[derive(Default)]
struct Counts {
    exported: u64,
    incomplete: u64,
    not_exported: u64,
}

impl ExportTwilioCommand {
    pub async fn run(self) -> Result<ExitCode, HarnessError> {
        let responders = ResponderPatterns::load(self.responders, self.responders_file.as_deref())?;
        let settings = Settings::from_env();
        let client =
            &TwilioClient::new(&settings, self.conversations_url, self.media_url, self.service)?;
        let directory = &OutputDirectory::open(&self.output_directory)?;
        let mut import_file = BufWriter::new(directory.create_temporary_file()?);
        let mut report_file = BufWriter::new(directory.create_temporary_file()?);
        let (mut counts, progress_bar) = (Counts::default(), ProgressBar::new_spinner());

        let mut page_url = Some(client.build_conversations_url(self.closed_only));
        while let Some(url) = page_url {
            let (conversations, next_url) = client.fetch_page::<Conversation>(url).await?;
            let downloads =
                map_concurrently(&conversations, DOWNLOAD_CONCURRENCY, |conversation| {
                    download_conversation(client, directory, conversation)
                });
            downloads.try_collect::<()>().await?;
            for Conversation { sid, .. } in &conversations {
                let (line, problems) =
                    map_conversation(&directory.load_snapshot(sid)?, &responders, directory);
                for problem in &problems {
                    progress_bar.suspend(|| eprintln!("{sid}: {problem}"));
                    writeln!(report_file, "{sid}: {problem}")?;
                }
                match &line {
                    None => counts.not_exported += 1,
                    Some(_) if problems.is_empty() => counts.exported += 1,
                    Some(_) => counts.incomplete += 1,
                }
                line.map_or(Ok(()), |line| writeln!(import_file, "{line}"))?;
            }
            progress_bar.set_message(counts.format_summary());
            page_url = next_url;
        }
        directory.finish_export(import_file, report_file)?;
        progress_bar.finish_and_clear();
        print_line(&counts.format_summary())?;
        let has_problems = counts.incomplete + counts.not_exported > 0;
        Ok(if has_problems { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

impl Counts {
    fn format_summary(&self) -> String {
        format!(
            "{} exported, {} exported with problems, {} not exported",
            self.exported, self.incomplete, self.not_exported
        )
    }
}

/// The snapshot is saved last, so its existence means that its media have been downloaded.
async fn download_conversation(
    client: &TwilioClient,
    directory: &OutputDirectory,
    conversation: &Conversation,
) -> Result<(), HarnessError> {
    if directory.has_current_snapshot(conversation) {
        return Ok(());
    }
    let snapshot = Snapshot {
        conversation: conversation.clone(),
        participants: client.fetch_children(&conversation.sid, "Participants").await?,
        messages: client.fetch_children(&conversation.sid, "Messages").await?,
    };
    for message in &snapshot.messages {
        for media in message.media() {
            let path = directory.get_media_path(&media.sid);
            if !path.exists() {
                let mut file = directory.create_temporary_file()?;
                if client.download_media(conversation, &media.sid, &mut file).await? {
                    directory.persist_file(file, &path)?;
                }
            }
        }
    }
    Ok(directory.save_snapshot(&snapshot)?)
}

fn parse_url(text: &str) -> Result<Url, String> {
    parse_secure_url(text).ok_or_else(|| format!("must be {SECURE_URL_DESCRIPTION}"))
}
