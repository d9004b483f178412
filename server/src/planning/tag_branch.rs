//! Finds the branch that a tag was made on, whose rules hold for the tag's run and for its board.

use std::cmp::Reverse;

use itertools::Itertools;
use weft_git::pick::Tip;

use super::pipelines::valid_pipeline;
use crate::mirrors::{Mirror, tag_ref};
use crate::platform::error::Result;

/// The numbers in a name, by which releases are ordered and matched: 1 and 24 for `rel-1.24`.
pub(crate) fn version_of(name: &str) -> Vec<u64> {
    let digits = name.split(|c: char| !c.is_ascii_digit());
    digits.filter_map(|digits| digits.parse().ok()).collect()
}

/// The release branch or the default branch that a tag was made on.
pub(crate) async fn branch_of_tag(mirror: &Mirror<'_>, tag: &Tip) -> Result<Option<String>> {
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
