//! Decides which keys belong to a store.
//!
//! Deleting a missing object succeeds, so a store must reject the keys of every other store and
//! bucket. Otherwise it would confirm the deletion of an object that still exists elsewhere.
//!
//! A store's keys are `local/store-ID/...`, and it owns each such namespace whose directory it has.
//! Releases up to 0.2 wrote keys directly under `local/`, and every store accepts those.

use std::{
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use aws_lc_rs::digest::{SHA256, digest};
use chat_rounds_shared::random::generate_random_bytes;

use crate::private_files::{create_git_ignored_directory, create_private_directory};

const ROOT_PREFIX: &str = "local/";
const NAME_PREFIX: &str = "store-";
const ID_BYTES: usize = 8;

pub(super) struct Namespaces {
    store_directory: PathBuf,
    /// The prefix of new keys.
    pub key_prefix: String,
    /// A namespace that the store owns even without its directory; see [`Self::open`].
    derived_name: String,
}

impl Namespaces {
    /// For a store that has no namespace.
    pub fn without_namespace(store_directory: PathBuf) -> Self {
        Self { store_directory, key_prefix: ROOT_PREFIX.into(), derived_name: String::new() }
    }

    /// Uses an existing namespace, or creates one with a random id. A harness that has no data
    /// directory writes nothing before its first upload, so it derives an id that survives a restart
    /// from the host name and the path.
    pub fn open(store_directory: PathBuf) -> io::Result<Self> {
        let derived_name = derive_name(&store_directory)?;
        let name = match find_existing_name(&store_directory)? {
            Some(name) => name,
            None if store_directory.parent().is_some_and(Path::is_dir) => {
                let name = format_name(&generate_random_bytes::<ID_BYTES>());
                create_git_ignored_directory(&store_directory)?;
                create_private_directory(&store_directory.join(ROOT_PREFIX).join(&name))?;
                name
            }
            None => derived_name.clone(),
        };
        Ok(Self { store_directory, key_prefix: format!("{ROOT_PREFIX}{name}/"), derived_name })
    }

    /// Returns the path of the object `key`, or `None` if it is not this store's.
    pub fn resolve_key(&self, key: &str) -> Option<PathBuf> {
        let path = key.strip_prefix(ROOT_PREFIX)?;
        let name = path.split('/').next()?;
        let is_own = !name.starts_with(NAME_PREFIX)
            || name == self.derived_name
            || self.store_directory.join(ROOT_PREFIX).join(name).is_dir();
        let is_contained = path.split('/').all(|segment| segment != "..");
        (is_own && is_contained).then(|| self.store_directory.join(key))
    }

    pub fn create_store_directory(&self) -> io::Result<()> {
        create_git_ignored_directory(&self.store_directory)
    }
}

fn find_existing_name(store_directory: &Path) -> io::Result<Option<String>> {
    let root = store_directory.join(ROOT_PREFIX);
    if !root.is_dir() {
        return Ok(None);
    }
    let entries = fs::read_dir(root)?.collect::<io::Result<Vec<_>>>()?;
    let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
    Ok(names.filter(|name| name.starts_with(NAME_PREFIX)).min())
}

fn derive_name(store_directory: &Path) -> io::Result<String> {
    let (system, path) = (rustix::system::uname(), std::path::absolute(store_directory)?);
    let location = [system.nodename().to_bytes(), path.as_os_str().as_bytes()].concat();
    Ok(format_name(&digest(&SHA256, &location).as_ref()[..ID_BYTES]))
}

fn format_name(id: &[u8]) -> String {
    format!("{NAME_PREFIX}{}", hex::encode(id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn store_keeps_its_keys_across_restarts_and_rejects_those_of_others() {
        for path in ["files", "missing/files"] {
            let [first, second] = [(); 2].map(|()| tempfile::tempdir().unwrap());
            let open = |home: &tempfile::TempDir| Namespaces::open(home.path().join(path)).unwrap();
            let key = format!("{}tenant-a/0123", open(&first).key_prefix);
            assert!(key.starts_with(&open(&first).key_prefix), "{path}");
            assert!(!first.path().join("missing").exists());

            fs::create_dir(first.path().join("missing")).unwrap();
            assert!(open(&first).resolve_key(&key).is_some(), "{path}");
            assert_eq!(open(&second).resolve_key(&key), None, "{path}");
        }
    }

    #[test]
    fn key_must_stay_under_the_root_prefix() {
        let store = Namespaces::without_namespace("files".into());
        assert_eq!(store.resolve_key("local/tenant-../a"), Some("files/local/tenant-../a".into()));
        for key in ["other/a", "local/../a", "/local/a", "local"] {
            assert_eq!(store.resolve_key(key), None, "{key}");
        }
    }
}
