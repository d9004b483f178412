//! Requests that workers make. Those about an attempt carry that attempt's token, not the worker's.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;
use futures::stream::FuturesUnordered;
use reqwest::{Body, Method, RequestBuilder, Response};

use super::{Client, ClientError, json, send};
use crate::{
    AttemptId,
    worker::{
        ArtifactDigests, Assignment, AttemptKey, BuiltKernel, Claim, Heartbeat, HeartbeatReply,
        KernelId, LogOffset, LogReceipt, MAX_KERNEL_BATCH, Outcome, Renewal,
    },
};

/// Longer than the server holds a claim open.
pub(super) const TIMEOUT: Duration = Duration::from_secs(45);
/// So that the server reads one while its database stores another.
const KERNEL_BATCHES_AT_ONCE: usize = 3;

impl Client {
    pub(crate) fn attempt_request(
        &self,
        method: Method,
        attempt: &AttemptKey,
        path: &[&str],
    ) -> RequestBuilder {
        let id = attempt.id.to_string();
        self.request_as(
            &attempt.token,
            method,
            &[&["worker", "attempts", &id], path].concat(),
        )
    }

    pub async fn heartbeat(&self, heartbeat: &Heartbeat) -> Result<HeartbeatReply, ClientError> {
        json(
            self.request(Method::POST, &["worker", "heartbeat"])
                .timeout(TIMEOUT)
                .json(heartbeat),
        )
        .await
    }

    /// `None` means that nothing came up while the server waited: claim again, with the same key.
    pub async fn claim(&self, claim: &Claim) -> Result<Option<Assignment>, ClientError> {
        json(
            self.request(Method::POST, &["worker", "claim"])
                .timeout(TIMEOUT)
                .json(claim),
        )
        .await
    }

    pub async fn assignment(&self, attempt: &AttemptKey) -> Result<Assignment, ClientError> {
        json(
            self.attempt_request(Method::GET, attempt, &[])
                .timeout(TIMEOUT),
        )
        .await
    }

    pub async fn renew(&self, attempt: &AttemptKey, renewal: &Renewal) -> Result<(), ClientError> {
        send(
            self.attempt_request(Method::POST, attempt, &["renew"])
                .timeout(TIMEOUT)
                .json(renewal),
        )
        .await
        .map(drop)
    }

    pub async fn append_log(
        &self,
        attempt: &AttemptKey,
        offset: u64,
        bytes: Bytes,
    ) -> Result<LogReceipt, ClientError> {
        let request = self
            .attempt_request(Method::POST, attempt, &["log"])
            .query(&LogOffset { offset });
        json(request.timeout(TIMEOUT).body(bytes)).await
    }

    /// `archive` is a tar archive, compressed with zstd.
    pub async fn upload_artifacts(
        &self,
        attempt: &AttemptKey,
        archive: Body,
    ) -> Result<(), ClientError> {
        send(
            self.attempt_request(Method::PUT, attempt, &["artifacts"])
                .body(archive),
        )
        .await
        .map(drop)
    }

    pub async fn upload_digests(
        &self,
        attempt: &AttemptKey,
        digests: &ArtifactDigests,
    ) -> Result<(), ClientError> {
        let request = self.attempt_request(Method::PUT, attempt, &["digests"]);
        send(request.timeout(TIMEOUT).json(digests)).await.map(drop)
    }

    /// Names all the kernels, and then sends those that the server has not seen before.
    pub async fn upload_kernels(
        &self,
        attempt: &AttemptKey,
        kernels: &BTreeMap<KernelId, BuiltKernel>,
    ) -> Result<(), ClientError> {
        let request = |method| {
            self.attempt_request(method, attempt, &["kernels"])
                .timeout(TIMEOUT)
        };
        let ids: Vec<&KernelId> = kernels.keys().collect();
        let unknown: Vec<KernelId> = json(request(Method::PUT).json(&ids)).await?;
        let batches = unknown.chunks(MAX_KERNEL_BATCH).map(|ids| {
            let batch: Vec<&BuiltKernel> = ids.iter().filter_map(|id| kernels.get(id)).collect();
            request(Method::POST).json(&batch)
        });
        let mut sending = FuturesUnordered::new();
        for batch in batches {
            if sending.len() == KERNEL_BATCHES_AT_ONCE {
                sending.try_next().await?;
            }
            sending.push(send(batch));
        }
        while sending.try_next().await?.is_some() {}
        Ok(())
    }

    pub async fn need_artifacts(
        &self,
        attempt: &AttemptKey,
        need: AttemptId,
    ) -> Result<Response, ClientError> {
        send(self.attempt_request(Method::GET, attempt, &["needs", &need.to_string()])).await
    }

    pub async fn finish(&self, attempt: &AttemptKey, outcome: &Outcome) -> Result<(), ClientError> {
        send(
            self.attempt_request(Method::POST, attempt, &["finish"])
                .timeout(TIMEOUT)
                .json(outcome),
        )
        .await
        .map(drop)
    }
}
