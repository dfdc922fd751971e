//! One Redis server process.

use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, RedisResult, TlsCertificates};
use tempfile::TempDir;

use crate::process::create_temp_directory;
use crate::wait::TEST_TIMEOUT;
use crate::{Certificates, Env, Port, Process, Signal, get_repository_root, wait_until};

/// Commands whose effects [`RedisNode::reset`] does not undo, apart from `CONFIG RESETSTAT`.
const ADMIN_COMMANDS: [&str; 5] = ["ACL", "CLIENT", "CLUSTER", "CONFIG", "DEBUG"];

/// One certificate for every node, so that the nodes of a cluster trust each other.
static CERTIFICATES: LazyLock<(TempDir, Certificates)> = LazyLock::new(|| {
    let directory = create_temp_directory();
    let certificates = Certificates::create(directory.path());
    (directory, certificates)
});

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Security {
    /// No TLS and no authentication.
    Disabled,
    /// TLS only, and the API's user has exactly the access string of `template.yaml`.
    TlsAndAcl,
}

pub struct RedisNode {
    pub process: Process,
    pub port: Port,
    pub(crate) cluster_bus_port: Port,
    pub(crate) security: Security,
    command: Command,
    data_directory: TempDir,
    /// Cleared when a test stops or reconfigures the node.
    is_reusable: AtomicBool,
}

impl RedisNode {
    /// Starts the server with `extra_config` appended to its `redis.conf`. `launcher` is a command
    /// prefix, and may be empty.
    pub(crate) async fn start(launcher: &[&str], extra_config: &str, security: Security) -> Self {
        let (port, cluster_bus_port) = (Port::reserve(), Port::reserve());
        let data_directory = create_temp_directory();
        let listener_config = match security {
            Security::Disabled => format!("port {}", port.number),
            Security::TlsAndAcl => build_tls_config(&port),
        };
        // `Redis::contains_text` searches snapshots, which must therefore be uncompressed.
        let config = format!(
            "bind 127.0.0.1\nsave \"\"\nrdbcompression no\n{listener_config}\n\
             cluster-port {}\n{extra_config}\n",
            cluster_bus_port.number
        );
        std::fs::write(data_directory.path().join("redis.conf"), config).unwrap();

        let binary = std::env::var("TEST_REDIS_SERVER").unwrap_or_else(|_| "redis-server".into());
        let command_line = [launcher, &[&binary, "./redis.conf"]].concat();
        let mut command = Command::new(command_line[0]);
        command.args(&command_line[1..]).current_dir(&data_directory);
        let (process, is_reusable) = (Process::spawn(&mut command), true.into());
        let mut node = Self {
            process,
            port,
            cluster_bus_port,
            security,
            command,
            data_directory,
            is_reusable,
        };
        node.wait_until_ready().await;
        node
    }

    async fn wait_until_ready(&mut self) {
        self.process.wait_until_listening(&self.port).await;
        self.wait_for_matches("INFO persistence", "\nloading:0", 1).await;
    }

    /// Waits until the reply to `command` contains `text` exactly `count` times.
    pub(crate) async fn wait_for_matches(&self, command: &str, text: &str, count: usize) {
        let mut connection = self.connect().await.unwrap();
        wait_until(&format!("{command} contains {text}"), async || {
            let reply: String = parse_command(command).query_async(&mut connection).await.unwrap();
            (reply.matches(text).count() == count).then_some(())
        })
        .await;
    }

    /// Adds the settings with which the API connects to this node.
    pub(crate) fn configure_env(&self, env: Env) -> Env {
        let address = self.port.address();
        match self.security {
            Security::Disabled => env.with("REDIS_URL", format!("redis://{address}")),
            Security::TlsAndAcl => env
                .with("REDIS_URL", format!("rediss://chat:chat-password@{address}"))
                .with("REDIS_CA_PEM", &CERTIFICATES.1.ca_pem),
        }
    }

    /// Removes the clients, keys, scripts and statistics that a previous test left.
    pub(crate) async fn reset(&self) {
        let mut pipeline = redis::pipe();
        for command in ["CLIENT KILL TYPE normal", "FLUSHALL", "SCRIPT FLUSH", "CONFIG RESETSTAT"] {
            pipeline.add_command(parse_command(command));
        }
        pipeline.exec_async(&mut self.connect().await.unwrap()).await.unwrap();
        self.is_reusable.store(true, Ordering::SeqCst);
    }

    pub(crate) fn is_reusable(&self) -> bool {
        self.is_reusable.load(Ordering::SeqCst)
    }

