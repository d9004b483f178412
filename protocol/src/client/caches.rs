//! Requests for an attempt's caches.

use reqwest::{Body, Method, Response};

use super::worker::TIMEOUT;
use super::{Client, ClientError, json, send};
use crate::caches::{CacheDownload, CacheOffer, CacheSearch, CacheUpload};
use crate::worker::AttemptKey;

impl Client {
    pub async fn find_caches(
        &self,
        attempt: &AttemptKey,
        search: &CacheSearch,
    ) -> Result<CacheOffer, ClientError> {
        let request = self.attempt_request(Method::POST, attempt, &["caches"]);
        json(request.timeout(TIMEOUT).json(search)).await
    }

    pub async fn download_cache(
        &self,
        attempt: &AttemptKey,
        name: &str,
        query: &CacheDownload,
    ) -> Result<Response, ClientError> {
        let request = self.attempt_request(Method::GET, attempt, &["caches", name]);
        send(request.query(query)).await
    }

    /// `archive` is a tar archive, compressed with zstd.
    pub async fn upload_cache(
        &self,
        attempt: &AttemptKey,
        name: &str,
        query: &CacheUpload,
        archive: Body,
    ) -> Result<(), ClientError> {
        let request = self.attempt_request(Method::PUT, attempt, &["caches", name]);
        send(request.query(query).body(archive)).await.map(drop)
    }
}
