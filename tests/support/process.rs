//! Child processes and temporary directories that cannot outlive the test process.
//!
//! `Drop` does not run for statics or when the test process is killed. Each resource therefore has
//! a watchdog: a shell that blocks on a pipe from this process and cleans up when the pipe closes.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::{NamedTempFile, TempDir};

use crate::{Env, Port, wait_until};

/// A child process that is killed with its descendants on drop, or when the test process exits.
pub struct Process {
    child: Child,
    /// The leader of the child's process group, which it signals on cleanup.
    watchdog: Child,
    output_file: NamedTempFile,
    pub started_at: Instant,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_with_cleanup_signal("KILL", command)
    }

    /// Like [`Self::spawn`], but the watchdog sends `signal` instead of `KILL`.
    pub(crate) fn spawn_with_cleanup_signal(signal: &str, command: &mut Command) -> Self {
        let cleanup_script = format!("trap '' QUIT; kill -s {signal} 0");
        let watchdog = create_watchdog_command(&cleanup_script).spawn().unwrap();
        let output_file = NamedTempFile::new_in(get_temp_root()).unwrap();
        let clone_output_file = || output_file.as_file().try_clone().unwrap();
        command
            .process_group(watchdog.id() as i32)
            .stdin(Stdio::null())
            .stdout(clone_output_file())
            .stderr(clone_output_file());
        let started_at = Instant::now();
        let child = command.spawn().unwrap_or_else(|error| report_spawn_error(command, &error));
        Self { child, watchdog, output_file, started_at }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Returns everything written to stdout and stderr so far.
    pub fn read_output(&self) -> String {
        String::from_utf8_lossy_owned(std::fs::read(self.output_file.path()).unwrap())
    }

    pub fn send_signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Panics with the process's output if it has exited.
    pub fn assert_running(&mut self) {
        assert!(self.is_running(), "the process exited unexpectedly:\n{}", self.read_output());
    }

    /// Sends `signal` to the child but not to its descendants, and blocks until the child exits.
    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        if self.is_running() {
            self.send_signal(signal);
        }
        self.child.wait().unwrap()
    }

    pub async fn wait_for_exit(&mut self) -> ExitStatus {
        wait_until("the process exits", async || self.child.try_wait().unwrap()).await
    }

    pub async fn wait_until_listening(&mut self, port: &Port) {
        wait_until("the process accepts connections", async || {
            self.assert_running();
            tokio::net::TcpStream::connect(port.address()).await.ok()
        })
        .await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop(Signal::KILL);
        // `wait` first closes the watchdog's stdin, which triggers the cleanup.
        let _ = self.watchdog.wait();
    }
}

/// Creates a shell command that runs `cleanup_script` when its stdin closes.
fn create_watchdog_command(cleanup_script: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("read _; {cleanup_script}")]).process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}

/// Creates a directory that is deleted on drop, or when the test process exits.
pub(crate) fn create_temp_directory() -> TempDir {
    TempDir::new_in(get_temp_root()).unwrap()
}

fn get_temp_root() -> &'static Path {
    static ROOT: LazyLock<(TempDir, Child)> = LazyLock::new(|| {
        let root = TempDir::with_prefix("chat-rounds-").unwrap();
        // PostgreSQL may run as another user.
        std::fs::set_permissions(&root, PermissionsExt::from_mode(0o711)).unwrap();
        let mut watchdog = create_watchdog_command(r#"rm -rf "$ROOT""#);
        let watchdog = watchdog.env("ROOT", root.path()).spawn().unwrap();
        (root, watchdog)
    });
    ROOT.0.path()
}

/// Runs `command`, asserts that it succeeds, and returns its stdout.
pub fn run_command(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| report_spawn_error(command, &error));
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stdout
}

fn report_spawn_error(command: &Command, error: &std::io::Error) -> ! {
    let binary = command.get_program().display();
    panic!("cannot run {binary}: {error}. `make test` builds and installs the tests' dependencies.")
}

/// Creates a command whose environment is `env`, `PATH`, the choice of scripts and dummy AWS
/// credentials, so that it inherits none of the developer's settings or credentials.
pub fn create_isolated_command(binary: impl AsRef<Path>, env: &Env) -> Command {
    let mut command = Command::new(binary.as_ref());
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).envs([
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
    ]);
    command.envs(std::env::vars_os().filter(|(name, _)| name == "CHAT_ROUNDS_UNOPTIMIZED_LUA"));
    command.envs(&env.0);
    command
}
