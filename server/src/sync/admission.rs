//! Whether a change gets a run at all, and how far it is trusted.

use std::time::Duration;

use itertools::Itertools;
use weft_protocol::Sha;

use crate::forge::Pull;
use crate::platform::error::Result;
use crate::repos::{self, Repo};
use crate::services::Services;

/// How long a gate waits to learn who its author is.
const PATIENCE: Duration = Duration::from_secs(1);

/// What a pull request gets if it needs a new run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Admission {
    /// Nothing, since no pipeline applies to it.
    LeftAlone,
    Trusted,
    AsFork,
}

/// Whether a pipeline applies to `branch`, or to a change to it whose head is `head`. It needs no mirror.
pub(super) async fn finds_pipeline(
    services: &Services,
    repo: &Repo,
    branch: &str,
    head: Option<&Sha>,
) -> Result<bool> {
    if (repo.has_pipeline && !repo.dormant)
        || repos::stored_pipeline(services, repo.id, branch)
            .await?
            .is_some()
    {
        return Ok(true);
    }
    let revisions = head
        .map(Sha::as_str)
        .into_iter()
        .chain([branch, &repo.default_branch]);
    for revision in revisions.unique().collect_vec() {
        if services.forge.has_pipeline(repo, revision).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `is_forge_answering` is false if asking it about the author would only delay the gate.
pub(super) async fn of_pull(
    services: &Services,
    repo: &Repo,
    pull: &Pull,
    is_forge_answering: bool,
) -> Result<Admission> {
    if !pull.open {
        return Ok(Admission::LeftAlone);
    }
    let earlier = sqlx::query!(
        r#"select count(*) > 0 as "has_gate!", bool_or(fork) filter (where pr = $3) as was_fork
           from runs where repo_id = $1 and commit = $2 and event in ('pull_request', 'merge_group')"#,
        repo.id.0,
        pull.head.as_str(),
        pull.number.0
    );
    let earlier = earlier.fetch_one(&services.db).await?;
    // A gate that is on the commit already may be green, and must answer for this pull request too.
    if !earlier.has_gate && !finds_pipeline(services, repo, &pull.target, Some(&pull.head)).await? {
        return Ok(Admission::LeftAlone);
    }
    let is_fork = match earlier.was_fork {
        _ if pull.fork => true,
        Some(was_fork) => was_fork,
        // Anyone who can read a repository can propose one of its branches. That code is the maintainers' own, so a
        // forge that does not answer leaves it trusted.
        None => {
            let asked = tokio::time::timeout(PATIENCE, services.forge.is_outsiders(repo, pull));
            is_forge_answering && matches!(asked.await, Ok(Ok(true)))
        }
    };
    Ok(if is_fork {
        Admission::AsFork
    } else {
        Admission::Trusted
    })
}
