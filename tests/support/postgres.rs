//! A real PostgreSQL for the archive.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::OnceCell;
use tokio_postgres::{Client, NoTls};

use crate::process::create_temp_directory;
use crate::user::generate_id;
use crate::{Certificates, Port, Process, Signal, run_command, wait_until};

/// PostgreSQL does not run as root, so tests that do run it as `nobody`.
const NOBODY_UID: u32 = 65_534;
const REQUIRES_DEDICATED: &str = "this server is shared by other tests; use `Postgres::dedicated`";

static SHARED_SERVER: OnceCell<PostgresServer> = OnceCell::const_new();

/// The output of `initdb`. Each server starts from a copy, which is much faster than `initdb`.
static TEMPLATE_DIRECTORY: LazyLock<TempDir> = LazyLock::new(|| {
    let directory = create_data_directory();
    let arguments = "-D . -U chat -A trust -E UTF8 --no-locale --no-sync --wal-segsize=1";
    run_command(create_postgres_command("initdb", &directory).args(arguments.split(' ')));
    directory
});

/// An empty database.
pub struct Postgres {
    /// `None` if the database is on the shared server.
    dedicated_server: Option<PostgresServer>,
    database: String,
}

impl Postgres {
    /// Creates a database on the server that all tests share.
    pub async fn start() -> Self {
        let server = SHARED_SERVER.get_or_init(PostgresServer::start).await;
        let database = format!("test_{}", generate_id());
        let client = connect(&server.url("postgres")).await.unwrap();
        client.batch_execute(&format!("CREATE DATABASE {database}")).await.unwrap();
        Self { dedicated_server: None, database }
    }

    /// Starts a server that the test may stop or reconfigure.
    pub async fn dedicated() -> Self {
        Self { dedicated_server: Some(PostgresServer::start().await), database: "postgres".into() }
    }

    /// Starts a dedicated server with a TLS certificate for `127.0.0.1`. Also returns the CA's PEM.
    pub async fn tls() -> (Self, String) {
        let (postgres, directory) = (Self::dedicated().await, create_temp_directory());
        let Certificates { ca_pem } = Certificates::create(directory.path());
        postgres.install_certificate(directory.path()).await;
        (postgres, ca_pem)
    }

    /// Enables TLS with the `server.pem` and `server.key` in `directory`.
    pub async fn install_certificate(&self, directory: &Path) {
        let server = self.dedicated_server.as_ref().expect(REQUIRES_DEDICATED);
        for (source, target) in [("server.pem", "server.crt"), ("server.key", "server.key")] {
            let target = server.data_directory.path().join(target);
            std::fs::copy(directory.join(source), &target).unwrap();
            restrict_to_server_user(&target);
        }
        self.set_config("ssl = on").await;
    }

    /// Applies `assignment`, such as `ssl = on`, to the server and its open connections.
    pub async fn set_config(&self, assignment: &str) {
        assert!(self.dedicated_server.is_some(), "{REQUIRES_DEDICATED}");
        self.execute_sql(&format!("ALTER SYSTEM SET {assignment}")).await;
        let get_load_time = async || self.query_rows("SELECT pg_conf_load_time()").await;
        let previous_load_time = get_load_time().await;
        self.execute_sql("SELECT pg_reload_conf()").await;
        wait_until("PostgreSQL reloads its configuration", async || {
            (get_load_time().await != previous_load_time).then_some(())
        })
        .await;
    }

    /// Returns the value for `ARCHIVE_URL`.
    pub fn url(&self) -> String {
        self.server().url(&self.database)
    }

    pub fn port(&self) -> &Port {
        &self.server().port
    }

    /// Stops the server without a checkpoint, like a crash.
    pub fn stop(&mut self) {
        self.dedicated_server.as_mut().expect(REQUIRES_DEDICATED).stop();
    }

    /// Stops the server if it is running, and starts it with the same port and data directory.
    pub async fn restart(&mut self) {
        self.dedicated_server.as_mut().expect(REQUIRES_DEDICATED).restart().await;
    }

