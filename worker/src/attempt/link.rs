//! An attempt's line to the server. While the server is away it keeps trying, for as long as that takes.

use std::path::Path;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use futures::{TryFutureExt, TryStreamExt};
use itertools::Itertools;
use reqwest::StatusCode;
use tokio::io::AsyncWriteExt;
use tokio_util::io::ReaderStream;
use tokio_util::sync::CancellationToken;
use weft_pipelines::Cell;
use weft_protocol::caches::{CacheDownload, CacheOffer, CacheSearch};
use weft_protocol::split::{ItemList, Share};
use weft_protocol::worker::{
    AttemptKey, HistoryRequest, LfsQuery, Need, Outcome, Renewal, SourceQuery,
};
use weft_protocol::{Client, ClientError};

use crate::files;
use crate::job::{Done, Fault, LogReader, Origin, Wanted};

/// Tries of a request that the server is there for, and fails.
const TRIES: u32 = 7;
const STALLED: Duration = Duration::from_secs(120);
/// How long the blob store may take to begin sending a cache.
const CACHE_PATIENCE: Duration = Duration::from_secs(20);
const CHUNK: usize = 1 << 18;

/// How often to speak to the server. It also bounds how long a cancelled job runs on.
pub(crate) fn pulse(lease_ms: u64) -> Duration {
    Duration::from_millis(lease_ms / 4).clamp(Duration::from_millis(50), Duration::from_secs(5))
}

/// Endless waits that grow up to a pulse, with jitter so that a fleet does not return all at once.
pub(crate) fn backoff(pulse: Duration) -> ExponentialBuilder {
    // Jitter makes a wait up to twice as long.
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(50))
        .with_max_delay(pulse / 2)
        .with_jitter()
        .without_max_times()
}

/// A file, as the body of a request.
pub(super) async fn body_of(path: &Path) -> std::io::Result<reqwest::Body> {
    let content = ReaderStream::with_capacity(tokio::fs::File::open(path).await?, CHUNK);
    Ok(reqwest::Body::wrap_stream(content))
}

pub(crate) struct Link<'a> {
    pub client: &'a Client,
    pub key: &'a AttemptKey,
    pub pulse: Duration,
    pub needs: &'a [Need],
    /// Ends downloads.
    pub stop: &'a CancellationToken,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Server(#[from] ClientError),
    /// A download's 502, which is the server's word that the git host failed, and not a proxy's that it is away.
    #[error(transparent)]
    Upstream(ClientError),
    #[error(transparent)]
    Disk(#[from] std::io::Error),
    #[error("the download stalled")]
    Stalled,
}

impl Failure {
    fn is_outage(&self) -> bool {
        match self {
            Self::Server(ClientError::Unreachable(error)) => {
                error.is_connect() || error.is_timeout()
            }
            Self::Server(error) => {
                error.is_transient() && error.status() != Some(StatusCode::INTERNAL_SERVER_ERROR)
            }
            _ => false,
        }
    }

    pub(super) fn is_final(&self) -> bool {
        matches!(self, Self::Disk(_))
            || matches!(self, Self::Server(error) if !error.is_transient())
    }

    fn fault(self, doing: &str) -> Fault {
        let status = if let Self::Server(error) = &self {
            error.status()
        } else {
            None
        };
        match status {
            Some(StatusCode::GONE) => Fault::Stopped,
            Some(
                StatusCode::BAD_REQUEST
                | StatusCode::FORBIDDEN
                | StatusCode::NOT_FOUND
                | StatusCode::PAYLOAD_TOO_LARGE,
            ) => Fault::Job(self.to_string()),
            _ => Fault::Runner(format!("cannot {doing}: {:#}", anyhow::Error::from(self))),
        }
    }
}

