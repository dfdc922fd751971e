//! The managed Redis: a durable, password-protected server on loopback, which runs in Docker or from
//! the `PATH` and stops when this process ends.

mod aof_rewriter;
mod directory;
mod docker;
mod endpoint;

use std::{process::Stdio, time::Duration};

use tokio::{
    process::{Child, ChildStdin, Command},
    time::{Instant, sleep, timeout},
};

use self::directory::RedisDirectory;
pub use self::{aof_rewriter::AofRewriter, endpoint::RedisEndpoint};
use super::data_directory::DataDirectory;
use crate::error::HarnessError;

/// Does not include the time that Redis takes to load its data.
const START_TIMEOUT: Duration = Duration::from_secs(30);
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const READINESS_POLL_INTERVAL: Duration = Duration::from_millis(20);
const MIN_MAJOR_VERSION: u32 = 7;
/// The exit status of `redis.sh` when it finds no server binary.
const EXIT_COMMAND_NOT_FOUND: i32 = 127;

#[derive(clap::Args)]
pub struct RedisOptions {
    /// How to start Redis when REDIS_URL is not set
    #[arg(long = "redis", value_name = "SOURCE", env = "CHAT_ROUNDS_REDIS")]
    #[arg(default_value = "auto")]
    source: RedisSource,
    /// The Docker image; it needs `sh` and `redis-server` or `valkey-server`
    #[arg(long = "redis-image", value_name = "IMAGE", env = "CHAT_ROUNDS_REDIS_IMAGE")]
    #[arg(default_value = "valkey/valkey:8-alpine")]
    image: String,
    /// Rewrite the append-only file of the Redis at REDIS_URL after erasures, as for the managed one
    #[arg(long, env = "CHAT_ROUNDS_REWRITE_AOF")]
    pub rewrite_aof: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum RedisSource {
    /// Docker if an engine and the image are available, otherwise the PATH
    Auto,
    /// Docker only
    Docker,
    /// `redis-server` or `valkey-server` from the PATH
    Path,
}

pub struct ManagedRedis {
    process: RedisProcess,
    directory: RedisDirectory,
}

struct RedisProcess {
    child: Child,
    /// `redis.sh` terminates Redis when this pipe closes.
    stdin_guard: Option<ChildStdin>,
}

impl ManagedRedis {
    /// Returns once Redis has loaded its data and accepts commands.
    pub async fn start(
        options: &RedisOptions,
        data_directory: &DataDirectory,
        endpoint: &RedisEndpoint,
    ) -> Result<Self, HarnessError> {
        let RedisOptions { source, image, .. } = options;
        let directory = RedisDirectory::open(data_directory, endpoint)?;
        let docker_process = match source {
            RedisSource::Path => None,
            RedisSource::Docker => Some(start_in_docker(image, &directory, endpoint).await?),
            RedisSource::Auto => {
                let result = start_in_docker(image, &directory, endpoint).await;
                result.inspect_err(print_docker_fallback_reason).ok()
            }
        };
        let (process, location) = match docker_process {
            Some(process) => (process, format!("in Docker ({image})")),
            None => {
                let shell = Command::new("sh");
                let process = start_in_shell(shell, "127.0.0.1", &directory, endpoint).await?;
                (process, "from the PATH".into())
            }
        };
        let (port, path) = (endpoint.port, directory.path.display());
        eprintln!("Started Redis {location} on 127.0.0.1:{port}; data in {path}");
        Ok(Self { process, directory })
    }

    /// Completes only if Redis exits unexpectedly.
    pub async fn wait_for_exit(&mut self) -> HarnessError {
        let _ = self.process.child.wait().await;
        self.directory.build_error("stopped unexpectedly; restart to continue from the stored data")
    }

    pub async fn stop(mut self) -> Result<(), HarnessError> {
        drop(self.process.stdin_guard);
        timeout(STOP_TIMEOUT, self.process.child.wait())
            .await
            .map_err(|_| self.directory.build_error("did not stop"))??;
        Ok(())
    }
}

async fn start_in_docker(
    image: &str,
    directory: &RedisDirectory,
    endpoint: &RedisEndpoint,
) -> Result<RedisProcess, HarnessError> {
    let shell = docker::prepare_shell_command(image, &directory.path, endpoint.port)
        .await
        .map_err(HarnessError::Docker)?;
    // Redis binds to every interface of the container, whose port is published on loopback only.
    match start_in_shell(shell, "0.0.0.0", directory, endpoint).await {
        Err(HarnessError::RedisNotInstalled) => Err(directory.build_error("is not in the image")),
        result => result,
    }
}

/// Runs `redis.sh` in `shell`, and waits until Redis is ready.
async fn start_in_shell(
    mut shell: Command,
    bind_address: &str,
    directory: &RedisDirectory,
    endpoint: &RedisEndpoint,
) -> Result<RedisProcess, HarnessError> {
    let log = directory.lock_log(STOP_TIMEOUT).await?;
    directory.delete_temporary_files()?;
    let mut child = shell
        .args(["-c", include_str!("redis.sh"), "sh", "--bind", bind_address])
        .current_dir(&directory.path)
        .stdin(Stdio::piped())
        .stdout(log.try_clone()?)
        .stderr(log)
        // Ctrl-C does not reach another process group, so Redis outlives the requests in flight.
        .process_group(0)
        .spawn()?;
    let stdin_guard = child.stdin.take();
    wait_until_ready(&mut child, directory, endpoint).await?;
    Ok(RedisProcess { child, stdin_guard })
}

async fn wait_until_ready(
    child: &mut Child,
    directory: &RedisDirectory,
    endpoint: &RedisEndpoint,
) -> Result<(), HarnessError> {
    let mut deadline = Instant::now() + START_TIMEOUT;
    while Instant::now() < deadline {
        match child.try_wait()?.map(|status| status.code()) {
            Some(Some(EXIT_COMMAND_NOT_FOUND)) => return Err(HarnessError::RedisNotInstalled),
            Some(_) => return Err(directory.build_error("did not start")),
            None => sleep(READINESS_POLL_INTERVAL).await,
        }
        match endpoint.query_version().await {
            Ok(version) if is_too_old(&version) => return Err(HarnessError::RedisTooOld(version)),
            Ok(_) => return Ok(()),
            Err(error) if error.code() == Some("LOADING") => {
                deadline = Instant::now() + START_TIMEOUT;
            }
            Err(_not_listening_yet) => {}
        }
    }
    Err(directory.build_error("does not respond"))
}

/// Omits the advice in the message of `HarnessError::Docker`, which is for `--redis docker`.
fn print_docker_fallback_reason(error: &HarnessError) {
    match error {
        HarnessError::Docker(cause) => eprintln!("Not using Docker: {cause}"),
        other => eprintln!("Not using Docker: {other}"),
    }
}

/// A version that cannot be parsed is accepted.
fn is_too_old(version: &str) -> bool {
    let major = version.split('.').next().and_then(|major| major.parse::<u32>().ok());
    major.is_some_and(|major| major < MIN_MAJOR_VERSION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_major_version_below_7_is_too_old() {
        assert!(is_too_old("6.2.14"));
        for version in ["7.0.0", "10.0.1", "", "unstable"] {
            assert!(!is_too_old(version), "{version}");
        }
    }
}
