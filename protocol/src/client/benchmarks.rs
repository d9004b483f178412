//! Requests about benchmarks.

use reqwest::Method;
use weft_model::benchmarks::rounds::Rounds;

use super::worker::TIMEOUT;
use super::{Client, ClientError, json, send};
use crate::worker::AttemptKey;
use crate::{AttemptId, Measurement};

impl Client {
    /// A client with which a comparison gets the source and the artifacts of its change, and not those of its base.
    pub fn for_change(&self) -> Self {
        Self {
            is_for_change: true,
            ..self.clone()
        }
    }

    pub async fn upload_benchmarks(
        &self,
        attempt: &AttemptKey,
        values: &[Measurement],
    ) -> Result<(), ClientError> {
        let request = self.attempt_request(Method::PUT, attempt, &["benchmarks"]);
        send(request.timeout(TIMEOUT).json(values)).await.map(drop)
    }

    pub async fn upload_rounds(
        &self,
        attempt: &AttemptKey,
        rounds: &Rounds,
    ) -> Result<(), ClientError> {
        let request = self.attempt_request(Method::PUT, attempt, &["rounds"]);
        send(request.timeout(TIMEOUT).json(rounds)).await.map(drop)
    }

    /// The values that an attempt measured, by name.
    pub async fn benchmarks(&self, attempt: AttemptId) -> Result<Vec<Measurement>, ClientError> {
        json(self.quick(
            Method::GET,
            &["attempts", &attempt.to_string(), "benchmarks"],
        ))
        .await
    }
}
