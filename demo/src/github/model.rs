//! All that the stand-in knows, but for git's objects.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serde_json::{Map, Value};

use super::faults::Service;
use super::{BOT, Faults, MAINTAINER, OUTSIDER, OWNER, keys};

const FIRST_APP_ID: i64 = 4242;
pub(super) const APP_SLUG: &str = "weft";
pub(super) const APP_LOGIN: &str = "weft[bot]";
pub(super) const DEFAULT_BRANCH: &str = "main";
const FIRST_REPO_ID: i64 = 5_000_000_001;

pub(super) fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// The same for a name each time, and beyond 32 bits, as GitHub's ids now are.
pub(super) fn id_of(name: &str) -> i64 {
    name.bytes()
        .fold(7, |id, byte| (id * 131 + i64::from(byte)) % (1 << 40))
        + (1 << 32)
}

#[derive(Default)]
pub(super) struct World {
    /// Holds the git repositories.
    pub dir: PathBuf,
    pub web: String,
    pub api_path: &'static str,
    pub repos: Vec<Repository>,
    pub app: Option<GitHubApp>,
    /// How many Apps there were before it.
    pub replaced_apps: i64,
    /// The people in the organization that owns the repositories, and whether they show it.
    pub members: HashMap<String, bool>,
    /// How many requests have counted against the quota.
    pub quota_spent: u32,
    pub hook: Option<Hook>,
    pub tokens: HashMap<String, Caller>,
    pub minted_tokens: usize,
    pub refusals_left: HashMap<(String, Service), u32>,
    pub git_requests: usize,
    pub visitor: Option<String>,
    /// Codes of sign-ins under way: who, and the PKCE challenge.
    pub sign_ins: HashMap<String, (String, String)>,
    pub manifests: HashMap<String, Value>,
    pub faults: Faults,
    pub writes_seen: HashSet<String>,
    pub deliveries: Vec<Delivery>,
    /// Indexes of the deliveries that are still to be sent.
    pub due: Vec<usize>,
    pub exchanges: Vec<Exchange>,
    pub last_id: i64,
}

impl World {
    pub(super) fn api(&self) -> String {
        format!("{}{}", self.web, self.api_path)
    }

    pub(super) fn app_id(&self) -> i64 {
        FIRST_APP_ID + self.replaced_apps
    }

    pub(super) fn next_id(&mut self) -> i64 {
        self.last_id += 1;
        (1 << 33) + self.last_id
    }

    /// Moves a pull request's `updated_at` to now, and never back. That counts whole seconds, so while reads lag it
    /// moves by at least one: a story need not wait for its change to be the newer.
    pub(super) fn touch_pull(&mut self, repo: usize, number: i64) {
        let least = TimeDelta::seconds(self.faults.lag_pull_reads.into());
        let pull = self.pull_mut(repo, number);
        let before: DateTime<Utc> = pull.updated_at.parse().unwrap_or_default();
        pull.updated_at = Utc::now()
            .max(before + least)
            .to_rfc3339_opts(SecondsFormat::Secs, true);
    }

    pub(super) fn add_repo(&mut self, name: &str) -> usize {
        let id = FIRST_REPO_ID + self.repos.len() as i64;
        self.repos.push(Repository {
            id,
            name: name.to_owned(),
            private: true,
            ..Repository::default()
        });
        self.repos.len() - 1
    }

