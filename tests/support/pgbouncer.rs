//! A real PgBouncer in transaction mode.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use crate::postgres::is_root;
use crate::process::create_temp_directory;
use crate::{Port, Postgres, Process};

/// Has one server connection, so every client's transactions share one session.
pub struct PgBouncer {
    /// The value for `ARCHIVE_URL`.
    pub url: String,
    _process: Process,
    _port: Port,
    _directory: TempDir,
}

impl PgBouncer {
    pub async fn start(postgres: &Postgres) -> Self {
        let (port, directory) = (Port::reserve(), create_temp_directory());
        let config = format!(
            "[databases]\n* = host=127.0.0.1 port={} user=chat\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\n\
             auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n",
            postgres.port().number,
            port.number
        );
        let config_path = directory.path().join("pgbouncer.ini");
        std::fs::write(&config_path, config).unwrap();
        std::fs::set_permissions(&directory, PermissionsExt::from_mode(0o755)).unwrap();

        // Debian installs it in /usr/sbin, which is only on root's `PATH`.
        let mut command = Command::new("pgbouncer");
        command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
        // PgBouncer does not run as root.
        command.args(is_root().then_some("--user=nobody")).arg(config_path);
        let mut process = Process::spawn(&mut command);
        process.wait_until_listening(&port).await;
        let url = postgres.url().replace(&postgres.port().address(), &port.address());
        Self { url, _process: process, _port: port, _directory: directory }
    }
}
