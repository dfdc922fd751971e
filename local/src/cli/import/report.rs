//! The progress bar, the messages about rejected lines and the final counts.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    io,
};

use chat_rounds_shared::model::{
    IMPORT_ID_IN_USE, ImportResult, ImportStatus, ImportedConversation,
};
use indicatif::ProgressBar;

use crate::cli::output::print_line;

pub struct Report {
    progress_bar: ProgressBar,
    imported_count: u64,
    already_present_count: u64,
    pub rejected_count: u64,
    /// Only in a dry run: hashes of the id and the digest of each conversation that would have been
    /// imported so far.
    simulated_imports: Option<HashMap<u64, u64>>,
    hasher: RandomState,
}

impl Report {
    pub fn new(progress_bar: ProgressBar, is_dry_run: bool) -> Self {
        Self {
            progress_bar,
            imported_count: 0,
            already_present_count: 0,
            rejected_count: 0,
            simulated_imports: is_dry_run.then(HashMap::new),
            hasher: RandomState::new(),
        }
    }

    /// In a dry run the server does not know the file's earlier lines, so an id that occurs twice
    /// is detected here.
    pub fn adjust_for_dry_run(
        &mut self,
        conversation: &ImportedConversation,
        result: ImportResult,
    ) -> ImportResult {
        let (Some(imports), ImportStatus::Imported) = (&mut self.simulated_imports, result.status)
        else {
            return result;
        };
        let id_hash = self.hasher.hash_one(&conversation.id);
        let digest_hash = self.hasher.hash_one(conversation.digest);
        match imports.get(&id_hash) {
            Some(&hash) if hash == digest_hash => ImportResult::new(ImportStatus::AlreadyPresent),
            Some(_) => ImportResult::rejected(IMPORT_ID_IN_USE),
            None => {
                imports.insert(id_hash, digest_hash);
                result
            }
        }
    }

    pub fn record_result(&mut self, line_number: u64, result: &ImportResult) {
        match result.status {
            ImportStatus::Imported => self.imported_count += 1,
            ImportStatus::AlreadyPresent => self.already_present_count += 1,
            ImportStatus::Rejected | ImportStatus::UploadsRequired => {
                self.rejected_count += 1;
                let detail = result.detail.as_deref().unwrap_or_default();
                self.progress_bar.suspend(|| eprintln!("line {line_number}: {detail}"));
            }
        }
        self.progress_bar.set_message(self.format_counts());
    }

    pub fn print_summary(&self) -> io::Result<()> {
        self.progress_bar.finish_and_clear();
        let is_dry_run = self.simulated_imports.is_some();
        let suffix = if is_dry_run { " (dry run: nothing was written)" } else { "" };
        print_line(&format!("{}{suffix}", self.format_counts()))
    }

    fn format_counts(&self) -> String {
        format!(
            "{} imported, {} already present, {} rejected",
            self.imported_count, self.already_present_count, self.rejected_count
        )
    }
}