impl Link<'_> {
    /// Repeats a request until it succeeds, fails for good, or has failed `TRIES` times while the server was there.
    pub(crate) async fn persist<T, E, F>(
        &self,
        mut request: impl FnMut() -> F,
    ) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, E>>,
        E: Into<Failure>,
    {
        let mut tries = 0;
        let is_worth_repeating = |failure: &Failure| {
            tries += u32::from(!failure.is_outage());
            !failure.is_final() && tries < TRIES
        };
        (|| request().map_err(Into::into))
            .retry(backoff(self.pulse))
            .when(is_worth_repeating)
            .await
    }

    /// Renews the lease, and returns once the server has ended it.
    pub(super) async fn hold_lease(&self) {
        let mut due =
            tokio::time::interval_at(tokio::time::Instant::now() + self.pulse, self.pulse);
        due.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            due.tick().await;
            let answer =
                tokio::time::timeout(self.pulse, self.client.renew(self.key, &Renewal::default()))
                    .await;
            // Only Weft says these. A proxy whose server is away may say much else.
            if matches!(answer, Ok(Err(error)) if error.is_gone() || error.status() == Some(StatusCode::UNAUTHORIZED))
            {
                return;
            }
        }
    }

    pub(super) async fn send_log(&self, mut log: LogReader) {
        let mut offset = 0;
        let sent: Result<(), Failure> = async {
            while let Some(bytes) = log.read(offset).await? {
                offset = self
                    .persist(|| self.client.append_log(self.key, offset, bytes.clone()))
                    .await?
                    .next;
            }
            Ok(())
        }
        .await;
        if let Err(Fault::Job(why) | Fault::Runner(why)) =
            sent.map_err(|failure| failure.fault("send the log"))
        {
            tracing::warn!(offset, "the rest of a log is lost: {why}");
        }
    }

    /// Sends the artifacts and tests, and gives the outcome to report: a result counts only if they arrived.
    pub(super) async fn send_results(&self, mut done: Done) -> Outcome {
        let sent = async {
            if let Some(packed) = &done.artifacts {
                self.persist(|| self.upload(&packed.archive))
                    .await
                    .map_err(|failure| failure.fault("upload the artifacts"))?;
            }
            let tests = async {
                self.persist(|| self.client.upload_tests(self.key, &done.tests))
                    .await?;
                match &done.share {
                    Some(share) => {
                        self.persist(|| self.client.upload_share_results(self.key, share))
                            .await
                    }
                    None => Ok(()),
                }
            };
            tests
                .await
                .map_err(|failure| failure.fault("upload the test results"))
        };
        let sent = sent.await;
        if done.or_fail(sent).is_some()
            && let Err(failure) = self.send_for_comparison(&done).await
        {
            let warning =
                format!("its files cannot be compared with those of other runs: {failure}");
            done.outcome.warnings.push(warning);
        }
        done.outcome
    }

    /// Sends the digests of the artifacts, the kernels and the benchmarks. No verdict rests on them.
    async fn send_for_comparison(&self, done: &Done) -> Result<(), Failure> {
        if let Some(digests) = done
            .artifacts
            .as_ref()
            .and_then(|packed| packed.digests.as_ref())
        {
            self.persist(|| self.client.upload_digests(self.key, digests))
                .await?;
        }
        if let Some(kernels) = &done.kernels {
            self.persist(|| self.client.upload_kernels(self.key, kernels))
                .await?;
        }
        if !done.benchmarks.is_empty() {
            self.persist(|| self.client.upload_benchmarks(self.key, &done.benchmarks))
                .await?;
        }
        if let Some(rounds) = &done.rounds {
            self.persist(|| self.client.upload_rounds(self.key, rounds))
                .await?;
        }
        Ok(())
    }

    pub(crate) async fn finish(&self, outcome: &Outcome) {
        match self
            .persist(|| self.client.finish(self.key, outcome))
            .await
            .map_err(|failure| failure.fault("report"))
        {
            Err(Fault::Job(why) | Fault::Runner(why)) => {
                tracing::warn!("the server did not take an outcome: {why}")
            }
            Ok(()) | Err(Fault::Stopped) => {}
        }
    }

    async fn upload(&self, archive: &Path) -> Result<(), Failure> {
        let content = body_of(archive).await?;
        Ok(self.client.upload_artifacts(self.key, content).await?)
    }

    async fn download(&self, wanted: &Wanted, to: &Path) -> Result<(), Failure> {
        let response = match wanted {
            Wanted::Snapshot { path, have } => {
                let have = have.iter().join(",");
                self.client
                    .source(
                        self.key,
                        &SourceQuery {
                            path: path.clone(),
                            have,
                        },
                    )
                    .await
            }
            Wanted::Lfs { path } => {
                self.client
                    .lfs_file(self.key, &LfsQuery { path: path.clone() })
                    .await
            }
            Wanted::History { have } => {
                let request = HistoryRequest { have: have.clone() };
                self.client.history(self.key, &request).await
            }
            Wanted::Cache { name, workspace } => {
                let query = CacheDownload {
                    workspace: workspace.clone(),
                };
                let asked = self.client.download_cache(self.key, name, &query);
                let answer = tokio::time::timeout(CACHE_PATIENCE, asked).await;
                answer.map_err(|_| Failure::Stalled)?
            }
            Wanted::Artifacts(cell) => {
                let need = self.needs.iter().find(|need| need.cell == *cell);
                let need = need.ok_or_else(|| {
                    std::io::Error::other(format!("{cell} is not one of its needs"))
                })?;
                self.client.need_artifacts(self.key, need.attempt).await
            }
        };
        let response = response.map_err(|error| match error.status() {
            Some(StatusCode::BAD_GATEWAY) => Failure::Upstream(error),
            _ => Failure::Server(error),
        })?;
        let mut content = response.bytes_stream().map_err(ClientError::from);
        let mut file = tokio::io::BufWriter::with_capacity(
            CHUNK,
            tokio::fs::File::from_std(files::create_private(to)?),
        );
        while let Some(chunk) = tokio::time::timeout(STALLED, content.try_next())
            .await
            .map_err(|_| Failure::Stalled)??
        {
            file.write_all(&chunk).await?;
        }
        Ok(file.flush().await?)
    }
}

