//! A stand-in for GitHub, as strict as the real one where Weft touches it.
//!
//! One model lies behind the REST API, git over HTTP and the webhooks, so the three agree unless a fault says otherwise.

mod api;
mod faults;
mod git;
mod json;
mod keys;
mod merging;
mod model;
mod pull;
mod repo;
mod serve;
mod smart_http;
mod web;
mod webhooks;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use faults::{Faults, RateLimit};
pub use keys::signature;
pub use model::{AppCredentials, Check, Exchange, State};
pub use pull::{NewPull, Pull};
pub use repo::Repo;

use model::{GitHubApp, Hook, World};

/// The personal token, which belongs to [`BOT`].
pub const TOKEN: &str = "stand-in-personal-token";
/// Signs what [`GitHub::send_webhooks_to`] sends.
pub const WEBHOOK_SECRET: &str = "stand-in-webhook-secret";

/// Has admin access to every repository.
pub const OWNER: &str = "owner";
/// Has write access.
pub const MAINTAINER: &str = "maintainer";
/// Has read access, and opens the pull requests from forks.
pub const OUTSIDER: &str = "outsider";
/// Has no access.
pub const STRANGER: &str = "stranger";
pub const DEPENDABOT: &str = "dependabot[bot]";
pub const BOT: &str = "weft-bot";

/// Paths and their contents. A content that starts with `#!` is executable.
pub type Files<'a> = &'a [(&'a str, &'a str)];

/// In [`Files`], the content of a file that is to be deleted.
pub const DELETED: &str = "\0deleted";
/// In [`Files`], this and a commit's id make a submodule.
pub const SUBMODULE_AT: &str = "\0submodule ";

/// It serves on the loopback interface until its last handle is dropped.
#[derive(Clone)]
pub struct GitHub {
    site: Arc<Site>,
    _serving: Arc<DropGuard>,
}

struct Site {
    dir: PathBuf,
    world: Mutex<World>,
    /// Held while git's refs are compared with the model.
    scanning: tokio::sync::Mutex<()>,
    git_hangs: watch::Sender<bool>,
    http: reqwest::Client,
}

impl Site {
    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock()
    }

    /// Changes the model, and sends the webhooks that the change calls for.
    async fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let (result, due) = {
            let mut world = self.world();
            (change(&mut world), world.take_due())
        };
        self.deliver(due).await;
        result
    }
}

impl GitHub {
    /// Keeps its repositories under `dir`.
    pub async fn start(dir: &Path) -> Result<Self> {
        Self::start_at(dir, "").await
    }

    /// As GitHub Enterprise Server, with the API under `/api/v3`.
    pub async fn start_enterprise(dir: &Path) -> Result<Self> {
        Self::start_at(dir, "/api/v3").await
    }

    async fn start_at(dir: &Path, api_path: &'static str) -> Result<Self> {
        std::fs::create_dir_all(dir)?;
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let world = World {
            dir: std::path::absolute(dir)?,
            web: format!("http://{}", listener.local_addr()?),
            api_path,
            ..World::default()
        };
        let site = Arc::new(Site {
            dir: std::path::absolute(dir)?,
            world: Mutex::new(world),
            scanning: tokio::sync::Mutex::default(),
            git_hangs: watch::Sender::default(),
            http: webhooks::client()?,
        });
        let stop = CancellationToken::new();
        let server = axum::serve(listener, serve::router(Arc::clone(&site)));
        tokio::spawn(
            server
                .with_graceful_shutdown(stop.clone().cancelled_owned())
                .into_future(),
        );
        Ok(Self {
            site,
            _serving: Arc::new(stop.drop_guard()),
        })
    }

    pub fn api_url(&self) -> String {
        self.site.world().api()
    }

    pub fn web_url(&self) -> String {
        self.site.world().web.clone()
    }

