//! File system locations.

use std::path::{Path, PathBuf};

pub fn get_repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Returns `TEST_BIN_DIR`, or else Cargo's output directory for the profile of this test binary.
pub fn get_binary_directory() -> PathBuf {
    std::env::var_os("TEST_BIN_DIR").map(PathBuf::from).unwrap_or_else(|| {
        let test_binary = std::env::current_exe().unwrap();
        let is_profile = |path: &&Path| path.ends_with("debug") || path.ends_with("release");
        let profile_directory = test_binary.ancestors().find(is_profile);
        profile_directory.expect("the test binary is not under debug/ or release/").to_owned()
    })
}

/// Lists the files under `directory` recursively, sorted by path.
pub fn list_files(directory: &Path) -> Vec<PathBuf> {
    let paths = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { list_files(&path) } else { vec![path] }).collect();
    files.sort();
    files
}
