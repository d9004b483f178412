//! What Weft signs its requests with: a token, an App, or both.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, bail};
use jsonwebtoken::EncodingKey;
use octocrab::AuthState;
use octocrab::auth::AppAuth;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tokio::sync::{OnceCell, Semaphore};

use super::account::Account;
use super::client::{Client, TIMEOUT};
use super::config::{GitHubConfig, Hosts};
use super::error::{GitHubError, Result};
use super::pace::Budget;
use super::transport::connect;
use crate::platform::Platform;
use crate::repos::Repo;

/// The row of `settings` that holds the App made on the set-up page.
pub(super) const STORED_APP: &str = "github_app";
const RUNS_DESCRIBED_AT_ONCE: usize = 2;

/// A handle on GitHub, and on the [`Platform`]. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct GitHub(Arc<Credentials>);

impl std::ops::Deref for GitHub {
    type Target = Credentials;

    fn deref(&self) -> &Credentials {
        &self.0
    }
}

impl std::ops::Deref for Credentials {
    type Target = Platform;

    fn deref(&self) -> &Platform {
        &self.platform
    }
}

pub(crate) struct Credentials {
    platform: Platform,
    pub(super) hosts: Hosts,
    token: Option<(SecretString, Arc<Account>)>,
    webhook_secret: Option<SecretString>,
    app: OnceCell<GitHubApp>,
    /// Held while a report has all of a run's cells in memory.
    pub(super) describing: Semaphore,
}

/// An App's credentials, named as the manifest flow gives them.
#[derive(Serialize, Deserialize)]
pub(super) struct AppKeys {
    pub id: u64,
    pub pem: String,
    pub webhook_secret: Option<String>,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
}

pub(super) struct GitHubApp {
    pub keys: AppKeys,
    pub account: Arc<Account>,
    /// Kept, because each holds its token until that expires.
    installations: Mutex<HashMap<i64, Arc<Account>>>,
}

/// Editors and shells add these around a value that is kept in a file.
fn trimmed(value: &str) -> Option<String> {
    Some(value.trim_start_matches('\u{feff}').trim().to_owned()).filter(|value| !value.is_empty())
}

fn exposed(secret: Option<&SecretString>) -> Option<String> {
    trimmed(secret?.expose_secret())
}

impl GitHub {
    pub(crate) fn new(platform: Platform, config: &GitHubConfig) -> anyhow::Result<Self> {
        let hosts = Hosts::new(config.api_url.as_deref())?;
        let token = exposed(config.token.as_ref()).map(|token| -> anyhow::Result<_> {
            anyhow::ensure!(
                token.bytes().all(|byte| byte.is_ascii_graphic()),
                "WEFT_GITHUB_TOKEN must hold one token and nothing else"
            );
            let token = SecretString::from(token);
            let crab = connect(
                &hosts.api,
                AuthState::AccessToken {
                    token: token.clone(),
                },
            )?;
            Ok((token, Account::new(crab, Some(Budget::TOKEN))))
        });
        let app = match (config.app_id, exposed(config.app_key.as_ref())) {
            (None, None) => None,
            (Some(id), Some(pem)) => {
                let keys = AppKeys {
                    id,
                    // Some secret stores keep a value on one line.
                    pem: pem.replace("\\n", "\n"),
                    webhook_secret: None,
                    client_id: config.client_id.as_deref().and_then(trimmed),
                    client_secret: exposed(config.client_secret.as_ref()),
                };
                Some(
                    GitHubApp::new(&hosts, keys)
                        .context("WEFT_GITHUB_APP_KEY must hold the App's .pem file")?,
                )
            }
            _ => bail!("an App needs both WEFT_GITHUB_APP_ID and WEFT_GITHUB_APP_KEY"),
        };
        Ok(Self(Arc::new(Credentials {
            platform,
            token: token.transpose()?,
            webhook_secret: exposed(config.webhook_secret.as_ref()).map(SecretString::from),
            app: OnceCell::new_with(app),
            describing: Semaphore::new(RUNS_DESCRIBED_AT_ONCE),
            hosts,
        })))
    }