    /// Points the App at a server's webhook route or, if there is no App, gives every repository a hook.
    pub fn send_webhooks_to(&self, url: &str) {
        let mut world = self.site.world();
        let Some(app) = &mut world.app else {
            world.hook = Some(Hook {
                url: url.to_owned(),
                secret: WEBHOOK_SECRET.to_owned(),
            });
            return;
        };
        let origin: Vec<_> = url.splitn(4, '/').take(3).collect();
        app.callback_urls = vec![json!(format!("{}/login/github/callback", origin.join("/")))];
        app.hook.url = url.to_owned();
    }

    /// Registers an App as a person would by hand, with the permissions that the manual lists. It takes the place of
    /// any other, wherever that was installed.
    pub fn register_app(&self) -> AppCredentials {
        let app = GitHubApp::from_manifest(&json!({
            "default_permissions": {
                "metadata": "read", "checks": "write", "contents": "write", "pull_requests": "write", "issues": "read",
                "merge_queues": "read", "statuses": "write",
            },
            "default_events": [
                "pull_request", "push", "issue_comment", "merge_group", "check_run", "check_suite", "repository",
            ],
        }));
        let mut world = self.site.world();
        if world.app.is_some() {
            world.replaced_apps += 1;
            world.tokens.clear();
            world
                .repos
                .iter_mut()
                .for_each(|repo| repo.replaced_apps += 1);
        }
        let id = world.app_id();
        world.app.insert(app).credentials(id)
    }

    /// Changes one of the App's permissions to `read` or `write`, or takes it away.
    pub fn set_app_permission(&self, name: &str, level: Option<&str>) {
        if let Some(app) = &mut self.site.world().app {
            match level {
                Some(level) => app.permissions.insert(name.to_owned(), level.into()),
                None => app.permissions.remove(name),
            };
        }
    }

    /// A private repository, with `files` on `main`.
    pub async fn create_repo(&self, name: &str, files: Files<'_>) -> Result<Repo> {
        Repo::create(self.clone(), name, files).await
    }

    /// Makes somebody a member of the organization that owns the repositories.
    pub fn add_member(&self, login: &str, is_public: bool) {
        self.site
            .world()
            .members
            .insert(login.to_owned(), is_public);
    }

    /// How many requests have counted against the hour's quota of a token or an installation. One that is answered with
    /// 304 does not.
    pub fn quota_spent(&self) -> u32 {
        self.site.world().quota_spent
    }

    /// Leaves that many requests of the quota. At none, every request is refused.
    pub fn limit_quota(&self, left: u32) {
        let mut world = self.site.world();
        world.faults.quota_ends_at = Some(world.quota_spent + left);
    }

    /// Chooses who is signed in to the stand-in's own pages.
    pub fn browse_as(&self, login: &str) {
        self.site.world().visitor = Some(login.to_owned());
    }

    pub fn faults(&self, change: impl FnOnce(&mut Faults)) {
        self.site.change_faults(change);
    }

    /// Ends every token of an installation or a person before its time.
    pub fn expire_tokens(&self) {
        self.site.world().tokens.clear();
    }

    /// Sends what [`Faults::hold_deliveries`] kept back, newest first.
    pub async fn release_deliveries(&self) {
        let release = |world: &mut World| {
            world.faults.hold_deliveries = false;
            world.due.reverse();
        };
        self.site.change(release).await;
    }

    /// Every request to the REST API so far, with its reply.
    pub fn exchanges(&self) -> Vec<Exchange> {
        self.site.world().exchanges.clone()
    }

    /// How many installation tokens it has given out.
    pub fn minted_tokens(&self) -> usize {
        self.site.world().minted_tokens
    }

    /// How many requests git has been sent, answered or not. A fetch makes up to three.
    pub fn git_requests(&self) -> usize {
        self.site.world().git_requests
    }

    /// Every webhook so far, sent or not: its event and its payload.
    pub fn deliveries(&self) -> Vec<(&'static str, Value)> {
        self.site
            .world()
            .deliveries
            .iter()
            .map(|delivery| (delivery.event, delivery.payload.clone()))
            .collect()
    }
}