    /// A former name still finds a repository, until another takes it.
    pub(super) fn find_repo(&self, name: &str) -> Option<usize> {
        let find = |wanted: &dyn Fn(&Repository) -> bool| {
            self.repos.iter().position(|it| !it.deleted && wanted(it))
        };
        find(&|repo| repo.name.eq_ignore_ascii_case(name)).or_else(|| {
            find(&|repo| {
                repo.former_names
                    .iter()
                    .any(|former| former.eq_ignore_ascii_case(name))
            })
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Caller {
    Anonymous,
    PersonalToken,
    App,
    Installation(i64),
    Person(String),
}

impl Caller {
    pub(super) fn login(&self) -> &str {
        match self {
            Self::Person(login) => login,
            Self::PersonalToken => BOT,
            _ => APP_LOGIN,
        }
    }
}

#[derive(Clone)]
pub(super) struct Hook {
    pub url: String,
    pub secret: String,
}

pub(super) struct GitHubApp {
    pub hook: Hook,
    pub permissions: Map<String, Value>,
    pub events: Vec<Value>,
    pub callback_urls: Vec<Value>,
    pub setup_url: Option<String>,
    pub client_secret: String,
}

#[derive(Clone, Debug)]
pub struct AppCredentials {
    pub id: u64,
    /// As PEM.
    pub key: String,
    pub webhook_secret: String,
    pub client_id: String,
    pub client_secret: String,
}

impl GitHubApp {
    pub(super) const CLIENT_ID: &str = "Iv23-stand-in";

    pub(super) fn from_manifest(manifest: &Value) -> Self {
        let list = |key: &str| manifest[key].as_array().cloned().unwrap_or_default();
        let url = manifest["hook_attributes"]["url"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        Self {
            hook: Hook {
                url,
                secret: keys::random(),
            },
            permissions: manifest["default_permissions"]
                .as_object()
                .cloned()
                .unwrap_or_default(),
            events: list("default_events"),
            callback_urls: list("callback_urls"),
            setup_url: manifest["setup_url"].as_str().map(str::to_owned),
            client_secret: keys::random(),
        }
    }

    pub(super) fn credentials(&self, id: i64) -> AppCredentials {
        AppCredentials {
            id: id.unsigned_abs(),
            key: keys::private_key_pem(),
            webhook_secret: self.hook.secret.clone(),
            client_id: Self::CLIENT_ID.to_owned(),
            client_secret: self.client_secret.clone(),
        }
    }

    pub(super) fn may(&self, permission: &str, level: &str) -> bool {
        self.permissions
            .get(permission)
            .is_some_and(|held| held == "write" || held == level)
    }
}

#[derive(Default)]
pub(super) struct Repository {
    pub id: i64,
    pub name: String,
    pub former_names: Vec<String>,
    pub private: bool,
    pub deleted: bool,
    pub installed: bool,
    /// Another App has other installations.
    pub replaced_apps: i64,
    pub pulls_are_off: bool,
    /// How often its branches have changed.
    pub pushes: i64,
    /// Where a person's access is not the usual one.
    pub access: HashMap<String, &'static str>,
    pub branches: BTreeMap<String, String>,
    /// Numbered from 1.
    pub pulls: Vec<PullRequest>,
    /// What the API gives in their place, while it lags.
    pub lagging_pulls: Option<Vec<PullRequest>>,
    pub comments: Vec<Comment>,
    /// Statuses and check runs, oldest first.
    pub checks: Vec<Check>,
}

impl Repository {
    pub(super) fn owner(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    /// Each owner has one.
    pub(super) fn installation(&self) -> Option<i64> {
        (self.installed && !self.deleted).then(|| id_of(self.owner()) + 1 + self.replaced_apps)
    }

    /// What a person has been granted, whether or not the repository is public.
    pub(super) fn granted(&self, login: &str) -> &'static str {
        self.access.get(login).copied().unwrap_or(match login {
            OWNER => "admin",
            MAINTAINER | BOT => "write",
            OUTSIDER => "read",
            _ => "none",
        })
    }
}

#[derive(Clone, Default)]
pub(super) struct PullRequest {
    pub number: i64,
    pub title: String,
    pub body: Option<String>,
    pub author: String,
    pub branch: String,
    pub head: String,
    pub base: String,
    /// The base's tip when it was opened. GitHub does not keep this up to date either.
    pub base_sha: String,
    /// The base of the stack that it belongs to.
    pub stack: Option<String>,
    pub fork: bool,
    pub fork_deleted: bool,
    pub draft: bool,
    pub labels: Vec<String>,
    pub merge_commit: Option<String>,
    /// The branch and the head of its merge group.
    pub queued: Option<(String, String)>,
    pub created_at: String,
    pub updated_at: String,
    pub closed_at: Option<String>,
    pub merged_at: Option<String>,
}

#[derive(Clone)]
pub(super) struct Comment {
    pub id: i64,
    pub number: i64,
    pub author: String,
    pub body: String,
    pub reactions: Vec<String>,
    pub created_at: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It is under way, or waits for a person.
    Pending,
    Passed,
    Failed,
    /// It satisfies a required check without having passed.
    Neutral,
}

/// A check run or a commit status.
#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub state: State,
    /// Of a status, its description.
    pub title: String,
    /// The output's summary and text.
    pub summary: String,
    pub url: String,
    pub annotations: Vec<Value>,
    /// The identifiers of its actions.
    pub buttons: Vec<String>,
    pub is_status: bool,
    pub created_at: DateTime<Utc>,
    pub(super) id: i64,
    pub(super) sha: String,
    /// The App that made a check run.
    pub(super) app: i64,
    /// As they were last written.
    pub(super) fields: Value,
}

impl Check {
    /// Of a check run that is completed.
    pub fn conclusion(&self) -> Option<&str> {
        self.fields["conclusion"].as_str()
    }
}

pub(super) struct Delivery {
    pub guid: String,
    pub event: &'static str,
    pub payload: Value,
    pub to_app: bool,
    pub redelivery: bool,
    /// 0 if no reply came; `None` until it has been tried.
    pub status: Option<u16>,
    pub at: String,
}

/// A request to the REST API and its reply.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub method: String,
    /// Below the API's root.
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub request: Value,
    pub status: u16,
    pub reply: Value,
}

impl Exchange {
    /// Whether it asked to change a repository.
    pub fn is_write(&self) -> bool {
        self.method != "GET" && self.path.starts_with("/repos")
    }
}
