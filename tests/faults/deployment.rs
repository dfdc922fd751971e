//! The product under test with its sweep running, as the harness or as the Lambda functions.

use std::sync::Arc;

use chat_rounds_tests::{Env, Function, Gateway, Harness, Signal, SocketGateway};
use rustix::process::{Pid, kill_process};
use serde_json::json;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::sleep_ms;

#[derive(Clone, Copy, PartialEq)]
pub enum DeploymentKind {
    Harness,
    Functions,
}

pub enum Deployment {
    Harness(Box<Harness>),
    Functions {
        gateway: Gateway,
        sockets: SocketGateway,
        sweep_kill_signal: Arc<Notify>,
        _sweep_task: JoinSet<()>,
    },
}

impl Deployment {
    pub async fn start(kind: DeploymentKind, env: &Env) -> Self {
        if kind == DeploymentKind::Harness {
            return Self::Harness(Box::new(Harness::start(env).await));
        }
        let sockets = SocketGateway::start(env).await;
        let (sweep_kill_signal, mut schedule) = (Arc::new(Notify::new()), JoinSet::new());
        schedule.spawn(run_sweep_schedule(sockets.env.clone(), sweep_kill_signal.clone()));
        let gateway = Gateway::start(&sockets.env).await;
        Self::Functions { gateway, sockets, sweep_kill_signal, _sweep_task: schedule }
    }

    pub fn url(&self) -> &str {
        match self {
            Self::Harness(harness) => &harness.url,
            Self::Functions { gateway, .. } => &gateway.url,
        }
    }

    /// Sends `SIGKILL` to the harness, or to the sweep and every idle function. The next requests
    /// are cold starts.
    pub async fn kill_and_restart(&mut self) {
        match self {
            Self::Harness(harness) => harness.restart().await,
            Self::Functions { gateway, sockets, sweep_kill_signal, .. } => {
                sweep_kill_signal.notify_one();
                gateway.stop_idle_instances();
                sockets.stop_idle_instances();
            }
        }
    }

    /// Runs `action` while the harness or the idle functions are stopped, as Lambda freezes an
    /// instance between invocations.
    pub fn run_while_suspended(&self, action: impl FnOnce()) {
        let process_ids = match self {
            Self::Harness(harness) => vec![harness.process.id()],
            Self::Functions { gateway, .. } => {
                gateway.map_idle_instances(|_, instance| instance.process.id())
            }
        };
        let signal_all = |signal| {
            for &id in &process_ids {
                kill_process(Pid::from_raw(id as i32).unwrap(), signal).unwrap();
            }
        };
        signal_all(Signal::STOP);
        action();
        signal_all(Signal::CONT);
    }
}

/// Invokes the sweep repeatedly, and replaces its instance when `kill_signal` is notified. Like
/// Lambda, reuses an instance whose invocation returned an error.
async fn run_sweep_schedule(env: Env, kill_signal: Arc<Notify>) {
    loop {
        let mut sweep = Function::start("sweep", &env).await;
        let schedule = async {
            loop {
                let _result = sweep.invoke(&json!({})).await;
                sweep.process.assert_running();
                sleep_ms(300).await;
            }
        };
        tokio::select! {
            _ = schedule => {}
            () = kill_signal.notified() => {}
        }
    }
}
