use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;

use crate::{Clock, GitHubConfig};

/// A server's settings. Start from [`Config::new`], and change what differs.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    pub listen: SocketAddr,
    pub data_dir: PathBuf,
    /// The address in links. By default, the one listened on.
    pub public_url: Option<String>,
    /// Without one, the server starts a private Postgres.
    pub database_url: Option<SecretString>,
    /// For migrations and wake-ups, where `database_url` names a transaction pooler.
    pub database_direct_url: Option<SecretString>,
    pub database_connections: u32,
    /// `s3://BUCKET/PREFIX`. By default, blobs live in the data folder.
    pub blob_url: Option<String>,
    /// Without one, the first start makes one.
    pub admin_token: Option<SecretString>,
    /// Encrypts what is stored secretly. By default, a file in the data folder.
    pub secret_key: Option<SecretString>,
    pub github: GitHubConfig,
    pub lease: Duration,
    pub no_runner_timeout: Duration,
    pub reconcile: Duration,
    pub clock: Clock,
}

impl Config {
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        Self {
            listen: SocketAddr::from(([127, 0, 0, 1], 8080)),
            data_dir: data_dir.into(),
            public_url: None,
            database_url: None,
            database_direct_url: None,
            database_connections: 16,
            blob_url: None,
            admin_token: None,
            secret_key: None,
            github: GitHubConfig::default(),
            lease: Duration::from_secs(60),
            no_runner_timeout: Duration::from_secs(15 * 60),
            reconcile: Duration::from_secs(5 * 60),
            clock: Clock::default(),
        }
    }

    /// Refuses periods that would make the server spin, or overflow a date.
    pub fn check(&self) -> Result<(), String> {
        let allowed = Duration::from_secs(1)..=Duration::from_secs(365 * 24 * 60 * 60);
        let periods =
            [("--lease", self.lease), ("--no-runner-timeout", self.no_runner_timeout), ("--reconcile", self.reconcile)];
        match periods.iter().find(|(_, period)| !allowed.contains(period)) {
            Some((flag, _)) => Err(format!("{flag} must be between 1s and 365 days")),
            None => Ok(()),
        }
    }

    pub(crate) fn lease_ms(&self) -> u64 {
        u64::try_from(self.lease.as_millis()).unwrap_or(u64::MAX)
    }
}
