//! `chat-rounds exec -- COMMAND...`

use std::{
    ffi::OsString,
    io,
    net::Ipv4Addr,
    os::unix::process::ExitStatusExt,
    process::{ExitCode, ExitStatus},
};

use rustix::process::{Pid, Signal, kill_process};
use tokio::{net::TcpListener, process::Command};

use super::signals::ShutdownSignals;
use crate::{
    error::HarnessError,
    runtime::{Runtime, RuntimeOptions},
    websocket::SOCKET_PATH,
};

#[derive(clap::Args)]
pub struct ExecCommand {
    #[command(flatten)]
    runtime: RuntimeOptions,
    /// The command and its arguments, such as `cargo lambda watch`
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl ExecCommand {
    pub async fn run(self) -> Result<ExitCode, HarnessError> {
        let mut runtime = Runtime::start(&self.runtime).await?;
        let child_result = self.run_child(&mut runtime).await;
        let stop_result = runtime.stop().await;
        child_result.and_then(|exit_code| stop_result.map(|()| exit_code))
    }

    /// Forwards shutdown signals to the child, and terminates it if a managed server exits.
    async fn run_child(&self, runtime: &mut Runtime) -> Result<ExitCode, HarnessError> {
        let mut signals = ShutdownSignals::register()?;
        let socket_url = spawn_websocket_server(runtime).await?;
        let runtime_settings = ["REDIS_URL", "JWT_SECRET", "ARCHIVE_URL"]
            .into_iter()
            .filter_map(|name| Some((name, runtime.settings.get(name)?)));
        let (executable, arguments) = (&self.command[0], &self.command[1..]);
        let mut child = Command::new(executable)
            .args(arguments)
            .envs(runtime_settings)
            .envs(runtime.object_store.iter().flat_map(|store| store.client_settings.clone()))
            .envs(socket_url.map(|url| ("SOCKET_URL", url)))
            .spawn()
            .map_err(|error| HarnessError::Spawn(executable.into(), error))?;

        let mut server_error = None;
        let status = loop {
            let signal = tokio::select! {
                status = child.wait() => break status?,
                signal = signals.recv() => signal,
                error = runtime.wait_for_server_exit(), if server_error.is_none() => {
                    server_error = Some(error);
                    Signal::TERM
                }
            };
            if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
                kill_process(pid, signal).map_err(io::Error::from)?;
            }
        };
        server_error.map_or(Ok(to_shell_exit_code(status).into()), Err)
    }
}

/// Serves WebSockets on a loopback port for the child's functions, and returns their `SOCKET_URL`.
/// Returns `None` if the environment sets `SOCKET_URL` to something else.
async fn spawn_websocket_server(runtime: &mut Runtime) -> io::Result<Option<String>> {
    if runtime.settings.get("SOCKET_URL") != Some(SOCKET_PATH) {
        return Ok(None);
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    runtime.spawn_server(listener, runtime.create_websocket_server(address).into_router());
    Ok(Some(format!("ws://{address}{SOCKET_PATH}")))
}

/// A shell reports termination by a signal as 128 plus the signal's number.
fn to_shell_exit_code(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()) as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exit_code_follows_the_shell_convention() {
        assert_eq!(to_shell_exit_code(ExitStatus::from_raw(3 << 8)), 3);
        assert_eq!(to_shell_exit_code(ExitStatus::from_raw(Signal::TERM.as_raw())), 143);
    }
}
