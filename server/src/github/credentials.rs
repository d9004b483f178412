//! What Weft signs its requests with: a token, an App, or both.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, bail};
use jsonwebtoken::EncodingKey;
use octocrab::AuthState;
use octocrab::auth::AppAuth;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tokio::sync::{OnceCell, Semaphore};

use super::client::{Account, Client, TIMEOUT};
use super::config::{GitHubConfig, Hosts};
use super::pace::Budget;
use super::transport::connect;
use crate::app::App;
use crate::repos::Repo;

/// The row of `settings` that holds the App made on the set-up page.
pub(super) const STORED_APP: &str = "github_app";
const RUNS_DESCRIBED_AT_ONCE: usize = 2;
/// A token given to git must last through a first fetch.
const GIT_TOKEN_MARGIN: Duration = Duration::from_secs(15 * 60);

pub(crate) struct GitHub {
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
    pub(crate) fn new(config: &GitHubConfig) -> anyhow::Result<Self> {
        let hosts = Hosts::new(config.api_url.as_deref())?;
        let token = exposed(config.token.as_ref()).map(|token| -> anyhow::Result<_> {
            anyhow::ensure!(
                token.bytes().all(|byte| byte.is_ascii_graphic()),
                "WEFT_GITHUB_TOKEN must hold one token and nothing else"
            );
            let token = SecretString::from(token);
            let crab = connect(&hosts.api, AuthState::AccessToken { token: token.clone() })?;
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
                Some(GitHubApp::new(&hosts, keys).context("WEFT_GITHUB_APP_KEY must hold the App's .pem file")?)
            }
            _ => bail!("an App needs both WEFT_GITHUB_APP_ID and WEFT_GITHUB_APP_KEY"),
        };
        Ok(Self {
            token: token.transpose()?,
            webhook_secret: exposed(config.webhook_secret.as_ref()).map(SecretString::from),
            app: OnceCell::new_with(app),
            describing: Semaphore::new(RUNS_DESCRIBED_AT_ONCE),
            hosts,
        })
    }

    pub(super) fn token_account(&self) -> Option<Arc<Account>> {
        self.token.as_ref().map(|(_, account)| Arc::clone(account))
    }
}

impl GitHubApp {
    pub(super) fn new(hosts: &Hosts, keys: AppKeys) -> anyhow::Result<Self> {
        let auth = AppAuth { app_id: keys.id.into(), key: EncodingKey::from_rsa_pem(keys.pem.as_bytes())? };
        let crab = connect(&hosts.api, AuthState::App(auth))?;
        Ok(Self { keys, account: Account::new(crab, Some(Budget::APP)), installations: Mutex::default() })
    }

    /// The App in the server's settings, or else the stored one, which another server may have just made.
    pub(super) async fn of(app: &App) -> anyhow::Result<Option<&Self>> {
        if let Some(known) = app.github.app.get() {
            return Ok(Some(known));
        }
        let stored = sqlx::query_scalar!("select value from settings where name = $1", STORED_APP);
        let Some(sealed) = stored.fetch_optional(&app.db).await.map_err(crate::error::Error::from)? else {
            return Ok(None);
        };
        let keys = app.keys.open(STORED_APP, &sealed).context("cannot read the GitHub App's credentials")?;
        let loaded = Self::new(&app.github.hosts, serde_json::from_slice(&keys)?)?;
        Ok(Some(app.github.app.get_or_init(|| async { loaded }).await))
    }

    /// Acts as the App itself, outside any repository.
    pub(super) fn client<'a>(&self, app: &'a App) -> Client<'a> {
        Client::new(app, Arc::clone(&self.account))
    }

    pub(super) fn installation(&self, id: i64) -> anyhow::Result<Arc<Account>> {
        let mut known = crate::lock(&self.installations);
        if let Some(account) = known.get(&id) {
            return Ok(Arc::clone(account));
        }
        let account = Account::new(self.account.crab.installation(id.unsigned_abs().into())?, Some(Budget(id)));
        known.insert(id, Arc::clone(&account));
        Ok(account)
    }
}

/// The account of the App's installation `id`, if there is both.
pub(super) async fn installation(app: &App, id: Option<i64>) -> anyhow::Result<Option<Arc<Account>>> {
    let Some(id) = id else { return Ok(None) };
    GitHubApp::of(app).await?.map(|github_app| github_app.installation(id)).transpose()
}

/// A repository's own hook and the App's may both be sending, each with its secret.
pub(super) async fn webhook_secrets(app: &App) -> anyhow::Result<Vec<&str>> {
    let of_app = GitHubApp::of(app).await?.and_then(|github_app| github_app.keys.webhook_secret.as_deref());
    Ok(app.github.webhook_secret.iter().map(ExposeSecret::expose_secret).chain(of_app).collect())
}

/// Has the next request for `repo` get a new token. GitHub may end one early, and git cannot ask for another.
pub(crate) fn forget_token(app: &App, repo: &Repo) {
    if let (Some(github_app), Some(id)) = (app.github.app.get(), repo.installation_id) {
        crate::lock(&github_app.installations).remove(&id);
    }
}

/// The password for git, unless the repository is fetched from somewhere other than GitHub.
pub(crate) async fn git_token(app: &App, repo: &Repo) -> anyhow::Result<Option<SecretString>> {
    if !repo.git_url.starts_with(&format!("{}/", app.github.hosts.web)) {
        return Ok(None);
    }
    let Some(account) = installation(app, repo.installation_id).await? else {
        return Ok(app.github.token.as_ref().map(|(token, _)| token.clone()));
    };
    let token = account.crab.installation_token_with_buffer(GIT_TOKEN_MARGIN.try_into()?);
    let token = tokio::time::timeout(TIMEOUT, token).await.context("GitHub gave no token in time")?;
    Ok(Some(token.map_err(super::error::GitHubError::from)?))
}
