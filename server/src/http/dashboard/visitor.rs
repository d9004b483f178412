//! Who is looking at a page, and what they may see.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use anyhow::Context as _;
use axum::extract::FromRequestParts;
use axum::http::header::{ETAG, IF_NONE_MATCH};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum_extra::extract::CookieJar;
use weft_protocol::{RepoId, Role, RunId};
use weft_web::{Context, Page, Theme};

use super::session;
use crate::auth::{self, Actor};
use crate::http::App;
use crate::http::extract::bearer;
use crate::http::status::status;
use crate::platform::error::{Error, Result};
use crate::repos::{self, Repo};
use crate::runs;

#[derive(Clone)]
pub(crate) struct Visitor {
    pub context: Context,
    /// None for someone who has not signed in.
    actor: Option<Actor>,
    /// The secret in their cookie, whether or not it names a session.
    pub(super) secret: Option<String>,
    /// The page is open already, and this request only looks for changes.
    pub(super) refreshing: bool,
    /// A browser sends a cookie by itself, but never a bearer token, so only a cookie can be abused by another site.
    pub(super) has_bearer: bool,
    /// The fields of the form that they sent, once it is known to be their own. Clones share it.
    pub(super) sent_fields: Arc<OnceLock<Vec<(String, String)>>>,
    known_version: Option<HeaderValue>,
}

fn csrf_message(secret: &str) -> String {
    format!("csrf {secret}")
}

impl Visitor {
    pub(super) fn anonymous(app: &App, parts: &Parts) -> Self {
        let cookies = CookieJar::from_headers(&parts.headers);
        let address = session::safe_next(parts.uri.path_and_query().map(|path| path.as_str()));
        let mut visitor = Self {
            context: Context {
                user: None,
                is_admin: false,
                csrf: None,
                address: address.to_owned(),
                theme: cookies
                    .get("weft_theme")
                    .and_then(|cookie| Theme::from_name(cookie.value())),
                now: app.clock.now(),
                refused: None,
            },
            actor: None,
            secret: None,
            refreshing: parts.headers.contains_key("weft-refresh"),
            // Any other scheme is for a proxy in front of the server.
            has_bearer: bearer(parts).is_ok(),
            sent_fields: Arc::default(),
            known_version: parts.headers.get(IF_NONE_MATCH).cloned(),
        };
        if let Some(cookie) = cookies
            .get(session::cookie_name(app))
            .filter(|cookie| !cookie.value().is_empty())
        {
            visitor.bind_forms(app, cookie.value().to_owned());
        }
        visitor
    }

    /// Makes the forms on their pages work only together with the cookie that holds `secret`.
    pub(super) fn bind_forms(&mut self, app: &App, secret: String) {
        self.context.csrf = Some(app.keys.sign(&csrf_message(&secret)));
        self.secret = Some(secret);
    }

    /// Whether a form that holds `csrf` came from them, and not from another site.
    pub(super) fn sent_form(&self, app: &App, csrf: &str) -> bool {
        self.has_bearer
            || self
                .secret
                .as_ref()
                .is_some_and(|secret| app.keys.verify(&csrf_message(secret), csrf))
    }

    pub(super) async fn identify(&mut self, app: &App, parts: &Parts) -> Result<()> {
        if self.has_bearer {
            self.actor = Some(auth::tokens::find(app, bearer(parts)?).await?.try_into()?);
        } else if let Some(secret) = &self.secret {
            self.actor = session::find(app, secret).await?;
        }
        self.context.user = self.actor.as_ref().map(|actor| actor.name.clone());
        self.context.is_admin = self.may(Role::Admin, None);
        Ok(())
    }

    pub(crate) fn may(&self, role: Role, repo: Option<RepoId>) -> bool {
        self.actor
            .as_ref()
            .is_some_and(|actor| actor.may(role, repo))
    }

    pub(crate) fn require(&self, role: Role, repo: Option<RepoId>) -> Result<&Actor> {
        let actor = self.actor.as_ref().ok_or_else(sign_in_first)?;
        actor.require(role, repo)?;
        Ok(actor)
    }

    fn may_read(&self, repo: &Repo) -> bool {
        (repo.public && repo.active) || self.may(Role::Viewer, Some(repo.id))
    }

    /// What is hidden from them gets the same answer as what does not exist.
    pub(super) fn readable(&self, found: Result<Repo>, what: &str) -> Result<Repo> {
        match found {
            Ok(repo) if self.may_read(&repo) => Ok(repo),
            Ok(_) | Err(Error::NotFound(_)) if self.actor.is_none() => Err(sign_in_first()),
            Ok(_) | Err(Error::NotFound(_)) => Err(Error::NotFound(format!(
                "there is no {what} that you can see"
            ))),
            Err(error) => Err(error),
        }
    }

    /// The repository of that name, if they may read it.
    pub(super) async fn repo(&self, app: &App, name: &str) -> Result<Repo> {
        self.readable(
            repos::by_name(app, name).await,
            &format!("repository {name}"),
        )
    }

    /// The repository of `run`, if they may read it.
    pub(super) async fn repo_of(&self, app: &App, run: RunId) -> Result<Repo> {
        let found = async { repos::get(app, runs::repo_of(app, run).await?).await };
        self.readable(found.await, &format!("run {run}"))
    }

    /// The repositories that they may read. Someone who could read none without signing in is asked to.
    pub(super) async fn repos(&self, app: &App) -> Result<Vec<Repo>> {
        let repos: Vec<_> = repos::list(app)
            .await?
            .into_iter()
            .filter(|repo| self.may_read(repo))
            .collect();
        if repos.is_empty() && self.actor.is_none() {
            return Err(sign_in_first());
        }
        Ok(repos)
    }

    /// Shows what a search or a filter has `found`. After a mistake in what was typed, `page` gets the cause instead, so
    /// that its form can come back filled in.
    pub(super) fn show_found<T>(
        &self,
        found: Result<T>,
        page: impl FnOnce(Result<&T, &str>) -> Page,
    ) -> Result<Response> {
        match found {
            Ok(found) => self.show(page(Ok(&found))),
            Err(mistake @ (Error::NotFound(_) | Error::BadRequest(_))) => {
                let status = status(&mistake);
                let page = page(Err(&mistake.into_message()));
                Ok((status, Html(page.render(&self.context))).into_response())
            }
            Err(error) => Err(error),
        }
    }

    /// Sends the page, or only word that it is as they have it.
    pub(crate) fn show(&self, page: Page) -> Result<Response> {
        let html = page.render(&self.context);
        let mut hasher = DefaultHasher::new();
        html.hash(&mut hasher);
        let version = HeaderValue::try_from(format!("W/\"{:x}\"", hasher.finish()))
            .context("cannot write an ETag")?;
        if self.known_version.as_ref() == Some(&version) {
            return Ok((StatusCode::NOT_MODIFIED, [(ETAG, version)]).into_response());
        }
        Ok(([(ETAG, version)], Html(html)).into_response())
    }
}

fn sign_in_first() -> Error {
    Error::Unauthorized("sign in first, or send a token as `Authorization: Bearer TOKEN`".into())
}

impl FromRequestParts<App> for Visitor {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        Ok(parts
            .extensions
            .get::<Self>()
            .context("a page was routed outside the dashboard")?
            .clone())
    }
}
