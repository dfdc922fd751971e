//! The loopback port and the password of a managed Redis.

use std::io;

use crate::runtime::{
    data_directory::generate_secret,
    port::{REDIS_PORTS, find_free_port},
};

/// It is chosen before Redis starts, so that the settings can be validated first.
pub struct RedisEndpoint {
    pub(super) port: u16,
    pub(super) password: String,
}

impl RedisEndpoint {
    /// Chooses a free port and a random password.
    pub fn allocate() -> io::Result<Self> {
        Ok(Self { port: find_free_port(REDIS_PORTS)?, password: generate_secret() })
    }

    pub fn to_url(&self) -> String {
        format!("redis://default:{}@127.0.0.1:{}", self.password, self.port)
    }

    /// Fails with the code `LOADING` until Redis has loaded its data.
    pub(super) async fn query_version(&self) -> redis::RedisResult<String> {
        let client = redis::Client::open(self.to_url())?;
        let mut connection = client.get_multiplexed_async_connection().await?;
        redis::cmd("PING").exec_async(&mut connection).await?;
        let info: redis::InfoDict = redis::cmd("INFO").query_async(&mut connection).await?;
        Ok(info.get("redis_version").unwrap_or_default())
    }
}
