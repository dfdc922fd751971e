//! Helpers that run the `chat-rounds` binary and inspect its output.

use std::path::{Path, PathBuf};
use std::process::Command;

use chat_rounds_tests::{
    Env, Harness, JWT_SECRET, Process, TestUsers, create_isolated_command, get_binary_directory,
    run_command, wait_until,
};
use tempfile::TempDir;
use tokio::net::TcpStream;

/// Settings under which the harness starts its own Redis and accepts the tokens of [`TestUsers`].
pub fn create_test_env() -> Env {
    Env::default().with("JWT_SECRET", JWT_SECRET)
}

/// Creates a `chat-rounds` command with space-separated `arguments`. It uses Docker only if `env`
/// sets `CHAT_ROUNDS_REDIS`.
pub fn create_cli_command(working_directory: &Path, env: &Env, arguments: &str) -> Command {
    let mut env = env.clone();
    env.0.entry("CHAT_ROUNDS_REDIS".into()).or_insert("path".into());
    let mut command = create_isolated_command(get_binary_directory().join("chat-rounds"), &env);
    command.current_dir(working_directory).args(arguments.split_whitespace());
    command
}

/// Runs `command` and returns its exit code and its combined stdout and stderr.
pub async fn run_to_exit(mut command: Command) -> (i32, String) {
    let mut process = Process::spawn(&mut command);
    let exit_code = process.wait_for_exit().await.code().expect("a signal terminated the process");
    (exit_code, process.read_output())
}

#[track_caller]
pub fn assert_contains_all(output: &str, expected: &[&str]) {
    for text in expected {
        assert!(output.contains(text), "{text:?} is missing from:\n{output}");
    }
}

/// Waits until `process` prints `text`, and returns the rest of that line.
pub async fn wait_for_output(process: &mut Process, text: &str) -> String {
    wait_until(&format!("the process prints {text:?}"), async || {
        process.assert_running();
        Some(process.read_output().split_once(text)?.1.split_once('\n')?.0.to_owned())
    })
    .await
}

/// Starts a harness and waits for the last line of its startup banner.
pub async fn start_harness(env: &Env) -> (Harness, TestUsers) {
    let mut harness = Harness::start(env).await;
    wait_for_output(&mut harness.process, "Ctrl-C").await;
    let users = TestUsers::new(&harness.url);
    (harness, users)
}

/// Runs `chat-rounds token` in the working directory of `harness`, and returns the token.
pub fn create_token(harness: &Harness, env: &Env, arguments: &str) -> String {
    let mut command = create_cli_command(harness.home.path(), env, &format!("token {arguments}"));
    run_command(&mut command).trim().to_owned()
}

/// Reads the port of the managed Redis from the output of `process`.
pub async fn read_redis_port(process: &mut Process) -> u16 {
    let line = wait_for_output(process, "Started Redis ").await;
    line.split_once("on 127.0.0.1:").unwrap().1.split_once(';').unwrap().0.parse().unwrap()
}

pub async fn is_listening(host: &str, port: u16) -> bool {
    TcpStream::connect((host, port)).await.is_ok()
}

pub async fn wait_until_port_closes(port: u16) {
    wait_until(&format!("port {port} closes"), async || {
        (!is_listening("127.0.0.1", port).await).then_some(())
    })
    .await;
}

/// Returns the path of the first of `names` that is on the `PATH`.
pub fn find_executable(names: &[&str]) -> PathBuf {
    let directories: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
    let mut candidates =
        names.iter().flat_map(|name| directories.iter().map(move |directory| directory.join(name)));
    candidates.find(|path| path.exists()).unwrap_or_else(|| panic!("{names:?} is not installed"))
}

pub fn find_redis_server() -> PathBuf {
    find_executable(&["redis-server", "valkey-server"])
}

/// Creates a directory with only `sh`, `sleep` and, if `redis_name` is given, a Redis server under
/// that name. Returns it with settings that make it the whole `PATH`, so Docker is not found.
pub fn create_minimal_path(redis_name: Option<&str>) -> (TempDir, Env) {
    let directory = tempfile::tempdir().unwrap();
    let shell_tools = ["sh", "sleep"].map(|name| (name, find_executable(&[name])));
    let redis_server = redis_name.map(|name| (name, find_redis_server()));
    for (name, target) in shell_tools.into_iter().chain(redis_server) {
        std::os::unix::fs::symlink(target, directory.path().join(name)).unwrap();
    }
    let env = create_test_env().with("PATH", directory.path().to_str().unwrap());
    (directory, env.with("CHAT_ROUNDS_REDIS", "auto"))
}

/// Returns the harness's peak resident set size.
#[cfg(target_os = "linux")]
pub fn read_peak_memory_kib(harness: &Harness) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", harness.process.id())).unwrap();
    status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}
