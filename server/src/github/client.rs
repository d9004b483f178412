//! Requests to GitHub's REST API: bounded in time and size, paced, and never repeated blindly.

use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode, Uri};
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Mutex, Semaphore};
use weft_protocol::RepoId;

use super::credentials::GitHubApp;
use super::error::GitHubError;
use super::model::{Registration, User};
use super::pace::{Budget, Limit, Urgency};
use super::{SETUP_PATH, credentials};
use crate::app::App;
use crate::repos::Repo;
use crate::tasks::Task;
use crate::text;

pub(super) const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REPLY_BYTES: usize = 32 << 20;
/// Of 100 items each.
const MAX_PAGES: usize = 200;
/// GitHub allows 100.
const REQUESTS_AT_ONCE: usize = 8;

type Result<T> = std::result::Result<T, GitHubError>;

/// One credential.
pub(super) struct Account {
    pub crab: Octocrab,
    /// `None` spends a person's quota, not Weft's.
    budget: Option<Budget>,
    requests: Semaphore,
    /// GitHub asks for one write at a time.
    writing: Mutex<()>,
}

impl Account {
    pub(super) fn new(crab: Octocrab, budget: Option<Budget>) -> Arc<Self> {
        Arc::new(Self { crab, budget, requests: Semaphore::new(REQUESTS_AT_ONCE), writing: Mutex::new(()) })
    }
}

pub(crate) struct Client<'a> {
    pub(super) app: &'a App,
    account: Arc<Account>,
    /// Paths are below this.
    prefix: String,
    repo: Option<RepoId>,
    /// It acts as the App, so it can write checks.
    pub(super) is_app: bool,
}

pub(super) struct Reply {
    pub headers: HeaderMap,
    body: Bytes,
}

impl Reply {
    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let body = if self.body.is_empty() { &b"null"[..] } else { &self.body[..] };
        serde_json::from_slice(body).map_err(|error| GitHubError::Unclear(format!("an unreadable reply ({error})")))
    }

    /// Its path and query alone, so that the token goes to no other host.
    fn next_page(&self) -> Option<String> {
        let links = self.headers.get("link")?.to_str().ok()?;
        let next = links.split('<').filter_map(|link| link.split_once('>')).find(|(_, rel)| rel.contains("\"next\""));
        Some(next?.0.parse::<Uri>().ok()?.path_and_query()?.to_string())
    }
}

impl<'a> Client<'a> {
    /// A client whose paths are below `/repos/OWNER/NAME`.
    pub(crate) async fn of(app: &'a App, repo: &Repo) -> anyhow::Result<Self> {
        let mut client = Self::for_installation(app, repo.installation_id).await?;
        (client.prefix, client.repo) = (format!("/repos/{}", repo.name), Some(repo.id));
        Ok(client)
    }

    /// Without an installation, it uses the token.
    pub(super) async fn for_installation(app: &'a App, installation: Option<i64>) -> anyhow::Result<Self> {
        if let Some(account) = credentials::installation(app, installation).await? {
            return Ok(Self { is_app: true, ..Self::new(app, account) });
        }
        let account = app.github.token_account().ok_or_else(|| {
            anyhow!(
                "Weft has no access to it on GitHub; create and install the App at {}{SETUP_PATH}, or set WEFT_GITHUB_TOKEN",
                app.public_url
            )
        })?;
        Ok(Self::new(app, account))
    }

