//! Asks GitHub again for the webhooks that never arrived and that no reconciliation can make up for.

use std::collections::HashMap;

use chrono::{TimeDelta, Utc};
use http::Method;
use serde::Deserialize;
use weft_protocol::Timestamp;

use super::credentials::GitHubApp;
use super::error::GitHubError;
use super::inbox;

use crate::github::GitHub;

/// An older command would come as a surprise, and an older merge group has timed out.
const WINDOW: TimeDelta = TimeDelta::hours(1);
const MAX_ATTEMPTS: usize = 3;

#[derive(Deserialize)]
pub(super) struct Delivery {
    id: i64,
    guid: String,
    pub event: String,
    action: Option<String>,
    delivered_at: Timestamp,
    pub status: String,
    status_code: u16,
}

impl Delivery {
    pub(super) fn succeeded(&self) -> bool {
        (200..300).contains(&self.status_code)
    }

    fn leaves_no_trace(&self) -> bool {
        matches!(
            (self.event.as_str(), self.action.as_deref()),
            ("issue_comment", Some("created"))
                | ("merge_group", _)
                | (
                    "check_run" | "check_suite",
                    Some("rerequested" | "requested_action")
                )
        )
    }
}

pub(super) async fn recover(github: &GitHub, github_app: &GitHubApp) -> Result<(), GitHubError> {
    let client = github_app.client(github);
    let since = Utc::now() - WINDOW;
    let is_recent = |delivery: &Delivery| delivery.delivered_at > since;
    let listed = client
        .list_while("/app/hook/deliveries?per_page=100", is_recent)
        .await?;
    let mut attempts: HashMap<&str, usize> = HashMap::new();
    listed
        .iter()
        .for_each(|delivery| *attempts.entry(&delivery.guid).or_default() += 1);

    // Oldest first, and each once.
    for delivery in listed
        .iter()
        .rev()
        .filter(|delivery| !delivery.succeeded() && delivery.leaves_no_trace())
    {
        let has_tries_left = attempts
            .remove(delivery.guid.as_str())
            .is_some_and(|made| made < MAX_ATTEMPTS);
        if has_tries_left && !inbox::is_taken(&github.db, &delivery.guid).await? {
            client.book_in_turn().await?;
            client
                .send(
                    Method::POST,
                    &format!("/app/hook/deliveries/{}/attempts", delivery.id),
                    None,
                )
                .await?;
        }
    }
    Ok(())
}
