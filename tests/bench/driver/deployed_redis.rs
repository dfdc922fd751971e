//! A Redis that resembles the stack's MemoryDB: one shard with a replica, verified TLS, an IAM
//! token, and an endpoint that differs from every node's announced address.

use std::time::Duration;

use chat_rounds_tests::{Certificates, Env, JWT_SECRET, Port, Proxy, Redis, wait_until};
use tempfile::TempDir;

pub struct DeployedRedis {
    /// Settings whose endpoint resolves to the primary, and settings whose endpoint resolves to the
    /// replica.
    pub envs: [Env; 2],
    _resources: ([TlsNode; 2], [Proxy; 2], TempDir),
}

struct TlsNode {
    redis: Redis,
    tls_port: Port,
    bus_port: Port,
    _proxy: Proxy,
}

impl DeployedRedis {
    /// Adds `latency` to every round trip except the TCP handshake.
    pub async fn start(latency: Duration) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let ca_pem = Certificates::create(directory.path()).ca_pem;

        let (primary, replica) =
            (TlsNode::start(&directory, latency).await, TlsNode::start(&directory, latency).await);
        primary.redis.run_command::<()>("CLUSTER ADDSLOTSRANGE 0 16383").await;
        let meet_command = format!(
            "CLUSTER MEET 127.0.0.1 {} {}",
            primary.tls_port.number, primary.bus_port.number
        );
        replica.redis.run_command::<()>(&meet_command).await;
        let id: String = primary.redis.run_command("CLUSTER MYID").await;
        wait_until("the nodes have met", async || {
            replica.redis.try_run_command::<()>(&["CLUSTER", "REPLICATE", &id]).await.ok()
        })
        .await;
        wait_until("the primary accepts writes and lists its replica", async || {
            // `CLUSTER SLOTS` lists a replica only after it has replicated a write.
            primary.redis.try_run_command::<()>(&["SET", "probe", "1"]).await.ok()?;
            let slots: Vec<Vec<redis::Value>> = primary.redis.run_command("CLUSTER SLOTS").await;
            (slots[0].len() == 4).then_some(())
        })
        .await;

        let endpoints = [&primary, &replica].map(|node| start_proxy(&node.tls_port, latency));
        let env = Env::default()
            .with("REDIS_IAM", "memorydb")
            .with("REDIS_IAM_NAME", "chat")
            .with("REDIS_CA_PEM", ca_pem)
            .with("JWT_SECRET", JWT_SECRET);
        let create_env = |endpoint: &Proxy| {
            env.clone().with("REDIS_URL", format!("rediss://chat@{}", endpoint.address))
        };
        Self {
            envs: endpoints.each_ref().map(create_env),
            _resources: ([primary, replica], endpoints, directory),
        }
    }
}

impl TlsNode {
    async fn start(directory: &TempDir, latency: Duration) -> Self {
        let (tls_port, bus_port, directory) =
            (Port::reserve(), Port::reserve(), directory.path().display());
        let proxy = start_proxy(&tls_port, latency);
        // `nopass` accepts any password, so the token is signed and sent but not checked.
        let config = format!(
            "cluster-enabled yes\ncluster-port {}\ncluster-announce-ip 127.0.0.1\n\
             cluster-node-timeout 2000\nrepl-diskless-sync-delay 0\n\
             tls-port {}\ncluster-announce-tls-port {}\ntls-cluster yes\ntls-replication yes\n\
             tls-cert-file {directory}/server.pem\ntls-key-file {directory}/server.key\n\
             tls-ca-cert-file {directory}/ca.pem\ntls-auth-clients no\nuser chat on nopass ~* +@all",
            bus_port.number,
            tls_port.number,
            proxy.address.port(),
        );
        Self { redis: Redis::with_config(&config).await, tls_port, bus_port, _proxy: proxy }
    }
}

fn start_proxy(port: &Port, latency: Duration) -> Proxy {
    let proxy = Proxy::start(port);
    proxy.set_latency(latency);
    proxy
}