    pub(super) fn token_account(&self) -> Option<Arc<Account>> {
        self.token.as_ref().map(|(_, account)| Arc::clone(account))
    }
}

impl GitHubApp {
    pub(super) fn new(hosts: &Hosts, keys: AppKeys) -> anyhow::Result<Self> {
        let auth = AppAuth {
            app_id: keys.id.into(),
            key: EncodingKey::from_rsa_pem(keys.pem.as_bytes())?,
        };
        let crab = connect(&hosts.api, AuthState::App(auth))?;
        Ok(Self {
            keys,
            account: Account::new(crab, Some(Budget::APP)),
            installations: Mutex::default(),
        })
    }

    /// The App in the server's settings, or else the stored one, which another server may have just made.
    pub(super) async fn of(github: &GitHub) -> Result<Option<&Self>> {
        if let Some(known) = github.app.get() {
            return Ok(Some(known));
        }
        let stored = sqlx::query_scalar!("select value from settings where name = $1", STORED_APP);
        let Some(sealed) = stored.fetch_optional(&github.db).await? else {
            return Ok(None);
        };
        let keys = github
            .keys
            .open(STORED_APP, &sealed)
            .context("cannot read the GitHub App's credentials")?;
        let loaded = Self::new(
            &github.hosts,
            serde_json::from_slice(&keys).map_err(anyhow::Error::new)?,
        )?;
        Ok(Some(github.app.get_or_init(|| async { loaded }).await))
    }

    /// Acts as the App itself, outside any repository.
    pub(super) fn client<'a>(&self, github: &'a GitHub) -> Client<'a> {
        Client::new(github, Arc::clone(&self.account))
    }

    /// Whether an installation has no quota to spare for polling.
    pub(super) fn is_short_of_quota(&self, github: &GitHub) -> bool {
        let now = github.clock.now();
        let accounts = self.installations.lock();
        accounts
            .values()
            .any(|account| account.reserved_until(now).is_some())
    }

    pub(super) fn installation(&self, id: i64) -> Arc<Account> {
        let mut known = self.installations.lock();
        Arc::clone(
            known
                .entry(id)
                .or_insert_with(|| Account::of_installation(&self.account.crab, id)),
        )
    }
}

/// The account of the App's installation `id`, if there is both.
pub(super) async fn installation(github: &GitHub, id: Option<i64>) -> Result<Option<Arc<Account>>> {
    let Some(id) = id else { return Ok(None) };
    Ok(GitHubApp::of(github)
        .await?
        .map(|github_app| github_app.installation(id)))
}

/// The secrets that a webhook may be signed with. A repository's own hook and the App's may both be sending, each with its secret.
pub(super) async fn webhook_secrets(github: &GitHub) -> Result<Vec<&str>> {
    let of_app = GitHubApp::of(github)
        .await?
        .and_then(|github_app| github_app.keys.webhook_secret.as_deref());
    Ok(github
        .webhook_secret
        .iter()
        .map(ExposeSecret::expose_secret)
        .chain(of_app)
        .collect())
}

/// Hears that git was refused for `repo`. GitHub may end a token early, and git cannot ask for another.
pub(super) fn git_was_refused(github: &GitHub, repo: &Repo) {
    if let (Some(github_app), Some(id)) = (github.app.get(), repo.installation_id)
        && let Some(token) = &github_app.installation(id).token
    {
        token.was_refused(&github.clock);
    }
}

/// The password for git, unless the repository is fetched from somewhere other than GitHub.
pub(crate) async fn git_token(github: &GitHub, repo: &Repo) -> Result<Option<SecretString>> {
    if !repo.git_url.starts_with(&format!("{}/", github.hosts.web)) {
        return Ok(None);
    }
    let account = installation(github, repo.installation_id).await?;
    let Some(token) = account.as_ref().and_then(|account| account.token.as_ref()) else {
        return Ok(github.token.as_ref().map(|(token, _)| token.clone()));
    };
    let late = |_| GitHubError::Unclear("it gave no token in time".to_owned());
    Ok(Some(
        tokio::time::timeout(TIMEOUT, token.get(&github.clock))
            .await
            .map_err(late)??,
    ))
}
