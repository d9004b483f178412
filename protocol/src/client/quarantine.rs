//! Requests about quarantined tests.

use reqwest::{Method, RequestBuilder};

use super::results::TIMEOUT;
use super::{Client, ClientError, json};
use crate::{AddQuarantine, Quarantine, QuarantineReport, RemoveQuarantine, RepoName};

impl Client {
    pub async fn quarantines(&self, repo: &RepoName) -> Result<Vec<QuarantineReport>, ClientError> {
        json(self.about_quarantine(Method::GET, repo)).await
    }

    pub async fn add_quarantine(
        &self,
        repo: &RepoName,
        add: &AddQuarantine,
    ) -> Result<Quarantine, ClientError> {
        json(self.about_quarantine(Method::POST, repo).json(add)).await
    }

    /// Gives those that it removed.
    pub async fn remove_quarantine(
        &self,
        repo: &RepoName,
        which: &RemoveQuarantine,
    ) -> Result<Vec<Quarantine>, ClientError> {
        json(self.about_quarantine(Method::DELETE, repo).query(which)).await
    }

    fn about_quarantine(&self, method: Method, repo: &RepoName) -> RequestBuilder {
        self.repo_request(method, repo, &["quarantine"])
            .timeout(TIMEOUT)
    }
}
