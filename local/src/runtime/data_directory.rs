//! The private directory that persists between runs: the token secret, the servers' data and uploads.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chat_rounds_shared::random::generate_random_bytes;

use crate::{
    error::HarnessError,
    private_files::{create_git_ignored_directory, create_private_directory, open_private_file},
};

const SECRET_FILE_NAME: &str = "jwt-secret";

#[derive(clap::Args)]
pub struct DataDirectory {
    /// Where messages, files and the token secret are stored
    #[arg(long = "data", value_name = "DIR", env = "CHAT_ROUNDS_DATA")]
    #[arg(default_value = ".chat-rounds")]
    pub path: PathBuf,
}

impl DataDirectory {
    /// Reads the token secret that an earlier or a running `serve` created.
    pub fn read_secret(&self) -> Result<String, HarnessError> {
        match fs::read_to_string(self.path.join(SECRET_FILE_NAME)) {
            Ok(secret) if !secret.is_empty() => Ok(secret),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.wrap_error(error)),
            _ => Err(HarnessError::SecretNotFound(self.path.clone())),
        }
    }

    pub(super) fn read_or_create_secret(&self) -> Result<String, HarnessError> {
        self.create_secret_if_missing().map_err(|error| self.wrap_error(error))?;
        self.read_secret()
    }

    /// Returns the directory's absolute path.
    pub(super) fn create_subdirectory(&self, name: &str) -> Result<PathBuf, HarnessError> {
        let directory = self.path.join(name);
        create_git_ignored_directory(&self.path)
            .and_then(|()| create_private_directory(&directory))
            .and_then(|()| directory.canonicalize())
            .map_err(|error| self.wrap_error(error))
    }

    fn create_secret_if_missing(&self) -> io::Result<()> {
        create_git_ignored_directory(&self.path)?;
        let mut file = open_private_file(&self.path.join(SECRET_FILE_NAME))?;
        file.lock()?;
        if file.metadata()?.len() == 0 {
            file.write_all(generate_secret().as_bytes())?;
            file.sync_all()?;
        }
        Ok(())
    }

    pub(super) fn wrap_error(&self, error: io::Error) -> HarnessError {
        HarnessError::DataDirectory(self.path.clone(), error)
    }
}

/// Returns 256 random bits as URL-safe base64.
pub(super) fn generate_secret() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(generate_random_bytes::<32>())
}
