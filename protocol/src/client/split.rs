//! Requests about an attempt's share of what `split` lists.

use reqwest::Method;

use super::worker::TIMEOUT;
use super::{Client, ClientError, json, send};
use crate::split::{ItemList, Share, ShareResults};
use crate::worker::AttemptKey;

impl Client {
    pub async fn ask_for_share(
        &self,
        attempt: &AttemptKey,
        list: &ItemList,
    ) -> Result<Share, ClientError> {
        let request = self.attempt_request(Method::POST, attempt, &["share"]);
        json(request.timeout(TIMEOUT).json(list)).await
    }

    pub async fn upload_share_results(
        &self,
        attempt: &AttemptKey,
        results: &ShareResults,
    ) -> Result<(), ClientError> {
        let request = self.attempt_request(Method::PUT, attempt, &["share", "results"]);
        send(request.timeout(TIMEOUT).json(results)).await.map(drop)
    }
}
