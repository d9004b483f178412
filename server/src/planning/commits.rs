//! Finds the commits that a run is about.

use weft_git::Merge;
use weft_model::Problem;
use weft_protocol::{PullNumber, RunEvent, Sha};

use super::{NoPlan, Request};
use crate::forge::pull_refspec;
use crate::mirrors::{Mirror, branch_ref, branch_refspec};
use crate::platform::error::{Error, Result};
use crate::platform::text;
use crate::runs::MAX_TITLE;

/// How far back a baseline is looked for.
const ANCESTORS: usize = 200;

pub(super) struct Commits {
    /// What jobs check out.
    pub tested: Sha,
    /// What the change is measured from.
    pub base: Option<Sha>,
    /// The tree of `tested`.
    pub tree: Sha,
}

/// Fetches a run's commits, and merges them if it is a pull request's first plan.
pub(super) async fn fetch(mirror: &Mirror<'_>, request: &Request) -> Result<Commits, NoPlan> {
    let run = &request.run;
    let (tested, base) = match (&request.tested, run.event, run.pr) {
        (Some(tested), ..) => (tested.clone(), request.base.clone()),
        (None, RunEvent::PullRequest, Some(number)) => {
            return merge(mirror, &run.branch, &run.commit, number).await;
        }
        (None, RunEvent::MergeGroup, _) => (
            run.commit.clone(),
            Some(fetch_base(mirror, &run.branch).await?),
        ),
        (None, ..) => (run.commit.clone(), request.base.clone()),
    };
    if !mirror
        .obtain_tested(&tested, base.as_ref(), &run.commit)
        .await?
    {
        return Err(NoPlan::Missing(mirror.lacks(&tested)));
    }
    // A force push can take the old tip away. The planner then cannot read the change, and runs everything.
    if let Some(base) = &base {
        mirror.obtain(base).await?;
    }
    let commit = tested.clone();
    let tree = mirror.with(move |git| git.tree(&commit)).await?;
    Ok(Commits { tested, base, tree })
}

async fn fetch_base(mirror: &Mirror<'_>, branch: &str) -> Result<Sha, NoPlan> {
    let missing = || {
        NoPlan::Missing(Error::NotFound(format!(
            "{} has no branch {branch:?}",
            mirror.repo.name
        )))
    };
    mirror.fetch_branch(branch).await?.ok_or_else(missing)
}

async fn merge(
    mirror: &Mirror<'_>,
    branch: &str,
    head: &Sha,
    number: PullNumber,
) -> Result<Commits, NoPlan> {
    let has_both = mirror
        .fetch(vec![branch_refspec(branch), pull_refspec(number)])
        .await?;
    if has_both && let Some(merged) = merge_here(mirror, branch, head).await? {
        return Ok(merged);
    }
    // The forge moves a pull request's ref a moment after it sends the event, so ask for the commit itself.
    fetch_base(mirror, branch).await?;
    mirror.obtain(head).await?;
    merge_here(mirror, branch, head)
        .await?
        .ok_or_else(|| NoPlan::Missing(mirror.lacks(head)))
}

/// Merges `head` into the mirror's tip of `branch`. `None` if the mirror lacks either.
async fn merge_here(
    mirror: &Mirror<'_>,
    branch: &str,
    head: &Sha,
) -> Result<Option<Commits>, NoPlan> {
    let branch = branch.to_owned();
    let head = head.clone();
    let merged = mirror.with(move |git| {
        let Some(base) = git.resolve(&branch_ref(&branch))? else {
            return Ok(Ok(None));
        };
        Ok(match git.merge(&base, &head) {
            Ok(Merge::Clean { commit, tree }) => Ok(Some(Commits {
                tested: commit,
                base: Some(base),
                tree,
            })),
            Ok(Merge::Conflict { files }) => Err(Problem::Conflict { branch, files }),
            Err(weft_git::Error::Unrelated(..)) => Err(Problem::UnrelatedHistory { branch }),
            Err(weft_git::Error::Missing(_)) => Ok(None),
            Err(error) => return Err(error),
        })
    });
    merged.await?.map_err(NoPlan::Problem)
}

/// The commits on which to look for a baseline, nearest first, and the subject for a run that has no title.
pub(super) async fn history(
    mirror: &Mirror<'_>,
    request: &Request,
    commits: &Commits,
) -> Result<(Vec<Sha>, Option<String>)> {
    let run = &request.run;
    let tested = commits.tested.clone();
    let is_untitled = request.title.is_empty() && run.pr.is_none();
    let lands_on = if run.event.gates() || run.event == RunEvent::Pick {
        commits.base.clone()
    } else {
        None
    };
    let read = mirror.with(move |git| -> weft_git::Result<_> {
        let ancestors = match lands_on {
            Some(target) => git.first_parents(&target, ANCESTORS)?,
            None => git
                .first_parents(&tested, ANCESTORS + 1)?
                .into_iter()
                .skip(1)
                .collect(),
        };
        let subject = is_untitled.then(|| git.subject(&tested)).transpose()?;
        Ok((
            ancestors,
            subject.map(|subject| text::clip(&subject, MAX_TITLE)),
        ))
    });
    read.await
}
