//! Requests about tests, workarounds, branches and the fleet's time.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};

use super::{Client, ClientError, json, send};
use crate::{
    AttemptId, AttemptTests, BranchHealth, BranchQuery, CellKernels, ExportQuery, FlakyTest,
    FleetUsage, HeatMap, KernelQuery, MAX_TEST_BATCH, RepoName, RunId, TestFilter, TestHistory,
    TestQuery, TestResult, UsageQuery, WorkaroundReport, worker::AttemptKey,
};

pub(super) const TIMEOUT: Duration = Duration::from_secs(60);

impl Client {
    /// Sends them in batches. The server keeps the first result of each name, so all of it is safe to repeat.
    pub async fn upload_tests(
        &self,
        attempt: &AttemptKey,
        tests: &[TestResult],
    ) -> Result<(), ClientError> {
        for batch in tests.chunks(MAX_TEST_BATCH) {
            send(
                self.attempt_request(Method::POST, attempt, &["tests"])
                    .timeout(TIMEOUT)
                    .json(batch),
            )
            .await?;
        }
        Ok(())
    }

    pub async fn tests(
        &self,
        attempt: AttemptId,
        filter: &TestFilter,
    ) -> Result<AttemptTests, ClientError> {
        json(
            self.quick(Method::GET, &["attempts", &attempt.to_string(), "tests"])
                .query(filter),
        )
        .await
    }

    pub async fn kernels(
        &self,
        run: RunId,
        query: &KernelQuery,
    ) -> Result<Vec<CellKernels>, ClientError> {
        json(
            self.quick(Method::GET, &["runs", &run.to_string(), "kernels"])
                .query(query),
        )
        .await
    }

    pub async fn find_tests(
        &self,
        repo: &RepoName,
        query: &TestQuery,
    ) -> Result<Vec<String>, ClientError> {
        json(self.read_results(repo, &["tests"]).query(query)).await
    }

    pub async fn test_history(
        &self,
        repo: &RepoName,
        query: &TestQuery,
    ) -> Result<TestHistory, ClientError> {
        json(self.read_results(repo, &["tests", "history"]).query(query)).await
    }

    pub async fn flaky_tests(&self, repo: &RepoName) -> Result<Vec<FlakyTest>, ClientError> {
        json(self.read_results(repo, &["tests", "flaky"])).await
    }

    pub async fn workarounds(
        &self,
        repo: &RepoName,
        on: &BranchQuery,
    ) -> Result<Vec<WorkaroundReport>, ClientError> {
        json(self.read_results(repo, &["workarounds"]).query(on)).await
    }

    pub async fn branch_health(&self, repo: &RepoName) -> Result<Vec<BranchHealth>, ClientError> {
        json(self.read_results(repo, &["health"])).await
    }

    pub async fn heat_map(
        &self,
        repo: &RepoName,
        on: &BranchQuery,
    ) -> Result<HeatMap, ClientError> {
        json(self.read_results(repo, &["health", "history"]).query(on)).await
    }

    pub async fn usage(&self, query: &UsageQuery) -> Result<FleetUsage, ClientError> {
        json(self.quick(Method::GET, &["usage"]).query(query)).await
    }

    /// The body is a stream of any length.
    pub async fn export(&self, run: RunId, query: &ExportQuery) -> Result<Response, ClientError> {
        send(
            self.request(Method::GET, &["runs", &run.to_string(), "export"])
                .query(query),
        )
        .await
    }

    fn read_results(&self, repo: &RepoName, path: &[&str]) -> RequestBuilder {
        self.repo_request(Method::GET, repo, path).timeout(TIMEOUT)
    }
}
