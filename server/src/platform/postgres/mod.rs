//! A Postgres of the server's own, for when it is given none. It listens only on a private Unix socket, and ends
//! with this process, however that ends.

mod account;
mod cluster;
mod download;
mod programs;
mod supervisor;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail};
use sqlx::{Connection, PgConnection};

use self::cluster::Cluster;
use self::programs::ProgramFolders;
use self::supervisor::Supervisor;

/// Recovery after a crash can be slow.
const START_TIMEOUT: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// What is committed survives a power cut.
    Durable,
    /// Nothing waits for the disk. For tests.
    Disposable,
}

/// A running Postgres. Dropping it stops it, and blocks until it has stopped.
pub struct PrivatePostgres {
    url: String,
    _supervisor: Supervisor,
}

impl PrivatePostgres {
    /// Starts the cluster in `folder`, making it first if need be. Returns once it takes connections.
    pub async fn start(folder: &Path, durability: Durability) -> anyhow::Result<Self> {
        Self::start_with(folder, durability, ProgramFolders::from_env()).await
    }

    async fn start_with(
        folder: &Path,
        durability: Durability,
        search: ProgramFolders,
    ) -> anyhow::Result<Self> {
        let cluster = Cluster::open(folder).await?;
        let programs = search.find(cluster.account(), cluster.version()).await?;
        cluster.initialize(&programs, durability).await?;
        let url = cluster.url();
        let log = cluster.log_path();
        let supervisor = Supervisor::start(cluster, programs, durability).await?;
        let ready = async {
            loop {
                if let Ok(connection) = PgConnection::connect(&url).await {
                    return Ok(connection.close().await?);
                }
                if supervisor.has_seen_an_exit() {
                    bail!(
                        "the private Postgres did not start. {} ends:\n{}",
                        log.display(),
                        cluster::tail(&log)
                    );
                }
                tokio::time::sleep(POLL).await;
            }
        };
        tokio::time::timeout(START_TIMEOUT, ready)
            .await
            .with_context(|| {
                format!(
                    "the private Postgres takes no connections; see {}",
                    log.display()
                )
            })??;
        Ok(Self {
            url,
            _supervisor: supervisor,
        })
    }

    /// The address of its first database. A further parameter, `&dbname=NAME`, chooses another.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub async fn stop(self) {
        if let Err(error) = tokio::task::spawn_blocking(|| drop(self)).await {
            tracing::warn!("cannot wait for the private Postgres to stop: {error}");
        }
    }
}
