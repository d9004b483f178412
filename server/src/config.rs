//! A server's settings.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use crate::github::GitHubConfig;
use crate::platform::{Clock, Settings, database};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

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
    /// For migrations, wake-ups and dispatch, where `database_url` names a transaction pooler.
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
    /// How long the logs and artifacts of a run are kept after its end.
    pub keep_logs: Duration,
    /// The same for its passed and skipped tests.
    pub keep_tests: Duration,
    /// The bytes of the largest cache that the blob store takes. With 0 it takes none.
    pub cache_size: u64,
    /// The bytes of all of one repository's caches there.
    pub cache_quota: u64,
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
            keep_logs: DAY * 30,
            keep_tests: DAY * 180,
            cache_size: 10 << 30,
            cache_quota: 100 << 30,
            clock: Clock::default(),
        }
    }

    /// Refuses malformed database URLs, and periods that would make the server spin, or overflow a date.
    pub fn check(&self) -> Result<(), String> {
        for url in self.database_url.iter().chain(&self.database_direct_url) {
            database::options(url.expose_secret()).map_err(|error| error.to_string())?;
        }
        let allowed = Duration::from_secs(1)..=DAY * 36_525;
        let periods = [
            ("--lease", self.lease),
            ("--no-runner-timeout", self.no_runner_timeout),
            ("--reconcile", self.reconcile),
            ("--keep-logs", self.keep_logs),
            ("--keep-tests", self.keep_tests),
        ];
        match periods.iter().find(|(_, period)| !allowed.contains(period)) {
            Some((flag, _)) => Err(format!("{flag} must be between 1s and 100 years")),
            None => Ok(()),
        }
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings {
            lease: self.lease,
            no_runner_timeout: self.no_runner_timeout,
            reconcile: self.reconcile,
            keep_logs: self.keep_logs,
            keep_tests: self.keep_tests,
            cache_size: self.cache_size,
            cache_quota: self.cache_quota,
        }
    }
}
