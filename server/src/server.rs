//! Starts and stops a server.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Context;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use secrecy::{ExposeSecret, SecretString};
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinSet;

use crate::config::Config;
use crate::http::connections;
use crate::platform::postgres::{Durability, PrivatePostgres};
use crate::platform::tasks::{self, Lane};
use crate::platform::{Platform, database, signals};
use crate::wiring::Modules;
use crate::{auth, dispatch};

/// How long requests and tasks get to end once the server is told to stop.
const GRACE: Duration = Duration::from_secs(10);
/// Every runner reconnects at once after a restart.
const BACKLOG: u32 = 4096;

/// A running server. Dropping it ends it abruptly, as a crash would.
pub struct Server {
    platform: Platform,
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
        std::fs::create_dir_all(&config.data_dir).with_context(|| {
            format!("cannot make the data folder {}", config.data_dir.display())
        })?;
        let listener = bind(config.listen).with_context(|| {
            format!(
                "cannot listen on {}; choose another address with --listen",
                config.listen
            )
        })?;
        let address = listener.local_addr()?;

        crate::platform::blobs::prove(config.blob_url.as_deref(), &config.data_dir).await?;

        let (postgres, url) = match &config.database_url {
            Some(url) => (None, url.expose_secret().to_owned()),
            None => {
                let postgres =
                    PrivatePostgres::start(&config.data_dir.join("postgres"), Durability::Durable)
                        .await?;
                let url = postgres.url();
                (Some(postgres), url)
            }
        };
        let direct = database::options(
            config
                .database_direct_url
                .as_ref()
                .map_or(&url, |url| url.expose_secret()),
        )?;
        database::migrate(&direct).await?;
        let modules =
            Modules::new(&config, address, database::options(&url)?, direct.clone()).await?;
        let platform = modules.services.platform.clone();
        let made_admin_token =
            auth::tokens::ensure_admin(&platform, config.admin_token.as_ref()).await?;
        modules.resume().await?;

        let mut finishing = JoinSet::new();
        let limits = connections::Limits::of_this_process();
        finishing.spawn(connections::serve(
            listener,
            modules.router(),
            limits,
            platform.stopping.clone(),
        ));
        for lane in Lane::ALL {
            let modules = modules.clone();
            let perform = move |payload, history| modules.clone().perform(payload, history).boxed();
            finishing.spawn(tasks::work(platform.clone(), lane, perform));
        }
        let mut background = JoinSet::new();
        background.spawn(signals::relay(platform.clone()));
        background.spawn(signals::listen(platform.clone(), direct));
        background.spawn(dispatch::work(modules.dispatcher));
        background.spawn(dispatch::watch(platform.clone()));
        Ok(Self {
            platform,
            address,
            made_admin_token,
            finishing,
            background,
            postgres,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The address in links.
    pub fn url(&self) -> &str {
        &self.platform.public_url
    }

    /// The admin token that this start made, if there was none. It cannot be read later.
    pub fn made_admin_token(&self) -> Option<&SecretString> {
        self.made_admin_token.as_ref()
    }

    /// Answers the requests in hand, hands back its tasks, and stops. Running jobs are not disturbed.
    pub async fn stop(mut self) {
        self.platform.stopping.cancel();
        let finished = async {
            while self.finishing.join_next().await.is_some() {}
            self.background.shutdown().await;
            tokio::join!(self.platform.db.close(), self.platform.dispatch_db.close());
        };
        if tokio::time::timeout(GRACE, finished).await.is_err() {
            tracing::warn!(
                "stopping with requests still open after {} s",
                GRACE.as_secs()
            );
        }
        if let Some(postgres) = self.postgres.take() {
            postgres.stop().await;
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.platform.stopping.cancel();
    }
}

fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
