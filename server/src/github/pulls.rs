//! Reads pull requests, and finds those whose events never came.

use std::collections::{HashMap, HashSet};

use anyhow::ensure;
use chrono::SubsecRound;
use serde_json::json;
use sqlx::PgExecutor;
use weft_protocol::{PullNumber, RepoId, Sha};

use super::client::Client;
use super::error::{GitHubError, optional};
use super::model::{self, Pull};
use super::{digest, report, repositories};
use crate::app::App;
use crate::database::Tx;
use crate::repos::Repo;
use crate::tasks::Task;

#[derive(Clone, Debug)]
pub(crate) struct PullFacts {
    pub head: Sha,
    pub base_branch: String,
    pub title: String,
    pub labels: Vec<String>,
    pub draft: bool,
    pub open: bool,
    /// Its head lies in another repository, or in one that is gone.
    pub fork: bool,
    pub author: String,
}

impl From<&Pull> for PullFacts {
    fn from(pull: &Pull) -> Self {
        let mut labels: Vec<_> = pull.labels.iter().map(|label| label.name.clone()).collect();
        labels.sort();
        Self {
            head: pull.head.sha.clone(),
            base_branch: pull.target().to_owned(),
            title: pull.title.replace('\0', ""),
            labels,
            draft: pull.draft,
            open: pull.state == "open",
            fork: pull.head.repo.zip(pull.base.repo).is_none_or(|(head, base)| head.id != base.id),
            author: model::login(pull.user.as_ref()),
        }
    }
}

/// A number, and a digest of all that can change the plan.
fn sighting(pull: &Pull) -> (i64, String) {
    let facts = PullFacts::from(pull);
    (pull.number.0, digest(&json!([facts.head, facts.base_branch, facts.title, facts.labels, facts.draft])))
}

async fn remember(db: impl PgExecutor<'_>, repo: RepoId, sightings: &[(i64, String)]) -> sqlx::Result<()> {
    let (numbers, digests): (Vec<i64>, Vec<String>) = sightings.iter().cloned().unzip();
    sqlx::query!(
        "insert into github_pulls
         select distinct on (number) $1::bigint, number, digest from unnest($2::bigint[], $3::text[]) as t (number, digest)
         on conflict (repo_id, number) do update set digest = excluded.digest",
        repo.0,
        &numbers,
        &digests
    )
    .execute(db)
    .await
    .map(drop)
}

pub(super) async fn read(client: &Client<'_>, repo: &Repo, number: PullNumber) -> anyhow::Result<Option<Pull>> {
    let pull = optional(client.get::<Pull>(&format!("/pulls/{number}")).await)?;
    let base = pull.as_ref().and_then(|pull| pull.base.repo);
    ensure!(base.is_none_or(|base| Some(base.id) == repo.github_id), "{} now names another repository", repo.name);
    Ok(pull)
}

/// A pull request as it is now, for a caller that goes on to act on it.
pub(crate) async fn pull(app: &App, repo: &Repo, number: PullNumber) -> anyhow::Result<Option<PullFacts>> {
    let pull = read(&Client::of(app, repo).await?, repo, number).await?;
    if let Some(pull) = pull.as_ref().filter(|pull| pull.state == "open") {
        remember(&app.db, repo.id, &[sighting(pull)]).await?;
    } else {
        sqlx::query!("delete from github_pulls where repo_id = $1 and number = $2", repo.id.0, number.0)
            .execute(&app.db)
            .await?;
    }
    Ok(pull.as_ref().map(PullFacts::from))
}

/// The pull requests that were open when a repository was added. None of them runs until it changes.
#[derive(Clone, Debug, Default)]
pub(crate) struct OldPulls(Vec<(i64, String)>);

impl OldPulls {
    /// Reads only the latest. Reconciliation knows the others by their dates, which do not settle a close call.
    pub(super) async fn read(client: &Client<'_>, repository: &model::Repository) -> Self {
        let path = format!("/repos/{}/pulls?state=open&sort=updated&direction=desc&per_page=100", repository.full_name);
        Self(client.get::<Vec<Pull>>(&path).await.unwrap_or_default().iter().map(sighting).collect())
    }

    /// Does nothing unless `tx` is what added `repo`.
    pub(crate) async fn store(&self, tx: &mut Tx, repo: RepoId) -> sqlx::Result<()> {
        let added = sqlx::query_scalar!("select id from repos where id = $1 and added_at = $2", repo.0, tx.now);
        if added.fetch_optional(&mut **tx).await?.is_some() {
            remember(&mut **tx, repo, &self.0).await?;
        }
        Ok(())
    }
}

/// Makes up for missed events and refused writes. Under a rate limit it leaves them to the next round.
pub(crate) async fn reconcile(app: &App, repo: &Repo) -> anyhow::Result<()> {
    match compare(app, repo).await {
        Err(error) if matches!(error.downcast_ref(), Some(GitHubError::Wait(_))) => Ok(()),
        outcome => outcome,
    }
}

async fn compare(app: &App, repo: &Repo) -> anyhow::Result<()> {
    let repo = &repositories::refresh(app, repo).await?;
    report::resend(app, repo.id).await?;
    let open: Vec<Pull> = Client::of(app, repo).await?.list("/pulls?state=open&per_page=100").await?;

    let mut tx = app.begin().await?;
    let seen = sqlx::query!("select number, digest from github_pulls where repo_id = $1", repo.id.0);
    let seen: HashMap<_, _> = seen.fetch_all(&mut *tx).await?.into_iter().map(|row| (row.number, row.digest)).collect();
    let (mut changed, mut old) = (Vec::new(), Vec::new());
    for pull in &open {
        let (number, digest) = sighting(pull);
        match seen.get(&number) {
            Some(known) if *known == digest => {}
            None if pull.updated_at < repo.added_at.trunc_subsecs(0) => old.push((number, digest)),
            _ => changed.push(number),
        }
    }
    let listed: HashSet<i64> = open.iter().map(|pull| pull.number.0).collect();
    changed.extend(seen.keys().filter(|number| !listed.contains(number)));

    remember(&mut *tx, repo.id, &old).await?;
    for number in changed {
        tx.enqueue(Task::SyncPull { repo: repo.id, number: number.into() });
    }
    Ok(tx.commit().await?)
}
