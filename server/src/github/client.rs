//! Requests to GitHub's REST API: bounded in time and size, paced, and never repeated blindly.
//!
//! octocrab signs them, follows pages and reads errors. Its own models refuse values that GitHub really sends, so the
//! replies are read into those of [`super::model`].

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use itertools::Itertools;
use octocrab::{FromResponse, Page};
use serde::de::DeserializeOwned;
use serde_json::Value;
use weft_protocol::{RepoId, Timestamp};

use super::account::Account;
use super::credentials::GitHubApp;
use super::error::{GitHubError, Result};
use super::model::{Registration, User};
use super::pace::{Quota, RateLimit, Urgency};
use super::replies::StoredReply;
use super::{GitHub, SETUP_PATH, credentials};
use crate::platform::text;
use crate::repos::Repo;
use crate::sync::SyncTask;

pub(super) const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REPLY_BYTES: usize = 32 << 20;
/// Of 100 items each.
const MAX_PAGES: usize = 200;
/// The pauses before an installation's token is tried again, in seconds, while GitHub does not accept it yet.
const TOKEN_PAUSES: [u64; 4] = [1, 1, 2, 4];

/// Makes requests with one credential.
pub(super) struct Client<'a> {
    pub github: &'a GitHub,
    account: Arc<Account>,
    /// Paths are below this.
    prefix: String,
    repo: Option<RepoId>,
    /// The id of the App that it acts as, if it does.
    pub app: Option<u64>,
    /// The repository, if nothing may be written to it.
    quiet: Option<Repo>,
    reading: Reading,
}

/// How a client's reads treat the quota.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Once,
    /// The same read comes again, and is free if its answer is the same.
    Repeating,
    /// Likewise, and nobody waits for it, so it leaves the last of the quota to gates.
    Polling,
}

pub(super) struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
    /// What GitHub said was wrong, if anything was.
    complaint: String,
}

impl Reply {
    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let body = if self.body.is_empty() {
            &b"null"[..]
        } else {
            &self.body[..]
        };
        serde_json::from_slice(body)
            .map_err(|error| GitHubError::Unclear(format!("an unreadable reply ({error})")))
    }

    /// The reply in the form that octocrab reads.
    fn to_response(&self) -> http::Response<BoxBody<Bytes, octocrab::Error>> {
        let mut response = http::Response::new(
            Full::new(self.body.clone())
                .map_err(|never| match never {})
                .boxed(),
        );
        *response.status_mut() = self.status;
        *response.headers_mut() = self.headers.clone();
        response
    }

    fn of_refusal(refusal: &octocrab::GitHubError, headers: HeaderMap) -> Self {
        let errors = refusal.errors.iter().flatten();
        let details = errors
            .filter_map(|error| error["message"].as_str().or(error.as_str()))
            .map(str::to_owned);
        let needs = headers
            .get("x-accepted-github-permissions")
            .and_then(|value| value.to_str().ok());
        let mut parts = [refusal.message.clone()]
            .into_iter()
            .chain(details)
            .chain(needs.map(|permission| format!("it needs {permission}")));
        Self {
            status: refusal.status_code,
            complaint: text::clip(&parts.join("; "), 500),
            headers,
            body: Bytes::new(),
        }
    }
}

impl<'a> Client<'a> {
    /// A client whose paths are below `/repos/OWNER/NAME`.
    pub(super) async fn of(github: &'a GitHub, repo: &Repo) -> Result<Self> {
        let client = Self::for_installation(github, repo.installation_id).await?;
        Ok(Self {
            prefix: format!("/repos/{}", repo.name),
            repo: Some(repo.id),
            quiet: repo.quiet.then(|| repo.clone()),
            ..client
        })
    }

    /// A client that acts as an installation of the App or, without one, with the server's token.
    pub(super) async fn for_installation(
        github: &'a GitHub,
        installation: Option<i64>,
    ) -> Result<Self> {
        if let Some(account) = credentials::installation(github, installation).await? {
            return Ok(Self {
                app: GitHubApp::of(github).await?.map(|app| app.keys.id),
                ..Self::new(github, account)
            });
        }
        let no_access = || GitHubError::NoAccess {
            setup_url: format!("{}{SETUP_PATH}", github.public_url),
        };
        Ok(Self::new(
            github,
            github.token_account().ok_or_else(no_access)?,
        ))
    }

    pub(super) fn new(github: &'a GitHub, account: Arc<Account>) -> Self {
        Self {
            github,
            account,
            prefix: String::new(),
            repo: None,
            app: None,
            quiet: None,
            reading: Reading::Once,
        }
    }

