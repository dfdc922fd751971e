//! `chat-rounds serve`

use std::{
    io, net::SocketAddr, num::NonZeroUsize, process::ExitCode, thread::available_parallelism,
    time::Duration,
};

use axum::{Router, middleware::from_fn_with_state};
use chat_rounds_shared::{aws::s3::Bucket, http_client::Url};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpSocket},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::{output::print_line, signals::ShutdownSignals};
use crate::{
    demo::{self, TokenIssuer},
    error::HarnessError,
    monitoring::record_request,
    runtime::{Runtime, RuntimeOptions},
    server::serve,
    token::TokenSigner,
};

/// Large enough for every polling client to reconnect at once after a restart.
const LISTEN_BACKLOG: u32 = 4096;
/// macOS reports no hard limit on open files, but rejects a soft limit above this.
const MACOS_MAX_OPEN_FILES: u64 = 10_240;

#[derive(clap::Args)]
pub struct ServeCommand {
    /// The IP address and port to listen on; port 0 selects a free port
    #[arg(long = "listen", value_name = "ADDRESS", env = "CHAT_ROUNDS_LISTEN")]
    #[arg(default_value = "127.0.0.1:8080")]
    listen_address: SocketAddr,
    /// Serve Prometheus's /metrics and /readyz on this IP address and port
    #[arg(long = "metrics-listen", value_name = "ADDRESS", env = "CHAT_ROUNDS_METRICS_LISTEN")]
    metrics_address: Option<SocketAddr>,
    /// How long to keep serving after /readyz has begun to fail at shutdown
    #[arg(long, value_name = "SECONDS", env = "CHAT_ROUNDS_DRAIN_SECONDS", default_value_t = 5)]
    drain_seconds: u64,
    /// The URL at which other instances reach this one to push to its sockets
    #[arg(long, value_name = "URL", env = "CHAT_ROUNDS_PEER_URL", value_parser = parse_peer_url)]
    peer_url: Option<Url>,
    /// Whether to serve the demo pages
    #[arg(long, env = "CHAT_ROUNDS_DEMO", default_value = "on", ignore_case = true)]
    demo: Toggle,
    /// How many threads serve requests [default: one for each core]
    #[arg(long = "threads", value_name = "COUNT", env = "CHAT_ROUNDS_THREADS")]
    thread_count: Option<NonZeroUsize>,
    #[command(flatten)]
    runtime: RuntimeOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Toggle {
    On,
    Off,
}

impl ServeCommand {
    pub fn get_thread_count(&self) -> io::Result<usize> {
        self.thread_count.map_or_else(available_parallelism, Ok).map(NonZeroUsize::get)
    }

    pub async fn run(self) -> Result<ExitCode, HarnessError> {
        raise_open_file_limit();
        let listener = bind_listener(self.listen_address, "--listen")?;
        let metrics_listener = self
            .metrics_address
            .map(|address| bind_listener(address, "--metrics-listen"))
            .transpose()?;
        let address = listener.local_addr()?;
        let mut runtime = Runtime::start(&self.runtime).await?;
        let mut signals = ShutdownSignals::register()?;

        let may_issue_tokens =
            self.demo == Toggle::On && runtime.has_generated_secret && address.ip().is_loopback();
        let token_issuer = TokenIssuer::new(&runtime.settings).filter(|_| may_issue_tokens);
        let can_sign = TokenSigner::new(&runtime.settings).is_some();
        let banner = self.format_banner(address, token_issuer.as_ref(), can_sign);
        let router = self.build_router(&runtime, address, token_issuer)?;
        let draining = CancellationToken::new();
        if let Some(listener) = metrics_listener {
            runtime.spawn_server(listener, runtime.build_monitoring_router(draining.clone()));
        }
        print_line(&banner)?;

        let mut result = Ok(ExitCode::SUCCESS);
        let shutdown = async {
            tokio::select! {
                () = self.wait_for_signal_and_drain(&mut signals, &draining) => {}
                error = runtime.wait_for_server_exit() => result = Err(error),
            }
            runtime.begin_shutdown();
        };
        serve(listener, router, shutdown).await;
        runtime.stop().await.and(result)
    }

