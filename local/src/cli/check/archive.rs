//! Checks that the API can read the archive.

use super::{
    consultation::Consultation,
    report::{StepError, StepResult},
};

/// With an archive, a user's list ends with a page that queries PostgreSQL.
pub async fn check_archive_read(consultation: &Consultation<'_>) -> StepResult {
    let path = format!("/v1/conversations?user={}", consultation.asker);
    let first_page = consultation.client.get(&path).await?;
    let next_page = first_page["next_page"].as_str().ok_or(StepError::NotDeployed {
        message: "There is no archive, so Redis holds the only copy of each conversation.",
    })?;
    consultation.client.get(&format!("{path}&page={next_page}")).await.map(drop)
}