    /// Whether it acts as the App, and so can write checks.
    pub(super) fn is_app(&self) -> bool {
        self.app.is_some()
    }

    /// See [`Reading::Repeating`].
    pub(super) fn repeating(self) -> Self {
        Self {
            reading: Reading::Repeating,
            ..self
        }
    }

    /// See [`Reading::Polling`].
    pub(super) fn polling(self) -> Self {
        Self {
            reading: Reading::Polling,
            ..self
        }
    }

    /// See [`Account::reserved_until`].
    pub(super) fn reserved_until(&self) -> Option<Timestamp> {
        self.account.reserved_until(self.github.clock.now())
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Method::GET, path, None).await?.json()
    }

    /// The name that its comments appear under.
    pub(super) async fn login(&self) -> Result<String> {
        match GitHubApp::of(self.github).await? {
            Some(app) if self.is_app() => Ok(format!(
                "{}[bot]",
                app.client(self.github)
                    .get::<Registration>("/app")
                    .await?
                    .slug
            )),
            _ => Ok(self
                .request(Method::GET, "/user", None)
                .await?
                .json::<User>()?
                .login),
        }
    }

    /// Every item of a list. `path` should ask for `per_page=100`.
    pub(super) async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_while(path, |_| true).await
    }

    /// The items of a list that are `wanted`, up to the first page that has none.
    pub(super) async fn list_while<T: DeserializeOwned>(
        &self,
        path: &str,
        wanted: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        let mut uri = format!("{}{path}", self.prefix);
        for _ in 0..MAX_PAGES {
            let mut reply = self.request(Method::GET, &uri, None).await?;
            // octocrab knows the key around the items of each list that Weft reads, except this one.
            if reply.body.starts_with(b"{")
                && let Ok(super::model::CheckRuns { check_runs }) = reply.json()
            {
                reply.body = check_runs.get().to_owned().into();
            }
            let page = Page::<T>::from_response(reply.to_response()).await?;
            let before = all.len();
            all.extend(page.items.into_iter().filter(&wanted));
            // Its path and query alone, so that the token goes to no other host.
            match page.next.as_ref().and_then(|next| next.path_and_query()) {
                Some(next) if all.len() > before => uri = next.to_string(),
                _ => return Ok(all),
            }
        }
        Err(GitHubError::Unclear(format!(
            "it lists more than {MAX_PAGES} pages of {path}"
        )))
    }

    /// Waits for its turn, and writes. After [`GitHubError::Unclear`], look before writing again.
    pub(super) async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T> {
        self.book_in_turn().await?;
        self.send(method, path, Some(body)).await?.json()
    }

    /// Fails if [`Self::book`] would, so that a task need not prepare a write that must wait.
    pub(super) async fn require_room(&self, urgency: Urgency) -> Result<()> {
        match self.account.budget {
            Some(budget) => budget.require_room(self.github, urgency).await,
            None => Ok(()),
        }
    }

    /// Earns the right to [`Self::send`] one write, if the pace has room for it. A rate limit is an error.
    pub(super) async fn try_booking(&self, urgency: Urgency) -> Result<bool> {
        match self.account.budget {
            Some(budget) => budget.try_booking(self.github, urgency).await,
            None => Ok(true),
        }
    }

    /// [`Self::try_booking`], for a task that is put off if there is no room.
    pub(super) async fn book(&self, urgency: Urgency) -> Result<()> {
        match self.try_booking(urgency).await? {
            true => Ok(()),
            false => Err(GitHubError::Wait(
                self.github.clock.now() + super::pace::WRITE_EVERY,
            )),
        }
    }

    /// [`Self::try_booking`], waiting for room as a gate does.
    pub(super) async fn book_in_turn(&self) -> Result<()> {
        while !self.try_booking(Urgency::Gate).await? {
            self.github.clock.sleep(super::pace::WRITE_EVERY / 2).await;
        }
        Ok(())
    }

    pub(super) async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Reply> {
        self.request(method, &format!("{}{path}", self.prefix), body)
            .await
    }

    /// Makes a request, and makes it again while GitHub does not accept an installation's token. That is safe for a
    /// write too, since one that is refused so has changed nothing.
    async fn request(&self, method: Method, uri: &str, body: Option<&Value>) -> Result<Reply> {
        let mut pauses = TOKEN_PAUSES.into_iter();
        loop {
            let outcome = self.request_once(method.clone(), uri, body).await;
            let is_refused = outcome
                .as_ref()
                .is_err_and(|error| error.is(StatusCode::UNAUTHORIZED));
            let (Some(token), Some(pause), true) = (&self.account.token, pauses.next(), is_refused)
            else {
                return outcome;
            };
            if token.was_refused(&self.github.clock) {
                self.github.clock.sleep(Duration::from_secs(pause)).await;
            }
        }
    }

    async fn request_once(&self, method: Method, uri: &str, body: Option<&Value>) -> Result<Reply> {
        let _writing = if method == Method::GET {
            None
        } else {
            self.quiet.as_ref().map_or(Ok(()), Repo::require_writable)?;
            Some(self.account.writing.lock().await)
        };
        let _permit = self.account.requests.acquire().await;
        if let Some(budget) = self.account.budget {
            budget.check(self.github).await?;
        }
        if let (Reading::Polling, Some(until)) = (self.reading, self.reserved_until()) {
            return Err(GitHubError::Wait(until));
        }
        let stored =
            (self.reading != Reading::Once && method == Method::GET).then_some(StoredReply {
                platform: self.github,
                credential: &self.account.credential,
                uri,
            });
        let etag = match &stored {
            Some(stored) => stored.etag().await?,
            None => None,
        };
        let late = |_| GitHubError::Unclear(format!("no reply within {} s", TIMEOUT.as_secs()));
        let mut reply =
            tokio::time::timeout(TIMEOUT, self.exchange(method, uri, body, etag.as_deref()))
                .await
                .map_err(late)??;
        if let Some(quota) = Quota::of(&reply.headers, self.github.clock.now()) {
            *self.account.quota.lock() = Some(quota);
        }
        match (&stored, &etag) {
            (Some(stored), Some(etag)) if reply.status == StatusCode::NOT_MODIFIED => {
                reply.body = stored.restore(etag, &mut reply.headers).await?;
                reply.status = StatusCode::OK;
            }
            (Some(stored), _) if reply.status == StatusCode::OK => {
                stored.keep(&reply.headers, &reply.body).await?
            }
            _ => {}
        }

        if let Some(budget) = self.account.budget {
            budget.note_remaining(self.github, &reply.headers);
            if let Some(limit) = RateLimit::of(reply.status, &reply.headers, &reply.complaint) {
                let until = budget.pause(self.github, limit).await?;
                if !reply.status.is_success() {
                    return Err(GitHubError::Wait(until));
                }
            }
        }
        // A write to a renamed repository is redirected, and not sent again. Reconciliation learns the new name.
        if let Some(repo) = self.repo
            && reply.status.is_redirection()
        {
            self.github.enqueue(SyncTask::Reconcile { repo }).await?;
        }
        if reply.status.is_success() {
            Ok(reply)
        } else {
            Err(GitHubError::from_reply(reply.status, reply.complaint))
        }
    }

    async fn exchange(
        &self,
        method: Method,
        uri: &str,
        body: Option<&Value>,
        etag: Option<&str>,
    ) -> Result<Reply> {
        let crab = match &self.account.token {
            Some(token) => match token.get(&self.github.clock).await {
                Ok(token) => self.account.crab.user_access_token(token)?,
                // The request for a token failed, and is judged as this one would have been.
                Err(octocrab::Error::GitHub { source, .. }) => {
                    return Ok(Reply::of_refusal(
                        &source,
                        source.headers.clone().unwrap_or_default(),
                    ));
                }
                Err(error) => return Err(error.into()),
            },
            None => self.account.crab.clone(),
        };
        let mut request = http::Request::builder()
            .method(method)
            .uri(uri)
            .header("accept", "application/vnd.github+json");
        if let Some(etag) = etag {
            request = request.header(http::header::IF_NONE_MATCH, etag);
        }
        let (head, body) = crab
            .execute(crab.build_request(request, body)?)
            .await?
            .into_parts();
        let body = Limited::new(body, MAX_REPLY_BYTES).collect().await;
        let body = body.map_err(|error| {
            GitHubError::Unclear(if error.is::<LengthLimitError>() {
                format!(
                    "its reply is over the limit of {} MiB",
                    MAX_REPLY_BYTES >> 20
                )
            } else {
                error.to_string()
            })
        })?;
        let reply = Reply {
            status: head.status,
            headers: head.headers,
            body: body.to_bytes(),
            complaint: String::new(),
        };
        if reply.status == StatusCode::NOT_MODIFIED {
            return Ok(reply);
        }
        match octocrab::map_github_error(reply.to_response()).await {
            Ok(_) => Ok(reply),
            Err(octocrab::Error::GitHub { source, .. }) => {
                Ok(Reply::of_refusal(&source, reply.headers))
            }
            Err(error) => Err(error.into()),
        }
    }
}
