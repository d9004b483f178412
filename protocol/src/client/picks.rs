//! Requests about picks and releases.

use reqwest::{Method, StatusCode};

use super::{Client, ClientError, json};
use crate::{
    AcceptPick, Green, NotesQuery, PickReport, Release, ReleaseNotes, ReleaseQuery, RepoName,
    RunId, StartPick, StartPicks, Support,
};

impl Client {
    /// Answers once the batch is diagnosed. Its validation then carries on by itself.
    pub async fn start_pick(
        &self,
        repo: &RepoName,
        pick: &StartPick,
    ) -> Result<PickReport, ClientError> {
        json(self.repo_request(Method::POST, repo, &["picks"]).json(pick)).await
    }

    /// The same for several branches, with a report for each.
    pub async fn start_picks(
        &self,
        repo: &RepoName,
        picks: &StartPicks,
    ) -> Result<Vec<PickReport>, ClientError> {
        json(
            self.repo_request(Method::POST, repo, &["picks", "branches"])
                .json(picks),
        )
        .await
    }

    /// The validation that a run belongs to, if it belongs to one.
    pub async fn pick_of_run(&self, run: RunId) -> Result<Option<PickReport>, ClientError> {
        match json(self.quick(Method::GET, &["runs", &run.to_string(), "pick"])).await {
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn release(&self, repo: &RepoName, branch: &str) -> Result<Release, ClientError> {
        json(
            self.repo_request(Method::GET, repo, &["release"])
                .query(&ReleaseQuery {
                    branch: branch.into(),
                }),
        )
        .await
    }

    pub async fn accept_pick(
        &self,
        repo: &RepoName,
        accept: &AcceptPick,
    ) -> Result<Release, ClientError> {
        json(
            self.repo_request(Method::POST, repo, &["release", "accept"])
                .json(accept),
        )
        .await
    }

    pub async fn release_notes(
        &self,
        repo: &RepoName,
        query: &NotesQuery,
    ) -> Result<ReleaseNotes, ClientError> {
        json(
            self.repo_request(Method::GET, repo, &["release", "notes"])
                .query(query),
        )
        .await
    }

    pub async fn green(&self, repo: &RepoName, branch: &str) -> Result<Green, ClientError> {
        let query = ReleaseQuery {
            branch: branch.into(),
        };
        json(
            self.repo_request(Method::GET, repo, &["green"])
                .query(&query),
        )
        .await
    }

    pub async fn support(&self, repo: &RepoName, branch: &str) -> Result<Support, ClientError> {
        json(
            self.repo_request(Method::GET, repo, &["support"])
                .query(&ReleaseQuery {
                    branch: branch.into(),
                }),
        )
        .await
    }
}
