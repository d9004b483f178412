//! Starts and stops a server.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::extract::State;
use axum::routing::get;
use futures::future::LocalBoxFuture;
use secrecy::{ExposeSecret, SecretString};
use sqlx::postgres::PgConnectOptions;
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tower_http::catch_panic::CatchPanicLayer;

use crate::app::{App, Parts};
use crate::attempts::Passes;
use crate::blobs::Blobs;
use crate::dispatch::{self, Dispatcher};
use crate::github::{self, GitHub};
use crate::keys::Keys;
use crate::metrics::{self, Metrics};
use crate::mirrors::Mirrors;
use crate::signals::{self, Signals};
use crate::tasks::{self, Lane};
use crate::{Config, Durability, PrivatePostgres, api, auth, connections, dashboard, database, error, repos};

/// How long requests and tasks get to end once the server is told to stop.
const GRACE: Duration = Duration::from_secs(10);
/// Every runner reconnects at once after a restart.
const BACKLOG: u32 = 4096;

/// A running server. Dropping it ends it abruptly, as a crash would.
pub struct Server {
    app: App,
    address: SocketAddr,
    made_admin_token: Option<SecretString>,
    /// These end by themselves once the server is stopping.
    finishing: JoinSet<()>,
    background: JoinSet<()>,
    postgres: Option<PrivatePostgres>,
}

impl Server {
    /// Returns once the server is taking requests.
    pub fn start(config: Config) -> LocalBoxFuture<'static, anyhow::Result<Self>> {
        // Unboxed, nearly all of the server would be compiled again in each crate that calls this.
        Box::pin(Self::open(config))
    }

    async fn open(config: Config) -> anyhow::Result<Self> {
        config.check().map_err(anyhow::Error::msg)?;
        // An error only means that this process has chosen already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        std::fs::create_dir_all(&config.data_dir)
            .with_context(|| format!("cannot make the data folder {}", config.data_dir.display()))?;
        let listener = bind(config.listen)
            .with_context(|| format!("cannot listen on {}; choose another address with --listen", config.listen))?;
        let address = listener.local_addr()?;

        let (postgres, url) = match &config.database_url {
            Some(url) => (None, url.expose_secret().to_owned()),
            None => {
                let postgres = PrivatePostgres::start(&config.data_dir.join("postgres"), Durability::Durable).await?;
                let url = postgres.url();
                (Some(postgres), url)
            }
        };
        let direct = database::options(config.database_direct_url.as_ref().map_or(&url, |url| url.expose_secret()))?;
        database::migrate(&direct).await?;
        let app = assemble(config, address, database::options(&url)?, direct.clone()).await?;
        let made_admin_token = auth::tokens::ensure_admin(&app).await?;
        repos::resume_upkeep(&app).await?;
        github::resume(&app).await?;

        let (mut finishing, mut background) = (JoinSet::new(), JoinSet::new());
        finishing.spawn(serve(app.clone(), listener));
        for lane in Lane::ALL {
            finishing.spawn(tasks::work(app.clone(), lane));
        }
        background.spawn(signals::relay(app.clone()));
        background.spawn(signals::listen(app.clone(), direct));
        background.spawn(dispatch::work(app.clone()));
        background.spawn(dispatch::watch(app.clone()));
        Ok(Self { app, address, made_admin_token, finishing, background, postgres })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The address in links.
    pub fn url(&self) -> &str {
        &self.app.public_url
    }

    /// The admin token that this start made, if there was none. It cannot be read later.
    pub fn made_admin_token(&self) -> Option<&SecretString> {
        self.made_admin_token.as_ref()
    }

    /// Answers the requests in hand, hands back its tasks, and stops. Running jobs are not disturbed.
    pub async fn stop(mut self) {
        self.app.stopping.cancel();
        let finished = async {
            while self.finishing.join_next().await.is_some() {}
            self.background.shutdown().await;
            tokio::join!(self.app.db.close(), self.app.dispatch_db.close());
        };
        if tokio::time::timeout(GRACE, finished).await.is_err() {
            tracing::warn!("stopping with requests still open after {} s", GRACE.as_secs());
        }
        if let Some(postgres) = self.postgres.take() {
            postgres.stop().await;
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.app.stopping.cancel();
    }
}

fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

async fn assemble(
    config: Config,
    address: SocketAddr,
    database: PgConnectOptions,
    direct: PgConnectOptions,
) -> anyhow::Result<App> {
    let (db, dispatch_db) = database::pools(database, direct, config.database_connections);
    let public_url = config.public_url.clone().unwrap_or_else(|| format!("http://{address}"));
    Ok(App::new(Parts {
        public_url: public_url.trim().trim_end_matches('/').to_owned(),
        clock: config.clock.clone(),
        blobs: Blobs::open(config.blob_url.as_deref(), &config.data_dir)?,
        signals: Signals::new(),
        mirrors: Mirrors::new(config.data_dir.join("mirrors")),
        turns: Default::default(),
        dispatcher: Dispatcher::default(),
        passes: Passes::default(),
        github: GitHub::new(&config.github)?,
        keys: Keys::load(&config, &db).await?,
        metrics: Metrics::default(),
        seen_tokens: auth::SeenTokens::default(),
        stopping: CancellationToken::new(),
        db,
        dispatch_db,
        config,
    }))
}

async fn serve(app: App, listener: TcpListener) {
    let router = Router::new()
        .route("/healthz", get(|| async { "ok\n" }))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics::show))
        .merge(api::routes())
        .merge(github::routes())
        .merge(dashboard::routes(&app))
        .layer(CatchPanicLayer::new())
        .with_state(app.clone());
    connections::serve(listener, router, connections::Limits::of_this_process(), app.stopping.clone()).await;
}

async fn ready(State(app): State<App>) -> error::Result<&'static str> {
    sqlx::query!("select 1 as one").fetch_one(&app.db).await?;
    Ok("ok\n")
}