    fn build_router(
        &self,
        runtime: &Runtime,
        address: SocketAddr,
        token_issuer: Option<TokenIssuer>,
    ) -> Result<Router, HarnessError> {
        let mut websocket_server = runtime.create_websocket_server(address);
        if let Some(peer_url) = &self.peer_url {
            websocket_server = websocket_server.with_base_url(peer_url.as_str());
        }
        let mut router = runtime
            .build_api_router()
            .merge(websocket_server.into_router())
            .merge(runtime.build_object_store_router());
        if self.metrics_address.is_some() {
            router = router.layer(from_fn_with_state(runtime.metrics.clone(), record_request));
        }
        let bucket_origin =
            Bucket::new(&runtime.settings)?.and_then(|bucket| bucket.public_origin());
        Ok(router.merge(match self.demo {
            Toggle::On => demo::build_router(token_issuer, bucket_origin.as_deref()),
            Toggle::Off => demo::build_library_router(),
        }))
    }

    /// After a signal, fails `/readyz` and gives load balancers time to notice. A second signal ends
    /// that wait.
    async fn wait_for_signal_and_drain(
        &self,
        signals: &mut ShutdownSignals,
        draining: &CancellationToken,
    ) {
        signals.recv().await;
        draining.cancel();
        if self.metrics_address.is_some() {
            let _ = timeout(Duration::from_secs(self.drain_seconds), signals.recv()).await;
        }
    }

    /// Returns the server's URL, followed by first steps that can be pasted into a shell.
    fn format_banner(
        &self,
        address: SocketAddr,
        token_issuer: Option<&TokenIssuer>,
        can_sign: bool,
    ) -> String {
        let origin = format!("http://{address}");
        let mut steps = Vec::new();
        if let Some(issuer) = token_issuer {
            steps.push(format!("Chat in a browser:  {}", issuer.format_link(&origin)));
        }
        if can_sign {
            let binary = quote_for_shell(&std::env::args().next().unwrap_or_default());
            let data = quote_for_shell(&self.runtime.data_directory.path.to_string_lossy());
            steps.push(format!(
                "Get a token:        TOKEN=$({binary} token backend --admin --data {data})"
            ));
        }
        steps.push(format!(
            "Call the API:       curl -H \"Authorization: Bearer $TOKEN\" {origin}/v1/policy"
        ));
        steps.push(format!("See every route:    {origin}/openapi.json"));
        format!("Listening on {origin}\n\n  {}\n\nCtrl-C stops it.", steps.join("\n  "))
    }
}

fn quote_for_shell(word: &str) -> String {
    let is_safe = |character: char| character.is_alphanumeric() || "/._-".contains(character);
    if word.chars().all(is_safe) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Unlike `SOCKET_POST_URL`, this accepts plain HTTP to another host, for a private network.
fn parse_peer_url(text: &str) -> Result<Url, &'static str> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .filter(|url| url.query().is_none() && url.fragment().is_none())
        .ok_or("must be an http:// or https:// URL with no query")
}

/// `option` names the command-line option of `address`, for the error message.
fn bind_listener(address: SocketAddr, option: &'static str) -> Result<TcpListener, HarnessError> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(LISTEN_BACKLOG)
    };
    bind().map_err(|error| HarnessError::Listen(address, error, option))
}

/// A waiting poll uses two file descriptors, and the soft limit is often only 256 or 1,024.
fn raise_open_file_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let raised = current.map(|limit| limit.max(maximum.unwrap_or(MACOS_MAX_OPEN_FILES)));
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: raised, maximum }) {
        eprintln!("Cannot raise the open-file limit, so fewer polls can wait at once: {error}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_with_special_characters_are_quoted() {
        assert_eq!(quote_for_shell("target/debug/chat-rounds"), "target/debug/chat-rounds");
        assert_eq!(quote_for_shell("$HOME"), "'$HOME'");
        assert_eq!(quote_for_shell("the clinic's data"), r"'the clinic'\''s data'");
    }
}
