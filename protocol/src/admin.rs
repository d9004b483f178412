//! Repositories, tokens, secrets and the audit log.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{RepoId, RepoName, Role, TokenId};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Repo {
    pub id: RepoId,
    pub name: RepoName,
    /// Without credentials.
    pub git_url: String,
    pub default_branch: String,
    /// Weft reads its pull requests from GitHub and reports there.
    pub github: bool,
    /// Anyone may read its dashboard.
    pub public: bool,
}

/// Adds a repository, or changes the given settings of one that is there.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AddRepo {
    pub name: RepoName,
    pub git_url: Option<String>,
    pub public: Option<bool>,
    pub pipeline: Option<StoredPipeline>,
}

/// A pipeline for commits that hold none.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StoredPipeline {
    /// A glob; all branches by default.
    pub branches: Option<String>,
    pub content: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CreateToken {
    pub role: Role,
    pub name: Option<String>,
    /// Lets a worker run the code of forks.
    #[serde(default)]
    pub forks: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: TokenId,
    pub name: String,
    pub role: Role,
    pub forks: bool,
    pub created_at: DateTime<Utc>,
    pub revoked_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct CreatedToken {
    #[serde(flatten)]
    pub details: Token,
    /// Shown only this once.
    pub token: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SecretValue {
    pub value: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Secret {
    pub name: String,
    pub updated_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub id: i64,
    pub at: DateTime<Utc>,
    pub actor: String,
    pub repo: Option<RepoName>,
    pub action: String,
    pub detail: String,
}
