//! Repositories, tokens, secrets and the audit log.

use std::fmt;
use std::str::FromStr;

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
    /// Weft runs everything, and writes nothing to GitHub.
    #[serde(default)]
    pub quiet: bool,
    /// It has no pipeline, so Weft neither copies nor polls it.
    #[serde(default)]
    pub dormant: bool,
    /// Whose commits of forks run without waiting for a person.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub auto_approve: Vec<ApprovalRule>,
}

/// People whose commits of forks are approved by themselves: `@LOGIN`, `members` or `merged`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum ApprovalRule {
    Person(String),
    /// The members of the organization that owns the repository.
    Members,
    /// Those who have had a pull request merged into the repository.
    Merged,
}

impl FromStr for ApprovalRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const MAX_LOGIN: usize = 100;
        let is_login = |login: &&str| {
            let name = login.strip_suffix("[bot]").unwrap_or(login);
            (1..=MAX_LOGIN).contains(&name.len())
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        match text.trim() {
            word if word.eq_ignore_ascii_case("members") => Ok(Self::Members),
            word if word.eq_ignore_ascii_case("merged") => Ok(Self::Merged),
            word => match word.strip_prefix('@').filter(is_login) {
                Some(login) => Ok(Self::Person(login.to_owned())),
                None => Err(format!(
                    "{:?} is no rule; write `members`, `merged`, or a person as `@LOGIN`",
                    weft_model::text::clip(word, MAX_LOGIN)
                )),
            },
        }
    }
}

impl fmt::Display for ApprovalRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Person(login) => write!(f, "@{login}"),
            Self::Members => f.write_str("members"),
            Self::Merged => f.write_str("merged"),
        }
    }
}

impl TryFrom<String> for ApprovalRule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<ApprovalRule> for String {
    fn from(rule: ApprovalRule) -> Self {
        rule.to_string()
    }
}

/// Adds a repository, or changes the given settings of one that is there.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AddRepo {
    pub name: RepoName,
    pub git_url: Option<String>,
    pub public: Option<bool>,
    pub pipeline: Option<StoredPipeline>,
    pub quiet: Option<bool>,
    /// Replaces its rules, each of which is `@LOGIN`, `members` or `merged`. An empty list leaves every approval to a person.
    #[schema(value_type = Option<Vec<String>>)]
    pub auto_approve: Option<Vec<ApprovalRule>>,
}

impl AddRepo {
    /// A repository on GitHub, with no setting changed.
    pub fn new(name: RepoName) -> Self {
        Self {
            name,
            git_url: None,
            public: None,
            pipeline: None,
            quiet: None,
            auto_approve: None,
        }
    }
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
