//! The output directory:
//!
//! - `conversations.jsonl` and `report.txt`, which are replaced when a run finishes.
//! - `media/SID`: the content of each file.
//! - `snapshots/SID.json`: each conversation as it was downloaded. A later run reuses the snapshot
//!   of a closed conversation, which cannot have gained messages.
//! - `in-progress/`: temporary files, and a marker for each conversation that the current run has
//!   downloaded. It is removed when the run finishes, so only a resumed run skips an open
//!   conversation.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::resources::{Conversation, Sid, Snapshot};
use crate::{
    error::HarnessError,
    private_files::{create_git_ignored_directory, create_private_directory},
};

const PROGRESS_DIRECTORY: &str = "in-progress";

pub struct OutputDirectory {
    /// Canonical.
    pub path: PathBuf,
}

impl OutputDirectory {
    pub fn open(path: &Path) -> Result<Self, HarnessError> {
        let create_directories = || {
            create_git_ignored_directory(path)?;
            for name in ["media", "snapshots", PROGRESS_DIRECTORY] {
                create_private_directory(&path.join(name))?;
            }
            path.canonicalize()
        };
        create_directories()
            .map(|path| Self { path })
            .map_err(|error| HarnessError::Export(format!("cannot use {path:?}: {error}")))
    }

    /// Relative to the directory, as in the import file.
    pub fn format_media_path(media_sid: &Sid) -> String {
        format!("media/{media_sid}")
    }

    pub fn get_media_path(&self, media_sid: &Sid) -> PathBuf {
        self.path.join(Self::format_media_path(media_sid))
    }

    pub fn has_current_snapshot(&self, conversation: &Conversation) -> bool {
        self.load_snapshot(&conversation.sid).is_ok_and(|snapshot| {
            snapshot.conversation.is_closed()
                || !conversation.is_closed() && self.get_marker_path(&conversation.sid).exists()
        })
    }

    pub fn load_snapshot(&self, conversation_sid: &Sid) -> io::Result<Snapshot> {
        Ok(serde_json::from_slice(&fs::read(self.get_snapshot_path(conversation_sid))?)?)
    }

    pub fn save_snapshot(&self, snapshot: &Snapshot) -> io::Result<()> {
        let mut file = self.create_temporary_file()?;
        file.write_all(&serde_json::to_vec(snapshot)?)?;
        self.persist_file(file, &self.get_snapshot_path(&snapshot.conversation.sid))?;
        File::create(self.get_marker_path(&snapshot.conversation.sid)).map(drop)
    }

    pub fn create_temporary_file(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.path.join(PROGRESS_DIRECTORY))
    }

    /// Syncs before renaming, so that `path` is complete even after a power failure.
    pub fn persist_file(&self, file: NamedTempFile, path: &Path) -> io::Result<()> {
        file.as_file().sync_data()?;
        Ok(file.persist(path).map(drop)?)
    }

    pub fn finish_export(
        &self,
        import_file: BufWriter<NamedTempFile>,
        report_file: BufWriter<NamedTempFile>,
    ) -> io::Result<()> {
        self.persist_file(report_file.into_inner()?, &self.path.join("report.txt"))?;
        self.persist_file(import_file.into_inner()?, &self.path.join("conversations.jsonl"))?;
        fs::remove_dir_all(self.path.join(PROGRESS_DIRECTORY))
    }

    fn get_snapshot_path(&self, conversation_sid: &Sid) -> PathBuf {
        self.path.join(format!("snapshots/{conversation_sid}.json"))
    }

    fn get_marker_path(&self, conversation_sid: &Sid) -> PathBuf {
        self.path.join(format!("{PROGRESS_DIRECTORY}/{conversation_sid}"))
    }
}
