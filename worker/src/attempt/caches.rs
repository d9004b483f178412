//! Sends a job's caches to the blob store. Its verdict waits only briefly for that, and its slot and GPUs no longer.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use futures::future::join_all;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use weft_protocol::Client;
use weft_protocol::caches::UPLOAD_TIME;
use weft_protocol::worker::AttemptKey;

use super::link::{Failure, Link, body_of};
use crate::blocking;
use crate::files::outgoing::Outgoing;

/// Enough for a small cache to be there when the job's dependants start.
const WAIT: Duration = Duration::from_secs(2);
/// A cluster's job ends with its attempt, and so does any upload.
const WAIT_IN_CLUSTER: Duration = Duration::from_secs(60);
const RETRIES: usize = 3;

/// Starts to send the caches, and returns once they have arrived or the verdict should wait no longer.
pub(super) async fn store(link: &Link<'_>, caches: Vec<Outgoing>, is_in_cluster: bool) {
    let start = |cache| {
        let (client, key) = (link.client.clone(), link.key.clone());
        let upload = async move {
            match tokio::time::timeout(UPLOAD_TIME, send(&client, &key, cache)).await {
                Ok(Ok(())) => {}
                Ok(Err(failure)) => tracing::warn!("cannot store a cache: {failure}"),
                Err(_) => tracing::warn!("cannot store a cache: its upload took too long"),
            }
        };
        tokio::spawn(upload.in_current_span())
    };
    let uploads = join_all(caches.into_iter().map(start));
    let wait = if is_in_cluster { WAIT_IN_CLUSTER } else { WAIT };
    let waited = tokio::time::timeout(wait, uploads);
    link.stop.run_until_cancelled(waited).await;
}

async fn send(client: &Client, key: &AttemptKey, cache: Outgoing) -> Result<(), Failure> {
    // A worker that exits drops this task, and would then wait for the packing.
    let stop = CancellationToken::new();
    let _on_drop = stop.clone().drop_guard();
    let packed = blocking(move || cache.pack(&stop)).await?;
    let upload = || async {
        let archive = body_of(&packed.archive).await?;
        let sent = client.upload_cache(key, &packed.name, &packed.about, archive);
        Ok(sent.await?)
    };
    upload
        .retry(ExponentialBuilder::new().with_max_times(RETRIES))
        .when(|failure: &Failure| !failure.is_final())
        .await
}