    pub async fn connect(&self) -> Result<Client, tokio_postgres::Error> {
        connect(&self.url()).await
    }

    /// Runs `statements` on a new connection and returns it. Dropping it releases their locks.
    pub async fn execute_sql(&self, statements: &str) -> Client {
        let client = self.connect().await.unwrap();
        let result = client.batch_execute(statements).await;
        result.unwrap_or_else(|error| panic!("{statements}: {error:?}"));
        client
    }

    /// Returns the rows of `query` as JSON objects.
    pub async fn query_rows(&self, query: &str) -> Vec<Value> {
        let json_query = format!("SELECT row_to_json(query_row) FROM ({query}) query_row");
        let result = self.connect().await.unwrap().query(&json_query, &[]).await;
        let rows = result.unwrap_or_else(|error| panic!("{query}: {error:?}"));
        rows.iter().map(|row| row.get(0)).collect()
    }

    fn server(&self) -> &PostgresServer {
        self.dedicated_server.as_ref().or(SHARED_SERVER.get()).unwrap()
    }
}

async fn connect(url: &str) -> Result<Client, tokio_postgres::Error> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

struct PostgresServer {
    process: Option<Process>,
    port: Port,
    data_directory: TempDir,
}

impl PostgresServer {
    async fn start() -> Self {
        let data_directory = create_data_directory();
        let template = TEMPLATE_DIRECTORY.path().join(".");
        run_command(Command::new("cp").arg("-Rp").arg(template).arg(data_directory.path()));
        let mut server = Self { process: None, port: Port::reserve(), data_directory };
        server.restart().await;
        server
    }

    fn url(&self, database: &str) -> String {
        format!("postgres://chat@{}/{database}", self.port.address())
    }

    /// Unlike `SIGKILL`, `SIGQUIT` lets the server release its shared memory.
    fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.stop(Signal::QUIT);
        }
    }

    async fn restart(&mut self) {
        self.stop();
        let mut command = create_postgres_command("postgres", &self.data_directory);
        command.args(["-D", ".", "-h", "127.0.0.1", "-p", &self.port.number.to_string()]);
        command.args(["--fsync=off", "--max_connections=500", "--unix_socket_directories="]);
        let mut process = Process::spawn_with_cleanup_signal("QUIT", &mut command);
        wait_until("PostgreSQL accepts connections", async || {
            process.assert_running();
            connect(&self.url("postgres")).await.ok()
        })
        .await;
        self.process = Some(process);
    }
}

impl Drop for PostgresServer {
    fn drop(&mut self) {
        self.stop();
    }
}

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn create_data_directory() -> TempDir {
    let directory = create_temp_directory();
    restrict_to_server_user(directory.path());
    directory
}

/// Sets the owner and mode that PostgreSQL requires of its data directory and private key.
fn restrict_to_server_user(path: &Path) {
    let mode = if path.is_dir() { 0o700 } else { 0o600 };
    std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    if is_root() {
        chown(path, Some(NOBODY_UID), Some(NOBODY_UID)).unwrap();
    }
}

fn create_postgres_command(name: &str, data_directory: &TempDir) -> Command {
    let mut command = Command::new(find_postgres_binary(name).unwrap_or_else(|| name.into()));
    command.current_dir(data_directory).env("LC_ALL", "C");
    if is_root() {
        command.uid(NOBODY_UID).gid(NOBODY_UID);
    }
    command
}

/// Debian and Homebrew install the server's binaries outside the `PATH`.
fn find_postgres_binary(name: &str) -> Option<PathBuf> {
    let roots = ["/usr/lib/postgresql", "/opt/homebrew/opt", "/usr/local/opt"];
    let packages = roots.iter().flat_map(std::fs::read_dir).flatten().flatten();
    let directories = packages.map(|package| package.path().join("bin"));
    Some(directories.filter(|directory| directory.join("postgres").exists()).max()?.join(name))
}