impl Origin for Link<'_> {
    async fn fetch(&self, wanted: &Wanted, to: &Path) -> Result<(), Fault> {
        let doing = match wanted {
            Wanted::Artifacts(cell) => format!("fetch the artifacts of {cell}"),
            Wanted::Cache { .. } => "fetch it".to_owned(),
            _ => "fetch the source".to_owned(),
        };
        let fetch = async {
            match wanted {
                // A job can do without, and must not sit on its GPUs while the blob store is away.
                Wanted::Cache { .. } => self.download(wanted, to).await,
                _ => self.persist(|| self.download(wanted, to)).await,
            }
        };
        let fetched = self.stop.run_until_cancelled(fetch).await;
        fetched
            .ok_or(Fault::Stopped)?
            .map_err(|failure| failure.fault(&doing))
    }

    async fn share(&self, _: &Cell, list: &ItemList) -> Result<Share, Fault> {
        let ask = self.persist(|| self.client.ask_for_share(self.key, list));
        let answer = self.stop.run_until_cancelled(ask).await;
        answer
            .ok_or(Fault::Stopped)?
            .map_err(|failure| failure.fault("ask for its share"))
    }

    async fn find_caches(&self, search: &CacheSearch) -> Result<Option<CacheOffer>, Fault> {
        let find = self.persist(|| self.client.find_caches(self.key, search));
        let found = self.stop.run_until_cancelled(find).await;
        match found.ok_or(Fault::Stopped)? {
            Ok(offer) => Ok(Some(offer)),
            // The server is of an earlier release.
            Err(Failure::Server(error)) if error.status() == Some(StatusCode::NOT_FOUND) => {
                Ok(None)
            }
            Err(failure) => Err(failure.fault("ask the server")),
        }
    }
}

#[cfg(test)]
mod tests {
    use backon::BackoffBuilder;

    use super::*;

    #[test]
    fn waits_start_short_never_run_out_and_stay_within_a_pulse() {
        let pulse = Duration::from_secs(5);
        let waits: Vec<Duration> = backoff(pulse).build().take(1000).collect();
        assert_eq!(waits.len(), 1000);
        assert!(waits[0] <= Duration::from_millis(100));
        assert!(
            waits[10..]
                .iter()
                .all(|wait| (pulse / 2..=pulse).contains(wait)),
            "{waits:?}"
        );
    }
}
