//! `chat-rounds check URL`: tests a deployment end to end with one temporary consultation.

mod archive;
mod client;
mod consultation;
mod file;
mod poll;
mod report;
mod socket;

use std::{process::ExitCode, time::Duration};

use chat_rounds_shared::{
    Settings,
    http_client::{HttpClient, Url},
};

use self::{
    client::ApiClient,
    consultation::Consultation,
    report::{Report, Step},
};
use super::api_arguments::{parse_base_url, read_token};
use crate::error::HarnessError;

const HEALTH_STEP: Step = Step {
    name: "reach Redis",
    advice: "Check that this is the API's base URL. The functions' log has the cause of a 5xx.",
};
const OPEN_STEP: Step = Step { name: "open a consultation", advice: "Check the log of `init`." };
const SEND_STEP: Step = Step { name: "send a message", advice: "Check the log of `send`." };
const POLL_STEP: Step = Step {
    name: "receive by poll",
    advice: "Check the log of `poll`, and whether other polls use up PollConcurrency.",
};
const SOCKET_STEP: Step = Step {
    name: "receive by socket",
    advice: "Check the logs of `socket` and `send`. Both send frames to SOCKET_URL, so they need \
             egress from the VPC and execute-api:ManageConnections.",
};
const FILE_STEP: Step = Step {
    name: "send and fetch a file",
    advice: "Check the log of `send`, its network route to FILES_URL, and the functions' \
             permissions for the bucket and its encryption key.",
};
const ROUND_STEP: Step = Step { name: "spend a round", advice: "Check the log of `send`." };
const ARCHIVE_STEP: Step = Step {
    name: "read the archive",
    advice: "Check the log of `records`, that PostgreSQL is up and reachable, and that a sweep has \
             created the tables.",
};
const ERASE_STEP: Step = Step {
    name: "erase it all",
    advice: "Check the log of `init`, then erase the consultation yourself.",
};

#[derive(clap::Args)]
pub struct CheckCommand {
    /// The API's base URL, such as the stack's ApiUrl
    #[arg(value_parser = parse_base_url)]
    url: Url,
    /// How long to wait for each response or event
    #[arg(long = "timeout", value_name = "SECONDS", default_value_t = 15)]
    #[arg(value_parser = clap::value_parser!(u64).range(2..=600))]
    timeout_seconds: u64,
}

impl CheckCommand {
    pub async fn run(self) -> Result<ExitCode, HarnessError> {
        let (settings, timeout) = (Settings::from_env(), Duration::from_secs(self.timeout_seconds));
        let token = read_token(&settings)?;
        let client = ApiClient::new(HttpClient::new(&settings)?, self.url, token, timeout);
        let mut consultation = Consultation::new(&client);
        let mut report = Report::start(&consultation.id);
        if report.run_step(HEALTH_STEP, client.check_health()).await {
            if report.run_step(OPEN_STEP, consultation.open()).await {
                run_message_steps(&consultation, &mut report).await;
            }
            if consultation.may_exist {
                report.run_step(ERASE_STEP, consultation.erase()).await;
            }
        }
        Ok(report.finish())
    }
}

/// The steps after the first send are independent, so one run finds every broken component.
async fn run_message_steps(consultation: &Consultation<'_>, report: &mut Report) {
    if report.run_step(SEND_STEP, consultation.send_question("first")).await {
        report.run_step(POLL_STEP, poll::check_poll_delivery(consultation)).await;
        report.run_step(SOCKET_STEP, socket::check_socket_delivery(consultation)).await;
        report.run_step(FILE_STEP, file::check_file_transfer(consultation)).await;
        report.run_step(ROUND_STEP, consultation.check_round_limit()).await;
        report.run_step(ARCHIVE_STEP, archive::check_archive_read(consultation)).await;
    }
}
