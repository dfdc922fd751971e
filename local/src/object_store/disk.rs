//! Stores each object as a private file.
//!
//! An upload is written to a temporary file in the object's `.uploads` directory, and renamed when
//! it is complete. Deleting the object deletes that directory too, so an upload that a crash
//! interrupted is not left behind.
//!
//! An object has at most one upload in progress, so it never takes more space than its declared size.
//! A new attempt discards the earlier one, which is usually stalled and fails if it continues.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::PathBuf,
};

use tempfile::NamedTempFile;

use crate::private_files::create_private_directory;

#[derive(Clone)]
pub struct ObjectFile {
    path: PathBuf,
    uploads_directory: PathBuf,
}

impl ObjectFile {
    pub fn new(path: PathBuf) -> Self {
        Self { uploads_directory: path.with_extension("uploads"), path }
    }

    /// Returns the file and its size in bytes.
    pub async fn open(self) -> io::Result<(File, u64)> {
        run_blocking(move || {
            let file = File::open(self.path)?;
            let size = file.metadata()?.len();
            Ok((file, size))
        })
        .await
    }

    /// Fails with `AlreadyExists` if the object exists.
    pub async fn begin_upload(self) -> io::Result<NamedTempFile> {
        run_blocking(move || {
            let _lock = self.lock_parent_directory()?;
            if self.path.exists() {
                return Err(io::ErrorKind::AlreadyExists.into());
            }
            create_private_directory(&self.uploads_directory)?;
            for entry in fs::read_dir(&self.uploads_directory)? {
                ignore_not_found(discard_upload(entry?.path()))?;
            }
            NamedTempFile::new_in(self.uploads_directory)
        })
        .await
    }

    /// Makes `upload` the object, durably.
    pub async fn commit_upload(self, upload: NamedTempFile) -> io::Result<()> {
        run_blocking(move || {
            upload.as_file().sync_all()?;
            let parent_directory = self.lock_parent_directory()?;
            ensure_not_discarded(&upload)?;
            upload.persist_noclobber(&self.path)?;
            ignore_not_found(fs::remove_dir(&self.uploads_directory))?;
            parent_directory.unlock()?;
            parent_directory.sync_all()
        })
        .await
    }

    /// Creates and locks the object's directory, which orders the starts and commits of uploads.
    fn lock_parent_directory(&self) -> io::Result<File> {
        let path = self.path.parent().unwrap_or(&self.path);
        create_private_directory(path)?;
        let directory = File::open(path)?;
        directory.lock()?;
        Ok(directory)
    }

    /// Succeeds if the object does not exist.
    pub async fn delete(self) -> io::Result<()> {
        run_blocking(move || {
            ignore_not_found(fs::remove_dir_all(self.uploads_directory))?;
            ignore_not_found(fs::remove_file(self.path))
        })
        .await
    }
}

/// Appends `chunk` to `upload`, and returns it.
pub async fn write_chunk(
    mut upload: NamedTempFile,
    chunk: impl AsRef<[u8]> + Send + 'static,
) -> io::Result<NamedTempFile> {
    run_blocking(move || {
        ensure_not_discarded(&upload)?;
        upload.write_all(chunk.as_ref())?;
        Ok(upload)
    })
    .await
}

/// Truncates the file too, because its writer's open handle would keep the space allocated.
fn discard_upload(path: PathBuf) -> io::Result<()> {
    let file = File::options().write(true).open(&path)?;
    fs::remove_file(path)?;
    file.set_len(0)
}

/// Fails with `StaleNetworkFileHandle` (`ESTALE`) if the temporary file has been unlinked.
fn ensure_not_discarded(upload: &NamedTempFile) -> io::Result<()> {
    match upload.as_file().metadata()?.nlink() {
        0 => Err(io::ErrorKind::StaleNetworkFileHandle.into()),
        _ => Ok(()),
    }
}

fn ignore_not_found(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// Runs disk I/O on the blocking pool, so that it does not delay the thread that serves requests.
pub async fn run_blocking<T: Send + 'static>(
    operation: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(operation).await?
}