    fn prevent_reuse(&self) {
        self.is_reusable.store(false, Ordering::SeqCst);
    }

    /// Sends `SIGKILL` and waits for the exit.
    pub fn kill(&mut self) {
        self.prevent_reuse();
        self.process.stop(Signal::KILL);
    }

    /// Kills the server if it is running, and starts it with the same port and data directory.
    pub async fn restart(&mut self) {
        self.kill();
        self.process = Process::spawn(&mut self.command);
        self.wait_until_ready().await;
    }

    /// Sends `SIGSTOP`. The server's connections stay open.
    pub fn suspend(&self) {
        self.prevent_reuse();
        self.process.send_signal(Signal::STOP);
    }

    pub fn resume(&self) {
        self.process.send_signal(Signal::CONT);
    }

    /// Returns the content of a new RDB file.
    pub async fn take_snapshot(&self) -> Vec<u8> {
        self.run_command::<()>("SAVE").await;
        std::fs::read(self.data_directory.path().join("dump.rdb")).unwrap()
    }

    /// Restarts from `snapshot`.
    pub async fn restore_snapshot(&mut self, snapshot: &[u8]) {
        self.kill();
        let directory = self.data_directory.path();
        std::fs::write(directory.join("dump.rdb"), snapshot).unwrap();
        // With `appendonly yes`, the server loads only the files that this manifest lists.
        let aof_directory = directory.join("appendonlydir");
        if std::fs::remove_dir_all(&aof_directory).is_ok() {
            let base_name = "appendonly.aof.1.base.rdb";
            std::fs::create_dir(&aof_directory).unwrap();
            std::fs::write(aof_directory.join(base_name), snapshot).unwrap();
            let manifest = format!("file {base_name} seq 1 type b\n");
            std::fs::write(aof_directory.join("appendonly.aof.manifest"), manifest).unwrap();
        }
        self.restart().await;
    }

    /// Opens a connection as the default user, who may run every command.
    pub async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let address = self.port.address();
        let client = match self.security {
            Security::Disabled => Client::open(format!("redis://{address}")),
            Security::TlsAndAcl => {
                let root_cert = Some(CERTIFICATES.1.ca_pem.clone().into_bytes());
                let url = format!("rediss://:admin-password@{address}");
                Client::build_with_tls(url, TlsCertificates { client_tls: None, root_cert })
            }
        }?;
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TEST_TIMEOUT))
            .set_response_timeout(Some(TEST_TIMEOUT));
        client.get_multiplexed_async_connection_with_config(&config).await
    }

    /// Runs a command on a new connection. `arguments[0]` is the command's name.
    pub async fn try_run_command<T: FromRedisValue>(&self, arguments: &[&str]) -> RedisResult<T> {
        let name = arguments[0].to_uppercase();
        if ADMIN_COMMANDS.contains(&name.as_str()) && arguments != ["CONFIG", "RESETSTAT"] {
            self.prevent_reuse();
        }
        redis::cmd(&name).arg(&arguments[1..]).query_async(&mut self.connect().await?).await
    }

    /// Runs a command with space-separated arguments, and panics on an error.
    pub async fn run_command<T: FromRedisValue>(&self, command: &str) -> T {
        let arguments: Vec<_> = command.split(' ').collect();
        self.try_run_command(&arguments).await.unwrap_or_else(|error| panic!("{command}: {error}"))
    }

    /// Returns a numeric field of `INFO`, such as `used_memory`.
    pub async fn get_info_field(&self, field: &str) -> u64 {
        self.run_command::<redis::InfoDict>("INFO").await.get(field).unwrap()
    }
}

fn parse_command(command: &str) -> redis::Cmd {
    let mut parsed = redis::Cmd::new();
    parsed.arg(command.split(' ').collect::<Vec<_>>());
    parsed
}

fn build_tls_config(port: &Port) -> String {
    let (port, directory) = (port.number, CERTIFICATES.0.path().display());
    let access_string = read_access_string();
    format!(
        r#"port 0
        tls-port {port}
        tls-cert-file "{directory}/server.pem"
        tls-key-file "{directory}/server.key"
        tls-ca-cert-file "{directory}/ca.pem"
        tls-auth-clients no
        tls-cluster yes
        requirepass admin-password
        user chat >chat-password {access_string}"#
    )
}

fn read_access_string() -> String {
    let template = std::fs::read_to_string(get_repository_root().join("template.yaml")).unwrap();
    let value = template.lines().find_map(|line| line.trim().strip_prefix("AccessString: \""));
    value.expect("template.yaml has no quoted AccessString").trim_end_matches('"').to_owned()
}
