//! The directory of a server that the harness manages.
//!
//! Two file locks keep a second server from using the same data. The harness holds `lock`. The server
//! inherits the locked log file as its output, and so holds that lock until it has exited, even if
//! the harness was killed first.

use std::{
    fs::{self, File},
    io,
    path::PathBuf,
    time::Duration,
};

use tokio::time::{Instant, sleep};

use super::data_directory::DataDirectory;
use crate::{error::HarnessError, private_files::open_private_file};

/// How many lines from the end of the log an error includes.
const LOG_TAIL_LINE_COUNT: usize = 5;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct ServerNames {
    /// For messages.
    pub product: &'static str,
    /// Within the data directory. The log is this name with `.log`.
    pub directory: &'static str,
    /// Within `directory`.
    pub pid_file: &'static str,
}

/// Locked for this process until it is dropped.
pub struct ServerDirectory {
    pub path: PathBuf,
    names: ServerNames,
    _lock: File,
}

impl ServerDirectory {
    /// Creates and locks the directory.
    pub fn open(data_directory: &DataDirectory, names: ServerNames) -> Result<Self, HarnessError> {
        let path = data_directory.create_subdirectory(names.directory)?;
        let lock = open_private_file(&path.join("lock"))
            .map_err(|error| HarnessError::DataDirectory(path.clone(), error))?;
        lock.try_lock()
            .map_err(|_| HarnessError::DataDirectoryLocked(data_directory.path.clone()))?;
        Ok(Self { path, names, _lock: lock })
    }

    /// Locks and truncates the log, after waiting up to `timeout` for an earlier server to exit.
    pub async fn lock_log(&self, timeout: Duration) -> Result<File, HarnessError> {
        let log = open_private_file(&self.get_log_path())?;
        let deadline = Instant::now() + timeout;
        while log.try_lock().is_err() {
            if Instant::now() > deadline {
                let ServerNames { product, pid_file, .. } = self.names;
                return Err(HarnessError::ServerStillRunning {
                    product,
                    path: self.path.clone(),
                    pid_file,
                });
            }
            sleep(LOCK_POLL_INTERVAL).await;
        }
        log.set_len(0)?;
        Ok(log)
    }

    /// Returns an error with the server's name, `problem` and the end of the log.
    pub fn build_error(&self, problem: &'static str) -> HarnessError {
        let log_path = self.get_log_path();
        let log = fs::read_to_string(&log_path).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        let log_tail = lines[lines.len().saturating_sub(LOG_TAIL_LINE_COUNT)..].join("\n");
        HarnessError::Server { product: self.names.product, problem, log_path, log_tail }
    }

    pub fn wrap_error(&self, error: io::Error) -> HarnessError {
        HarnessError::DataDirectory(self.path.clone(), error)
    }

    fn get_log_path(&self) -> PathBuf {
        self.path.join(self.names.directory).with_extension("log")
    }
}