    pub(super) fn new(app: &'a App, account: Arc<Account>) -> Self {
        Self { app, account, prefix: String::new(), repo: None, is_app: false }
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Method::GET, path, None).await?.json()
    }

    /// The name that its comments appear under.
    pub(super) async fn login(&self) -> Result<String> {
        match GitHubApp::of(self.app).await?.filter(|_| self.is_app) {
            Some(ours) => Ok(format!("{}[bot]", ours.client(self.app).get::<Registration>("/app").await?.slug)),
            None => Ok(self.request(Method::GET, "/user", None).await?.json::<User>()?.login),
        }
    }

    /// Every item of a list. `path` should ask for `per_page=100`.
    pub(crate) async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_in(path, |page: Vec<T>| page).await
    }

    /// [`Self::list`], where each page is an object around its items. An empty page ends it.
    pub(super) async fn list_in<P: DeserializeOwned, T>(
        &self,
        path: &str,
        mut items: impl FnMut(P) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let (mut all, mut uri) = (Vec::new(), format!("{}{path}", self.prefix));
        for _ in 0..MAX_PAGES {
            let reply = self.request(Method::GET, &uri, None).await?;
            let page = items(reply.json()?);
            let next = reply.next_page().filter(|_| !page.is_empty());
            all.extend(page);
            let Some(next) = next else { return Ok(all) };
            uri = next;
        }
        Err(anyhow!("GitHub lists more than {MAX_PAGES} pages of {path}").into())
    }

    /// Waits for its turn. After [`GitHubError::Unclear`], look before writing again.
    pub(crate) async fn write<T: DeserializeOwned>(&self, method: Method, path: &str, body: &Value) -> Result<T> {
        self.book(Urgency::Gate).await?;
        self.send(method, path, Some(body)).await?.json()
    }

    /// Fails if [`Self::book`] would, so that a task need not prepare a write that must wait.
    pub(super) async fn require_room(&self, urgency: Urgency) -> Result<()> {
        match self.account.budget {
            Some(budget) => budget.require_room(self.app, urgency).await,
            None => Ok(()),
        }
    }

    /// Earns the right to [`Self::send`] one write.
    pub(super) async fn book(&self, urgency: Urgency) -> Result<()> {
        match self.account.budget {
            Some(budget) => budget.book(self.app, urgency).await,
            None => Ok(()),
        }
    }

    pub(super) async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        self.request(method, &format!("{}{path}", self.prefix), body).await
    }

    async fn request(&self, method: Method, uri: &str, body: Option<&Value>) -> Result<Reply> {
        let _writing = if method == Method::GET { None } else { Some(self.account.writing.lock().await) };
        let _permit = self.account.requests.acquire().await;
        if let Some(budget) = self.account.budget {
            budget.check(self.app).await?;
        }
        let exchange = tokio::time::timeout(TIMEOUT, self.exchange(method, uri, body)).await;
        let late = || GitHubError::Unclear(format!("no reply within {} s", TIMEOUT.as_secs()));
        let (status, reply, message) = exchange.map_err(|_| late())??;

        if let Some(budget) = self.account.budget {
            budget.note_remaining(self.app, &reply.headers);
        }
        if let (Some(limit), Some(budget)) = (Limit::of(status, &reply.headers, &message), self.account.budget) {
            let wait = budget.pause(self.app, limit).await?;
            if !status.is_success() {
                return Err(wait);
            }
        }
        if let Some(repo) = self.repo.filter(|_| status.is_redirection()) {
            self.learn_new_name(repo).await?;
        }
        if status.is_success() { Ok(reply) } else { Err(GitHubError::from_reply(status, message)) }
    }

    async fn exchange(&self, method: Method, uri: &str, body: Option<&Value>) -> Result<(StatusCode, Reply, String)> {
        let crab = &self.account.crab;
        let request = http::Request::builder().method(method).uri(uri).header("accept", "application/vnd.github+json");
        let (head, body) = match crab.execute(crab.build_request(request, body)?).await {
            Ok(response) => response.into_parts(),
            // The request for an installation's token failed, and is judged as this one would have been.
            Err(octocrab::Error::GitHub { source, .. }) => {
                let headers = source.headers.clone().unwrap_or_default();
                return Ok((source.status_code, Reply { headers, body: Bytes::new() }, source.message.clone()));
            }
            Err(error) => return Err(error.into()),
        };
        let body = Limited::new(body, MAX_REPLY_BYTES).collect().await;
        let body = body.map_err(|error| GitHubError::Unclear(error.to_string()))?.to_bytes();
        let message = if head.status.is_success() { String::new() } else { complaint(&head.headers, &body) };
        Ok((head.status, Reply { headers: head.headers, body }, message))
    }

    /// A write to a renamed repository is redirected, and not sent again.
    async fn learn_new_name(&self, repo: RepoId) -> anyhow::Result<()> {
        let mut tx = self.app.begin().await?;
        tx.enqueue(Task::Reconcile { repo });
        Ok(tx.commit().await?)
    }
}

fn complaint(headers: &HeaderMap, body: &[u8]) -> String {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Complaint {
        message: String,
        errors: Vec<Value>,
    }
    let Complaint { message, errors } = serde_json::from_slice(body).unwrap_or_default();
    let details = errors.iter().filter_map(|error| error["message"].as_str().or(error.as_str())).map(str::to_owned);
    let needs = headers.get("x-accepted-github-permissions").and_then(|value| value.to_str().ok());
    let parts: Vec<_> = [message].into_iter().chain(details).chain(needs.map(|it| format!("it needs {it}"))).collect();
    text::clip(&parts.join("; "), 500)
}
