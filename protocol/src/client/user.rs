//! Requests that people make.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};

use super::{Client, ClientError, json, send};
use crate::{
    AddRepo, AttemptId, AuditEntry, Changed, CreateToken, CreatedToken, Identity, LogRange, Repo,
    RepoName, Retry, Run, RunFilter, RunId, RunSummary, Runner, RunnerName, Secret, SecretValue,
    StartRun, Token, TokenId, Wait, Waive,
};

/// For requests that do not make the server fetch or stream.
const TIMEOUT: Duration = Duration::from_secs(60);

impl Client {
    pub(crate) fn quick(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.request(method, path).timeout(TIMEOUT)
    }

    pub async fn identity(&self) -> Result<Identity, ClientError> {
        json(self.quick(Method::GET, &["identity"])).await
    }

    pub async fn github_health(&self) -> Result<crate::GitHubHealth, ClientError> {
        json(self.request(Method::GET, &["github", "health"])).await
    }

    pub async fn repos(&self) -> Result<Vec<Repo>, ClientError> {
        json(self.quick(Method::GET, &["repos"])).await
    }

    pub async fn add_repo(&self, repo: &AddRepo) -> Result<Repo, ClientError> {
        json(self.request(Method::POST, &["repos"]).json(repo)).await
    }

    pub async fn remove_repo(&self, repo: &RepoName) -> Result<(), ClientError> {
        send(
            self.repo_request(Method::DELETE, repo, &[])
                .timeout(TIMEOUT),
        )
        .await
        .map(drop)
    }

    pub async fn secrets(&self, repo: &RepoName) -> Result<Vec<Secret>, ClientError> {
        json(
            self.repo_request(Method::GET, repo, &["secrets"])
                .timeout(TIMEOUT),
        )
        .await
    }

    pub async fn set_secret(
        &self,
        repo: &RepoName,
        name: &str,
        value: &SecretValue,
    ) -> Result<(), ClientError> {
        send(
            self.repo_request(Method::PUT, repo, &["secrets", name])
                .timeout(TIMEOUT)
                .json(value),
        )
        .await
        .map(drop)
    }

    pub async fn remove_secret(&self, repo: &RepoName, name: &str) -> Result<(), ClientError> {
        send(
            self.repo_request(Method::DELETE, repo, &["secrets", name])
                .timeout(TIMEOUT),
        )
        .await
        .map(drop)
    }

    pub async fn tokens(&self) -> Result<Vec<Token>, ClientError> {
        json(self.quick(Method::GET, &["tokens"])).await
    }

    pub async fn create_token(&self, token: &CreateToken) -> Result<CreatedToken, ClientError> {
        json(self.quick(Method::POST, &["tokens"]).json(token)).await
    }

    pub async fn revoke_token(&self, token: TokenId) -> Result<(), ClientError> {
        send(self.quick(Method::DELETE, &["tokens", &token.to_string()]))
            .await
            .map(drop)
    }

    pub async fn audit_log(&self) -> Result<Vec<AuditEntry>, ClientError> {
        json(self.quick(Method::GET, &["audit"])).await
    }

    pub async fn runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, ClientError> {
        json(self.quick(Method::GET, &["runs"]).query(filter)).await
    }

    pub async fn start_run(&self, run: &StartRun) -> Result<RunSummary, ClientError> {
        json(self.request(Method::POST, &["runs"]).json(run)).await
    }

    pub async fn run(&self, run: RunId) -> Result<Run, ClientError> {
        json(self.quick(Method::GET, &["runs", &run.to_string()])).await
    }

    /// Answers as soon as the run has ended, and after `wait_secs` otherwise.
    pub async fn run_summary(&self, run: RunId, wait_secs: u32) -> Result<RunSummary, ClientError> {
        let wait = Wait {
            wait: Some(wait_secs),
        };
        json(
            self.quick(Method::GET, &["runs", &run.to_string(), "summary"])
                .query(&wait),
        )
        .await
    }

    pub async fn retry(&self, run: RunId, retry: &Retry) -> Result<Changed, ClientError> {
        json(
            self.quick(Method::POST, &["runs", &run.to_string(), "retry"])
                .json(retry),
        )
        .await
    }

    pub async fn cancel(&self, run: RunId) -> Result<RunSummary, ClientError> {
        json(self.quick(Method::POST, &["runs", &run.to_string(), "cancel"])).await
    }

    pub async fn move_to_front(&self, run: RunId) -> Result<RunSummary, ClientError> {
        json(self.quick(Method::POST, &["runs", &run.to_string(), "front"])).await
    }

    pub async fn approve(&self, run: RunId) -> Result<RunSummary, ClientError> {
        json(self.quick(Method::POST, &["runs", &run.to_string(), "approve"])).await
    }

    pub async fn waive(&self, run: RunId, waive: &Waive) -> Result<Changed, ClientError> {
        json(
            self.quick(Method::POST, &["runs", &run.to_string(), "waive"])
                .json(waive),
        )
        .await
    }

    /// The body is the attempt's output, byte for byte.
    pub async fn log(&self, attempt: AttemptId, range: &LogRange) -> Result<Response, ClientError> {
        send(
            self.request(Method::GET, &["attempts", &attempt.to_string(), "log"])
                .query(range),
        )
        .await
    }

    /// The body is a tar archive, compressed with zstd.
    pub async fn artifacts(&self, attempt: AttemptId) -> Result<Response, ClientError> {
        send(self.request(
            Method::GET,
            &["attempts", &attempt.to_string(), "artifacts"],
        ))
        .await
    }

    pub async fn runners(&self) -> Result<Vec<Runner>, ClientError> {
        json(self.quick(Method::GET, &["runners"])).await
    }

    pub async fn queue(&self) -> Result<Vec<crate::ArchQueue>, ClientError> {
        json(self.quick(Method::GET, &["queue"])).await
    }

    /// Those of `cells` that no runner online could take.
    pub async fn unmatched(
        &self,
        cells: &[weft_pipelines::Cell],
    ) -> Result<Vec<crate::Unmatched>, ClientError> {
        json(self.quick(Method::POST, &["runners", "match"]).json(cells)).await
    }

    pub async fn drain_runner(&self, name: &RunnerName) -> Result<(), ClientError> {
        send(self.quick(Method::POST, &["runners", "drain"]).json(name))
            .await
            .map(drop)
    }

    pub async fn resume_runner(&self, name: &RunnerName) -> Result<(), ClientError> {
        send(self.quick(Method::POST, &["runners", "resume"]).json(name))
            .await
            .map(drop)
    }
}
