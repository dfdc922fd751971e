//! The directory of a managed Redis, and its configuration file.

use std::{
    fs,
    io::{self, Write},
    ops::Deref,
    path::Path,
};

use super::endpoint::RedisEndpoint;
use crate::{
    error::HarnessError,
    private_files::open_private_file,
    runtime::{
        data_directory::DataDirectory,
        server_directory::{ServerDirectory, ServerNames},
    },
};

const NAMES: ServerNames =
    ServerNames { product: "Redis", directory: "redis", pid_file: "redis.pid" };

/// An append-only file without an RDB preamble loads in any version of Redis or Valkey.
const PERSISTENCE_CONFIG: &str =
    "appendonly yes\nappendfsync always\naof-use-rdb-preamble no\nsave \"\"\n";

pub struct RedisDirectory(ServerDirectory);

impl RedisDirectory {
    /// Creates and locks the directory, and writes its `redis.conf`.
    pub fn open(
        data_directory: &DataDirectory,
        endpoint: &RedisEndpoint,
    ) -> Result<Self, HarnessError> {
        let directory = ServerDirectory::open(data_directory, NAMES)?;
        write_config(&directory.path.join("redis.conf"), endpoint)
            .map_err(|error| directory.wrap_error(error))?;
        Ok(Self(directory))
    }

    /// Deletes the files of rewrites that a crash interrupted, since they can hold erased data.
    pub fn delete_temporary_files(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if entry.file_name().as_encoded_bytes().starts_with(b"temp-") {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

impl Deref for RedisDirectory {
    type Target = ServerDirectory;

    fn deref(&self) -> &ServerDirectory {
        &self.0
    }
}

/// The password goes in a file, because any local user can read a command line.
fn write_config(path: &Path, RedisEndpoint { port, password }: &RedisEndpoint) -> io::Result<()> {
    let mut file = open_private_file(path)?;
    file.set_len(0)?;
    write!(file, "{PERSISTENCE_CONFIG}pidfile redis.pid\nport {port}\nrequirepass {password}\n")
}
