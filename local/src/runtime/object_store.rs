//! Sets up the local object store, which the harness uses when `FILES_URL` is unset.

use std::net::Ipv4Addr;

use chat_rounds_shared::{Settings, SettingsError};
use tokio::net::TcpListener;

use super::data_directory::{DataDirectory, generate_secret};
use crate::{
    error::HarnessError,
    object_store::{BUCKET_PATH, LocalObjectStore},
};

pub struct ManagedObjectStore {
    pub store: LocalObjectStore,
    /// The settings with which another process uses the store.
    pub client_settings: [(&'static str, String); 5],
}

impl ManagedObjectStore {
    /// If `FILES_URL` is unset, creates a store with a secret for this run, and adds its `FILES_*`
    /// settings to `settings`. The caller must serve the store on the returned loopback listener.
    ///
    /// Presigned URLs name the API's host by default, so the API's server must serve the store too.
    pub(super) async fn configure(
        settings: &mut Settings,
        data_directory: &DataDirectory,
    ) -> Result<Option<(Self, TcpListener)>, HarnessError> {
        if settings.get("FILES_URL").is_some() {
            return Ok(None);
        }
        let store = LocalObjectStore::open(data_directory.path.join("files"), generate_secret())
            .map_err(|error| data_directory.wrap_error(error))?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let client_settings = store.get_client_settings(listener.local_addr()?);
        for (name, value) in &client_settings {
            if settings.get(name).is_some() {
                return Err(SettingsError::new(name, "needs FILES_URL").into());
            }
            *settings = settings.clone().with(name, value);
        }
        if settings.get("FILES_PUBLIC_URL").is_none() {
            *settings = settings.clone().with("FILES_PUBLIC_URL", BUCKET_PATH);
        }
        Ok(Some((Self { store, client_settings }, listener)))
    }
}
