//! The errors on which the binary exits. Each message says how to fix the cause.

use std::{io, net::SocketAddr, path::PathBuf, process::ExitCode};

use chat_rounds_shared::SettingsError;

/// `EX_UNAVAILABLE` of sysexits.h. On this status `make run` installs Redis.
const EXIT_REDIS_NOT_INSTALLED: u8 = 69;
/// `EX_OSFILE` of sysexits.h. On this status `make run` installs PostgreSQL.
const EXIT_POSTGRES_NOT_INSTALLED: u8 = 72;

#[derive(Debug, thiserror::Error)]
pub enum HarnessError {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error("{0} configures an external Redis, but REDIS_URL is not set. Set it, or unset {0}.")]
    RedisUrlRequired(&'static str),
    #[error("cannot listen on {0}: {1}. Choose another address, such as {2} 127.0.0.1:0.")]
    Listen(SocketAddr, io::Error, &'static str),
    #[error("cannot use {0}: {1}. Choose another data directory with --data.")]
    DataDirectory(PathBuf, io::Error),
    #[error("another chat-rounds is using {0}. Stop it, or choose another directory with --data.")]
    DataDirectoryLocked(PathBuf),
    #[error(
        "a {product} from an earlier run is still using {path}. Stop it: {pid_file} in that directory \
         has its process id."
    )]
    ServerStillRunning { product: &'static str, path: PathBuf, pid_file: &'static str },
    #[error(
        "found no PostgreSQL to start for ARCHIVE_URL=local. Install it so that `initdb` is on the \
         PATH, or set ARCHIVE_URL to a database's URL."
    )]
    PostgresNotInstalled,
    #[error(
        "PostgreSQL does not run as root, and the user `nobody` cannot reach {0}. Run as another \
         user, or choose a data directory under /var/lib or /tmp with --data."
    )]
    PostgresDirectoryUnreachable(PathBuf),
    #[error(
        "found no Redis to start. Install redis-server or valkey-server (7.0 or later), \
         or set REDIS_URL."
    )]
    RedisNotInstalled,
    #[error("cannot use Docker: {0}. Try --redis path, or another --redis-image.")]
    Docker(String),
    #[error("Redis {0} is too old. Install 7.0 or later, or Valkey, or set REDIS_URL.")]
    RedisTooOld(String),
    #[error("{product} {problem}. Its log, {log_path}, ends:\n{log_tail}")]
    Server { product: &'static str, problem: &'static str, log_path: PathBuf, log_tail: String },
    #[error(
        "there is no secret in {0}. Run `chat-rounds serve` first, and use the same working \
         directory, --data or JWT_SECRET here."
    )]
    SecretNotFound(PathBuf),
    #[error("signing needs JWT_SECRET. With {0} set, tokens come from your identity provider.")]
    CannotSign(&'static str),
    #[error("cannot run {0}: {1}. Is it installed and on the PATH?")]
    Spawn(PathBuf, io::Error),
    #[error("cannot read {0}: {1}.")]
    ReadFile(PathBuf, io::Error),
    #[error("the import stopped: {0}. Fix that and run it again; what is imported is skipped.")]
    Import(String),
    #[error("the export stopped: {0}. Fix that and run it again; it continues where it stopped.")]
    Export(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl HarnessError {
    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::RedisNotInstalled => EXIT_REDIS_NOT_INSTALLED.into(),
            Self::PostgresNotInstalled => EXIT_POSTGRES_NOT_INSTALLED.into(),
            _ => ExitCode::FAILURE,
        }
    }
}
