//! How a server's connection to GitHub is doing.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use weft_model::words;

words! {
    Severity { Good, Warning, Problem }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GitHubHealth {
    pub api_url: String,
    /// The page that installs the App, if there is one and GitHub answers.
    pub install_url: Option<String>,
    pub checks: Vec<HealthCheck>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HealthCheck {
    /// `credentials`, `permissions`, `events`, `installations`, `webhooks`, or a repository's name.
    pub subject: String,
    pub severity: Severity,
    /// What was found, and what to do about it.
    pub detail: String,
    /// A repository that is public on GitHub, and whose logs the public cannot read here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub could_be_public: Option<crate::RepoName>,
}
