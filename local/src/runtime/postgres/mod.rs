//! The managed PostgreSQL of `ARCHIVE_URL=local`: a password-protected server on loopback, which
//! keeps its data in the data directory and stops when this process ends.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::{PermissionsExt, chown},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use chat_rounds_shared::Settings;
use rustix::process::geteuid;
use tokio::{
    process::{Child, ChildStdin, Command},
    time::{Instant, sleep, timeout},
};

use super::{
    data_directory::{DataDirectory, generate_secret},
    port::{POSTGRES_PORTS, find_free_port},
    server_directory::{ServerDirectory, ServerNames},
};
use crate::{
    error::HarnessError,
    private_files::{create_private_directory, open_private_file},
};

const NAMES: ServerNames = ServerNames {
    product: "PostgreSQL",
    directory: "postgres",
    pid_file: "cluster/data/postmaster.pid",
};
/// Includes `initdb`, or recovery after a crash.
const START_TIMEOUT: Duration = Duration::from_mins(5);
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const READINESS_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The exit status of `postgres.sh` when it finds no `initdb`.
const EXIT_COMMAND_NOT_FOUND: i32 = 127;
/// PostgreSQL refuses to run as root, so a harness that is root runs it as `nobody`.
const NOBODY_ID: u32 = 65_534;

/// A server that has its directory, port and password, so that the settings can be validated before
/// it starts.
pub struct PreparedPostgres {
    directory: ServerDirectory,
    port: u16,
    password: String,
}

pub struct ManagedPostgres {
    child: Child,
    /// `postgres.sh` stops PostgreSQL when this pipe closes.
    stdin_guard: Option<ChildStdin>,
    directory: ServerDirectory,
}

impl PreparedPostgres {
    /// If `ARCHIVE_URL` is `local`, replaces it with the URL of a managed server.
    pub fn configure(
        settings: &mut Settings,
        data_directory: &DataDirectory,
    ) -> Result<Option<Self>, HarnessError> {
        if !settings.get("ARCHIVE_URL").is_some_and(|url| url.eq_ignore_ascii_case("local")) {
            return Ok(None);
        }
        let directory = ServerDirectory::open(data_directory, NAMES)?;
        let port = find_free_port(POSTGRES_PORTS)?;
        let password = read_or_create_password(&directory.path)
            .map_err(|error| directory.wrap_error(error))?;
        let url = format!("postgres://chat:{password}@127.0.0.1:{port}/postgres");
        write_private_file(&directory.path.join("url"), &url)
            .map_err(|error| directory.wrap_error(error))?;
        *settings = settings.clone().with("ARCHIVE_URL", &url);
        Ok(Some(Self { directory, port, password }))
    }

    /// Returns once PostgreSQL accepts connections.
    pub async fn start(self) -> Result<ManagedPostgres, HarnessError> {
        let Self { directory, port, password } = self;
        let log = directory.lock_log(STOP_TIMEOUT).await?;
        let cluster_path = create_cluster_directory(&directory.path)
            .map_err(|error| directory.wrap_error(error))?;
        let mut shell = Command::new("sh");
        if geteuid().is_root() {
            shell.uid(NOBODY_ID).gid(NOBODY_ID);
        }
        // The harness's own environment has secrets, which `nobody` must not be able to read.
        let spawn_result = shell
            .args(["-c", include_str!("postgres.sh"), "sh", &port.to_string()])
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs([("LC_ALL", "C"), ("ARCHIVE_PASSWORD", &password)])
            .current_dir(&cluster_path)
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log)
            // Ctrl-C does not reach another process group, so the server outlives the last sweep.
            .process_group(0)
            .spawn();
        let mut child = spawn_result.map_err(|error| match error.kind() {
            io::ErrorKind::PermissionDenied if geteuid().is_root() => {
                HarnessError::PostgresDirectoryUnreachable(cluster_path)
            }
            _ => error.into(),
        })?;
        let mut server = ManagedPostgres { stdin_guard: child.stdin.take(), child, directory };
        server.wait_until_ready().await?;
        let path = server.directory.path.display();
        eprintln!("Started PostgreSQL on 127.0.0.1:{port}; data in {path}");
        Ok(server)
    }
}

impl ManagedPostgres {
    /// Completes only if PostgreSQL exits unexpectedly.
    pub async fn wait_for_exit(&mut self) -> HarnessError {
        let _ = self.child.wait().await;
        self.directory.build_error("stopped unexpectedly; restart to continue from the stored data")
    }

    pub async fn stop(mut self) -> Result<(), HarnessError> {
        drop(self.stdin_guard);
        timeout(STOP_TIMEOUT, self.child.wait())
            .await
            .map_err(|_| self.directory.build_error("did not stop"))??;
        Ok(())
    }

    async fn wait_until_ready(&mut self) -> Result<(), HarnessError> {
        let deadline = Instant::now() + START_TIMEOUT;
        while !self.is_ready() {
            match self.child.try_wait()?.map(|status| status.code()) {
                Some(Some(EXIT_COMMAND_NOT_FOUND)) => {
                    return Err(HarnessError::PostgresNotInstalled);
                }
                Some(_) => return Err(self.directory.build_error("did not start")),
                None if Instant::now() > deadline => {
                    return Err(self.directory.build_error("does not respond"));
                }
                None => sleep(READINESS_POLL_INTERVAL).await,
            }
        }
        Ok(())
    }

    /// Reads the status from the pid file, as `pg_ctl` does. A crash can leave an earlier one.
    fn is_ready(&self) -> bool {
        let text = fs::read_to_string(self.directory.path.join(NAMES.pid_file)).unwrap_or_default();
        let process_id = text.lines().next().and_then(|line| line.parse().ok());
        process_id == self.child.id() && text.lines().any(|line| line.trim() == "ready")
    }
}

/// The password is stored in the cluster, so it must be the same at every start.
fn read_or_create_password(directory: &Path) -> io::Result<String> {
    let path = directory.join("password");
    if !fs::metadata(&path).is_ok_and(|metadata| metadata.len() > 0) {
        write_private_file(&path, &generate_secret())?;
    }
    fs::read_to_string(path)
}

fn write_private_file(path: &Path, text: &str) -> io::Result<()> {
    let mut file = open_private_file(path)?;
    file.set_len(0)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()
}

/// Returns the one directory that the server's user owns. For `nobody`, the data directory and
/// `server_path` become traversable, but not listable; the files in them stay private.
fn create_cluster_directory(server_path: &Path) -> io::Result<PathBuf> {
    let cluster_path = server_path.join("cluster");
    create_private_directory(&cluster_path)?;
    if geteuid().is_root() {
        chown(&cluster_path, Some(NOBODY_ID), Some(NOBODY_ID))?;
        for directory in server_path.ancestors().take(2) {
            let mode = fs::metadata(directory)?.permissions().mode();
            fs::set_permissions(directory, Permissions::from_mode(mode | 0o001))?;
        }
    }
    Ok(cluster_path)
}
