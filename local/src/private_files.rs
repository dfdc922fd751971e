//! Files and directories that only their owner can read.

use std::{
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
};

/// Creates the directory and its missing parents with mode 0700.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates a private directory with a `.gitignore`, since it is often inside an app's repository.
/// Does nothing if `path` exists.
pub fn create_git_ignored_directory(path: &Path) -> io::Result<()> {
    if !path.exists() {
        create_private_directory(path)?;
        fs::write(path.join(".gitignore"), "*\n")?;
    }
    Ok(())
}

/// Opens the file for appending, and creates it with mode 0600 if it is missing.
pub fn open_private_file(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path)
}
