//! Requests for an attempt's source.

use reqwest::{Method, Response};

use super::{Client, ClientError, send};
use crate::worker::{AttemptKey, HistoryRequest, LfsQuery, SourceQuery};

impl Client {
    /// A git pack of the attempt's commit, or of one of its submodules.
    pub async fn source(
        &self,
        attempt: &AttemptKey,
        query: &SourceQuery,
    ) -> Result<Response, ClientError> {
        send(
            self.attempt_request(Method::GET, attempt, &["source"])
                .query(query),
        )
        .await
    }

    /// A git bundle of the ancestors and tags of the attempt's commit.
    pub async fn history(
        &self,
        attempt: &AttemptKey,
        request: &HistoryRequest,
    ) -> Result<Response, ClientError> {
        send(
            self.attempt_request(Method::POST, attempt, &["source", "history"])
                .json(request),
        )
        .await
    }

    pub async fn lfs_file(
        &self,
        attempt: &AttemptKey,
        query: &LfsQuery,
    ) -> Result<Response, ClientError> {
        send(
            self.attempt_request(Method::GET, attempt, &["source", "lfs"])
                .query(query),
        )
        .await
    }
}
