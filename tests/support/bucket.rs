//! An S3-compatible bucket: the harness's object store, or MinIO if `TEST_MINIO_SERVER` is set.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use chat_rounds::object_store::LocalObjectStore;
use chat_rounds_shared::aws::sigv4::Signer;
use reqwest::Method;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::{Env, Port, Process, Proxy, User, create_isolated_command, list_files, wait_until};

const ACCESS_KEY_ID: &str = "tests";
const SECRET_ACCESS_KEY: &str = "a-secret-for-a-bucket";
const BUCKET_NAME: &str = "files";

pub struct Bucket {
    /// The API's requests to the bucket go through this proxy. Presigned URLs bypass it.
    pub proxy: Proxy,
    env: Env,
    _minio: Option<Process>,
    _server_task: JoinSet<()>,
    _port: Port,
    data_directory: TempDir,
}

impl Bucket {
    pub async fn start() -> Self {
        let (port, data_directory) = (Port::reserve(), tempfile::tempdir().unwrap());
        let mut server_task = JoinSet::new();
        let (env, minio) = match std::env::var_os("TEST_MINIO_SERVER") {
            Some(binary) => {
                let minio = start_minio(binary.as_ref(), &port, data_directory.path());
                (create_minio_bucket(&port).await, Some(minio))
            }
            None => (start_local_store(&port, data_directory.path(), &mut server_task).await, None),
        };
        let (proxy, public_url) = (Proxy::start(&port), env.0["FILES_URL"].clone());
        let env = proxy.configure_env(env).with("FILES_PUBLIC_URL", public_url);
        Self { proxy, env, _minio: minio, _server_task: server_task, _port: port, data_directory }
    }

    /// Adds this bucket's `FILES_*` settings to `env`.
    pub fn configure_env(&self, mut env: Env) -> Env {
        env.0.extend(self.env.0.clone());
        env
    }

    /// Lists every object key, by reading the server's data directory.
    pub fn list_keys(&self) -> Vec<String> {
        let directory = self.bucket_directory();
        // MinIO stores an object as a directory with `xl.meta` and, if it is large, `part.1`.
        let is_object =
            |file: &&PathBuf| !file.ends_with("part.1") && !file.ends_with(".gitignore");
        let to_key = |file: &PathBuf| {
            let path = file.strip_prefix(&directory).unwrap().to_str().unwrap();
            path.trim_end_matches("/xl.meta").to_owned()
        };
        list_files(&directory).iter().filter(is_object).map(to_key).collect()
    }

    /// Returns whether any object's key or content contains `text`.
    pub fn contains_text(&self, text: &str) -> bool {
        list_files(&self.bucket_directory()).iter().any(|file| {
            let content = String::from_utf8_lossy_owned(std::fs::read(file).unwrap());
            content.contains(text) || file.to_str().unwrap().contains(text)
        })
    }

    fn bucket_directory(&self) -> PathBuf {
        self.data_directory.path().join(BUCKET_NAME)
    }
}

async fn start_local_store(port: &Port, data_directory: &Path, tasks: &mut JoinSet<()>) -> Env {
    let store = LocalObjectStore::new(data_directory.join(BUCKET_NAME), SECRET_ACCESS_KEY.into());
    let listener = TcpListener::bind(port.address()).await.unwrap();
    let settings = store.get_client_settings(listener.local_addr().unwrap());
    tasks.spawn(chat_rounds::serve(listener, store.to_router(), std::future::pending()));
    Env(settings.map(|(name, value)| (name.to_owned(), value)).into())
}

fn start_minio(binary: &Path, port: &Port, data_directory: &Path) -> Process {
    let env = Env::default()
        .with("MINIO_ROOT_USER", ACCESS_KEY_ID)
        .with("MINIO_ROOT_PASSWORD", SECRET_ACCESS_KEY)
        // Disables the console's port, the update check and telemetry.
        .with("MINIO_BROWSER", "off")
        .with("MINIO_UPDATE", "off")
        .with("MINIO_CALLHOME_ENABLE", "off")
        // Allows a data directory on the root disk.
        .with("MINIO_CI_CD", "on")
        .with("HOME", data_directory.to_str().unwrap());
    let mut command = create_isolated_command(binary, &env);
    command.args(["server", "--quiet", "--address", &port.address()]);
    command.arg("--certs-dir").arg(data_directory.join(".certs"));
    Process::spawn(command.arg(data_directory))
}

async fn create_minio_bucket(port: &Port) -> Env {
    let url = format!("http://{}/{BUCKET_NAME}", port.address());
    let signer = Signer::for_s3("us-east-1", ACCESS_KEY_ID, SECRET_ACCESS_KEY);
    let ttl = Duration::from_mins(10);
    let presigned = signer.presign(&Method::PUT, url.parse().unwrap(), &[], SystemTime::now(), ttl);
    let client = User::anonymous(presigned.unwrap().as_str());
    wait_until("MinIO creates the bucket", async || {
        (client.call_raw("PUT", "", "").await.status == 200).then_some(())
    })
    .await;
    Env::default()
        .with("FILES_URL", url)
        .with("FILES_ACCESS_KEY_ID", ACCESS_KEY_ID)
        .with("FILES_SECRET_ACCESS_KEY", SECRET_ACCESS_KEY)
}
