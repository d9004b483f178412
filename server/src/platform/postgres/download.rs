//! A pinned build of Postgres, for machines that have none.

use std::env;
use std::fs::{self, Permissions};
use std::io::{Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use etcetera::base_strategy::{BaseStrategy, Xdg};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};

const RELEASES: &str = "https://github.com/theseus-rs/postgresql-binaries/releases/download";
const MAJOR: u32 = 16;
const VERSION: &str = "16.6.0";
/// The SHA-256 of the Linux archive for each CPU.
const BUILDS: [(&str, &str); 2] = [
    (
        "x86_64",
        "f05dc63d918eac05a5dff7f8e0c5a72f89176efda87e1556a6ec1758046c1987",
    ),
    (
        "aarch64",
        "ae3e4bd7f3907ecf464c9ea50e924106cc5ebe1fe5eb70a1554f6e14fcd59d06",
    ),
];
const MAX_BYTES: usize = 256 << 20;
const TIMEOUT: Duration = Duration::from_secs(20);

pub(super) struct Download {
    pub major: u32,
    /// Of a `.tar.gz` that holds one folder, `name`.
    pub url: String,
    pub sha256: String,
    pub name: String,
    pub cache: PathBuf,
}

impl Download {
    /// The build for this machine, if there is one.
    pub(super) fn pinned() -> Option<Self> {
        let (cpu, sha256) = BUILDS
            .into_iter()
            .find(|(cpu, _)| *cpu == env::consts::ARCH)?;
        let name = format!("postgresql-{VERSION}-{cpu}-unknown-linux-gnu");
        let mirror = env::var("WEFT_POSTGRES_MIRROR")
            .ok()
            .filter(|url| !url.trim().is_empty());
        let releases = mirror
            .as_deref()
            .unwrap_or(RELEASES)
            .trim()
            .trim_end_matches('/');
        let caches = if nix::unistd::Uid::effective().is_root() {
            // Postgres will run as a user who cannot enter root's home.
            PathBuf::from("/var/cache")
        } else {
            Xdg::new().ok()?.cache_dir()
        };
        let url = format!("{releases}/{VERSION}/{name}.tar.gz");
        Some(Self {
            major: MAJOR,
            url,
            sha256: sha256.into(),
            name,
            cache: caches.join("weft-postgres"),
        })
    }

    pub(super) fn programs(&self) -> PathBuf {
        self.cache.join(&self.name).join("bin")
    }

    /// Leaves the whole build in the cache, or none of it.
    pub(super) async fn fetch(&self) -> anyhow::Result<()> {
        tracing::info!("this machine has no Postgres; downloading {}", self.url);
        fs::create_dir_all(&self.cache)
            .with_context(|| format!("cannot make {}", self.cache.display()))?;
        fs::set_permissions(&self.cache, Permissions::from_mode(0o755))?;
        let archive = self
            .verified_archive()
            .await
            .with_context(|| format!("cannot download {}", self.url))?;
        let staging = tempfile::tempdir_in(&self.cache)?;
        let unpacked = staging.path().join(&self.name);
        let place = self.cache.join(&self.name);
        tokio::task::spawn_blocking(move || {
            tar::Archive::new(GzDecoder::new(archive))
                .unpack(staging.path())
                .context("cannot unpack Postgres")?;
            // Another process may have been quicker.
            Ok(fs::rename(unpacked, &place)
                .or_else(|error| if place.exists() { Ok(()) } else { Err(error) })?)
        })
        .await?
    }

    async fn verified_archive(&self) -> anyhow::Result<fs::File> {
        let client = reqwest::Client::builder()
            .connect_timeout(TIMEOUT)
            .read_timeout(TIMEOUT)
            .build()?;
        let mut response = client.get(&self.url).send().await?.error_for_status()?;
        let mut archive = tempfile::tempfile_in(&self.cache)?;
        let mut digest = Sha256::new();
        let mut size = 0;
        while let Some(chunk) = response.chunk().await? {
            size += chunk.len();
            ensure!(
                size <= MAX_BYTES,
                "it is larger than {} MiB",
                MAX_BYTES >> 20
            );
            digest.update(&chunk);
            archive.write_all(&chunk)?;
        }
        let found = hex::encode(digest.finalize());
        ensure!(
            found == self.sha256,
            "its SHA-256 is {found}, and should be {}",
            self.sha256
        );
        archive.rewind()?;
        Ok(archive)
    }
}
