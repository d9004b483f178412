//! The newest commit of a branch on which every required cell passed.

use std::collections::HashSet;

use itertools::Itertools;
use weft_protocol::{Green, Sha, TestedCommit};

use super::matrix::{self, Freshness};
use super::subject::Subject;
use crate::mirrors::Mirror;
use crate::picks;
use crate::platform::error::{Error, Result};
use crate::platform::text;
use crate::repos::Repo;
use crate::services::Services;
use crate::sync::known_tip;

/// How far back along the first parents it looks, and at how many of those commits that have run.
const MAX_COMMITS: usize = 5000;
const MAX_TESTED: usize = 100;
const MAX_SUBJECT: usize = 300;

/// Fetches the branch, and searches from its tip.
pub(crate) async fn green(services: &Services, repo: &Repo, branch: &str) -> Result<Green> {
    let (mirror, branch) = (services.mirrors.open(repo).await?, branch.trim());
    match mirror.fetch_branch(branch).await? {
        Some(tip) => search(&mirror, branch, tip).await,
        None => Err(picks::unknown_name(&mirror, "branch", branch).await),
    }
}

/// [`green`], from the tip that was last acted on, for a page that asks again and again.
pub(crate) async fn green_as_known(
    services: &Services,
    repo: &Repo,
    branch: &str,
) -> Result<Green> {
    let Some(tip) = known_tip(services, repo.id, branch).await? else {
        return green(services, repo, branch).await;
    };
    let mirror = services.mirrors.open(repo).await?;
    mirror.ensure(&tip).await?;
    search(&mirror, branch, tip).await
}

async fn search(mirror: &Mirror<'_>, branch: &str, tip: Sha) -> Result<Green> {
    let history = mirror.with(move |git| git.first_parents(&tip, MAX_COMMITS));
    let history = history.await?;
    let tested = sqlx::query_scalar!(
        r#"select distinct commit as "commit: Sha" from runs
           where repo_id = $1 and branch = $2 and commit = any($3) and tested = commit and not fork"#,
        mirror.repo.id.0,
        branch,
        &history.iter().map(Sha::to_string).collect_vec()
    );
    let tested = tested.fetch_all(&mirror.platform().db).await?;
    let tested: HashSet<Sha> = tested.into_iter().collect();
    let candidates = history.into_iter().enumerate();
    let candidates = candidates.filter(|(_, commit)| tested.contains(commit));

    let mut green = Green {
        branch: branch.to_owned(),
        commit: None,
        nearest: None,
        searched: 0,
    };
    for (behind, commit) in candidates.take(MAX_TESTED).collect_vec() {
        green.searched += 1;
        let Some(judged) = judge(mirror, branch, commit, behind).await? else {
            continue;
        };
        let lacking = judged.lacking.len();
        green.commit = (lacking == 0).then(|| judged.commit.clone());
        if green
            .nearest
            .as_ref()
            .is_none_or(|best| lacking < best.lacking.len())
        {
            green.nearest = Some(judged);
        }
        if green.commit.is_some() {
            break;
        }
    }
    if let Some(nearest) = &mut green.nearest {
        let commit = nearest.commit.clone();
        let subject = mirror.with(move |git| git.subject(&commit)).await?;
        nearest.subject = text::clip(&subject, MAX_SUBJECT);
    }
    Ok(green)
}

/// How a commit stands, as its board would have it. `None` if its pipeline is broken or requires nothing.
async fn judge(
    mirror: &Mirror<'_>,
    branch: &str,
    commit: Sha,
    behind: usize,
) -> Result<Option<TestedCommit>> {
    let subject = Subject::of_branch(branch, commit);
    let required = match matrix::read(mirror, &subject, Freshness::AsKnown).await {
        Err(Error::BadRequest(_)) => Vec::new(),
        matrix => matrix?.required,
    };
    let runs = required.iter().filter(|cell| cell.state.has_passed());
    let runs = runs.filter_map(|cell| cell.run).sorted().dedup().collect();
    Ok((!required.is_empty()).then(|| TestedCommit {
        commit: subject.commit,
        subject: String::new(),
        behind,
        required: required.len(),
        lacking: required
            .into_iter()
            .filter(|cell| !cell.state.has_passed())
            .collect(),
        runs,
    }))
}
