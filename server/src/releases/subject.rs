//! What a board is about: a branch's tip, or a tag together with the branch that it was made on.

use std::cmp::Reverse;

use itertools::Itertools;
use weft_git::pick::Tip;
use weft_pipelines::Pipeline;
use weft_protocol::{Release, ReleaseTag, Sha};

use crate::mirrors::{Mirror, tag_ref};
use crate::picks;
use crate::planning::{self, DefaultTip};
use crate::platform::error::Result;

#[derive(Clone, Debug)]
pub(super) struct Subject {
    pub name: String,
    pub commit: Sha,
    pub tag: Option<ReleaseTag>,
}

/// A name, as the remote has it now.
pub(super) enum Named {
    Branch(Subject),
    Tag(Tip),
}

/// Fetches `name`. A branch goes before a tag of the same name, unless `refs/tags/` says otherwise.
pub(super) async fn fetch(mirror: &Mirror<'_>, name: &str) -> Result<Named> {
    let name = name.trim();
    let only_tag = name.strip_prefix("refs/tags/");
    let only_branch = name.strip_prefix("refs/heads/");
    let name = only_tag.or(only_branch).unwrap_or(name);
    if only_tag.is_none()
        && let Some(commit) = mirror.fetch_branch(name).await?
    {
        return Ok(Named::Branch(Subject::of_branch(name, commit)));
    }
    if only_branch.is_none()
        && let Some(commit) = mirror.fetch_tag(name).await?
    {
        let name = name.to_owned();
        return Ok(Named::Tag(Tip { name, commit }));
    }
    Err(picks::unknown_name(mirror, "branch or tag", name).await)
}

impl Subject {
    pub(super) fn of_branch(name: &str, commit: Sha) -> Self {
        Self {
            name: name.to_owned(),
            commit,
            tag: None,
        }
    }

    pub(super) async fn of_tag(mirror: &Mirror<'_>, tag: Tip) -> Result<Self> {
        let branch = branch_of(mirror, &tag).await?;
        Ok(Self {
            name: tag.name,
            commit: tag.commit,
            tag: Some(ReleaseTag {
                branch,
                recorded_at: None,
            }),
        })
    }

    pub(super) fn of_board(board: &Release) -> Self {
        Self {
            name: board.branch.clone(),
            commit: board.commit.clone(),
            tag: board.tag.clone(),
        }
    }

    /// The branch whose rules hold for it.
    pub(super) fn branch(&self) -> Option<&str> {
        match &self.tag {
            Some(tag) => tag.branch.as_deref(),
            None => Some(&self.name),
        }
    }

    /// What the runs that count for it have as their branch.
    pub(super) fn run_branches(&self) -> Vec<String> {
        let own = self.tag.as_ref().map(|_| tag_ref(&self.name));
        let branch = self.branch().map(str::to_owned);
        branch.into_iter().chain(own).collect()
    }

    /// The commit, under the name by which its picks are on record.
    pub(super) fn tip(&self) -> Tip {
        Tip {
            name: self.branch().unwrap_or(&self.name).to_owned(),
            commit: self.commit.clone(),
        }
    }
}

/// The numbers in a name, by which releases are ordered and matched: 1 and 24 for `rel-1.24`.
pub(super) fn version_of(name: &str) -> Vec<u64> {
    let digits = name.split(|c: char| !c.is_ascii_digit());
    digits.filter_map(|digits| digits.parse().ok()).collect()
}

/// The pipeline that `commit` follows on `branch`, if it has a valid one.
pub(super) async fn valid_pipeline(
    mirror: &Mirror<'_>,
    branch: &str,
    commit: &Sha,
) -> Result<Option<Pipeline>> {
    let file = planning::pipeline_for(mirror, branch, commit, DefaultTip::Fetched).await?;
    Ok(file.and_then(|file| file.parse().ok()))
}

/// The release branch or the default branch that a tag was made on.
async fn branch_of(mirror: &Mirror<'_>, tag: &Tip) -> Result<Option<String>> {
    let default = &mirror.repo.default_branch;
    let tested_on = sqlx::query_scalar!(
        "select distinct branch from runs
         where repo_id = $1 and commit = $2 and event in ('push', 'manual', 'schedule')",
        mirror.repo.id.0,
        tag.commit.as_str()
    );
    let tested_on = tested_on.fetch_all(&mirror.platform().db).await?;
    let tips = mirror.fetch_branches().await?;
    let mut pipelines =
        Vec::from_iter(valid_pipeline(mirror, &tag_ref(&tag.name), &tag.commit).await?);
    if let Some((_, tip)) = tips.iter().find(|(name, _)| name == default) {
        pipelines.extend(valid_pipeline(mirror, default, tip).await?);
    }
    let names = tips.iter().map(|(name, _)| name).chain(&tested_on).unique();
    let names = names
        .filter(|name| *name == default || pipelines.iter().any(|it| it.is_release_branch(name)));
    let candidates = likeliest_first(names.cloned().collect(), &tag.name, default, &tested_on);
    let commit = tag.commit.clone();
    let found = mirror.with(move |git| -> weft_git::Result<_> {
        for name in candidates {
            let holds_it = match tips.iter().find(|(other, _)| *other == name) {
                _ if tested_on.contains(&name) => true,
                Some((_, tip)) => git.is_ancestor(&commit, tip)?,
                None => false,
            };
            if holds_it {
                return Ok(Some(name));
            }
        }
        Ok(None)
    });
    found.await
}

/// Orders the branches that a tag may have been made on: those of its version, then those on which its commit ran, then the
/// default branch. A commit of the default branch is also in every release branch that was cut later.
fn likeliest_first(
    mut branches: Vec<String>,
    tag: &str,
    default: &str,
    tested_on: &[String],
) -> Vec<String> {
    let version = version_of(tag);
    branches.sort_by_cached_key(|name| {
        let own = version_of(name);
        let shared = if version.starts_with(&own) {
            own.len()
        } else {
            0
        };
        let has_run = tested_on.contains(name);
        (
            Reverse(shared),
            !has_run,
            name != default,
            own,
            name.clone(),
        )
    });
    branches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_belongs_to_the_branch_of_its_version_and_else_to_where_it_ran() {
        let first = |tag, tested_on: &[&str]| {
            let names = ["rel-2.0", "rel-1.1", "rel-1", "main"].map(String::from);
            let tested_on = tested_on.iter().map(ToString::to_string).collect_vec();
            likeliest_first(names.into(), tag, "main", &tested_on).remove(0)
        };
        assert_eq!(first("v1.1.0-rc1", &["main"]), "rel-1.1");
        assert_eq!(first("stable", &["rel-2.0"]), "rel-2.0");
        assert_eq!(first("v0.9", &["rel-1", "main"]), "main");
        assert_eq!(first("v0.9", &[]), "main");
    }
}
