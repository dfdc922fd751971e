//! `chat-rounds token USER`

use std::process::ExitCode;

use chat_rounds_shared::{
    Settings,
    model::{QueueName, Tenant, UserId},
};
use serde::de::{self, DeserializeOwned, IntoDeserializer};

use super::output::print_line;
use crate::{
    error::HarnessError,
    runtime::{DataDirectory, find_verification_setting},
    token::{TokenSigner, TokenSubject},
};

#[derive(clap::Args)]
pub struct TokenCommand {
    /// The user's id (the token's `sub`)
    #[arg(value_parser = parse_id::<UserId>)]
    user: UserId,
    /// Act as the app's backend: open conversations, grant rounds, read the feed
    #[arg(long)]
    admin: bool,
    /// Read whatever the backend can, and change nothing
    #[arg(long, conflicts_with_all = ["admin", "direct"])]
    read: bool,
    /// Allow direct messages
    #[arg(long)]
    direct: bool,
    /// Allow claims from this queue; may be repeated
    #[arg(long = "queue", value_name = "NAME", value_parser = parse_queue_name)]
    queues: Vec<String>,
    /// The clinic or customer
    #[arg(long, default_value = "default", value_parser = parse_id::<Tenant>)]
    tenant: Tenant,
    /// How long the token is valid
    #[arg(long = "ttl", value_name = "SECONDS", default_value_t = 86_400)]
    ttl_seconds: u32,
    #[command(flatten)]
    data_directory: DataDirectory,
}

impl TokenCommand {
    pub fn run(self) -> Result<ExitCode, HarnessError> {
        let mut settings = Settings::from_env();
        let verification_setting = find_verification_setting(&settings);
        if verification_setting.is_none() {
            settings = settings.with("JWT_SECRET", &self.data_directory.read_secret()?);
        }
        let signer = TokenSigner::new(&settings)
            .ok_or(HarnessError::CannotSign(verification_setting.unwrap_or_default()))?;
        let subject = TokenSubject {
            user_id: &self.user,
            tenant: Some(&self.tenant),
            has_admin_scope: self.admin,
            has_read_scope: self.read,
            has_direct_scope: self.direct,
            queues: &self.queues,
        };
        print_line(&signer.sign_token(subject, self.ttl_seconds))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Applies the API's validation, so that an invalid id is rejected here instead of with a later 401.
fn parse_id<T: DeserializeOwned>(text: &str) -> Result<T, de::value::Error> {
    T::deserialize(text.into_deserializer())
}

fn parse_queue_name(text: &str) -> Result<String, de::value::Error> {
    parse_id::<QueueName>(text).map(|_| text.into())
}
