//! Runs a shell in a container that has one mounted directory and one port published on loopback.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    time::Duration,
};

use rustix::process::{getgid, getuid};
use tokio::{process::Command, time::timeout};

const ENGINE_TIMEOUT: Duration = Duration::from_secs(20);
const PULL_TIMEOUT: Duration = Duration::from_secs(180);

/// Pulls `image` if it is missing, and returns the command that starts `sh` in it. The error says why
/// the engine or the image is unavailable.
pub async fn prepare_shell_command(
    image: &str,
    directory: &Path,
    port: u16,
) -> Result<Command, String> {
    run_docker(&["version"], ENGINE_TIMEOUT).await?;
    if run_docker(&["image", "inspect", image], ENGINE_TIMEOUT).await.is_err() {
        eprintln!("Pulling {image} (--redis path does not need Docker)");
        run_docker(&["pull", image], PULL_TIMEOUT).await?;
    }
    // A container can outlive its `docker run`, so remove the one from an earlier run, if any.
    let name = derive_container_name(directory);
    let _ = run_docker(&["rm", "--force", &name], ENGINE_TIMEOUT).await;

    let mut command = Command::new("docker");
    command
        .args(["run", "--rm", "--interactive", "--name", &name, "--entrypoint", "sh"])
        .args(["--user", &format!("{}:{}", getuid().as_raw(), getgid().as_raw())])
        .args(["--publish", &format!("127.0.0.1:{port}:{port}")])
        .args(["--volume", &format!("{}:/data:z", directory.display())])
        .args(["--workdir", "/data", image]);
    Ok(command)
}

fn derive_container_name(directory: &Path) -> String {
    let mut hasher = DefaultHasher::new();
    directory.hash(&mut hasher);
    format!("chat-rounds-{:016x}", hasher.finish())
}

async fn run_docker(arguments: &[&str], time_limit: Duration) -> Result<(), String> {
    let mut command = Command::new("docker");
    let output = timeout(time_limit, command.args(arguments).kill_on_drop(true).output())
        .await
        .map_err(|_| format!("`docker {}` timed out after {time_limit:?}", arguments[0]))?
        .map_err(|error| format!("cannot run `docker`: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())
}
