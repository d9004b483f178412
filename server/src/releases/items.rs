//! The labelled issues and pull requests that a branch still waits for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use weft_git::pick::{Choice, PickError, PickSpec, Picker, Route};
use weft_protocol::{ItemState, Pick, PickStatus, PullNumber, ReleaseItem};

use crate::forge::Issue;
use crate::mirrors::Mirror;
use crate::picks;
use crate::planning::version_of;
use crate::platform::error::{Error, Result};
use crate::platform::text;
use crate::services::Services;

#[derive(Default)]
pub(super) struct Items {
    pub unpicked: Vec<ReleaseItem>,
    pub reverted_here: Vec<ReleaseItem>,
    pub blockers: Vec<ReleaseItem>,
    pub blockers_unknown: Option<String>,
    pub warnings: Vec<String>,
}

pub(super) struct ItemReader<'a> {
    pub services: &'a Services,
    pub mirror: &'a Mirror<'a>,
    pub route: &'a Arc<Route>,
    /// How long GitHub may take over one answer.
    pub patience: Duration,
}

/// Sets GitHub's failure to answer apart from the server's own failures.
fn answer<T>(result: Result<T>) -> Result<Result<T, String>> {
    match result {
        Err(why @ (Error::Upstream(_) | Error::Declined(_) | Error::RateLimited(_))) => {
            Ok(Err(why.to_string()))
        }
        other => other.map(Ok),
    }
}

/// Whether `labels` ask for other releases than that of the label `own`, and not for this one.
///
/// Another release's label differs from `own` only in its numbers. `release:1.1.2` is also that of `release:1.1`.
fn is_for_other_releases(labels: &[String], own: &str) -> bool {
    let shape = |label: &str| {
        let words = label.split(|c: char| c.is_ascii_digit() || c == '.');
        let has_number = label.contains(|c: char| c.is_ascii_digit());
        (
            has_number,
            words
                .filter(|word| !word.is_empty())
                .join("0")
                .to_lowercase(),
        )
    };
    let is_ours = |label: &&String| {
        let (theirs, ours) = (version_of(label), version_of(own));
        theirs.starts_with(&ours) || ours.starts_with(&theirs)
    };
    let of_releases = labels.iter().filter(|label| shape(label) == shape(own));
    let mut of_releases = of_releases.peekable();
    of_releases.peek().is_some() && !of_releases.any(|label| is_ours(&label))
}

impl ItemReader<'_> {
    /// Reads a release's blockers, and the pull requests with its `label` that it lacks.
    pub(super) async fn read(&self, label: Option<&str>, blocker: Option<&str>) -> Result<Items> {
        let (repo, mut items) = (self.mirror.repo, Items::default());
        if !repo.is_on_forge() {
            let warning = format!(
                "{} is not on GitHub, so no blocker can be known; remove `blocker_label` from `releases`",
                repo.name
            );
            items.warnings.extend(blocker.map(|_| warning));
            return Ok(items);
        }
        let blocks =
            |issue: &Issue| label.is_none_or(|own| !is_for_other_releases(&issue.labels, own));
        let (blockers, wanted) = tokio::join!(
            self.outstanding(blocker, blocks),
            self.outstanding(label, |issue| issue.is_pull)
        );
        match answer(blockers)? {
            Ok(blockers) => items.blockers = blockers,
            Err(why) => items.blockers_unknown = Some(why),
        }
        match answer(wanted)? {
            Ok(wanted) => {
                let is_reverted = |item: &ReleaseItem| item.reverted_by.is_some();
                (items.reverted_here, items.unpicked) = wanted.into_iter().partition(is_reverted);
            }
            Err(why) => items.warnings.push(format!(
                "cannot list what has the label {}: {why}",
                label.unwrap_or_default()
            )),
        }
        Ok(items)
    }

    async fn in_time<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            answer = request => answer,
            () = self.services.clock.sleep(self.patience) => Err(Error::Upstream(format!(
                "GitHub did not answer within {} s",
                self.patience.as_secs()
            ))),
        }
    }

    /// What has the label and is open, or is merged and not on the branch.
    async fn outstanding(
        &self,
        label: Option<&str>,
        counts: impl Fn(&Issue) -> bool,
    ) -> Result<Vec<ReleaseItem>> {
        let Some(label) = label else {
            return Ok(Vec::new());
        };
        let listing = self.services.forge.labelled(self.mirror.repo, label);
        let mut issues = self.in_time(listing).await?;
        issues.retain(counts);
        let merged: Vec<u64> = issues
            .iter()
            .filter(|issue| issue.may_be_merged)
            .map(|issue| issue.number.0.unsigned_abs())
            .collect();
        let picks = if merged.is_empty() {
            HashMap::new()
        } else {
            self.as_picks(merged).await?
        };
        let item = |issue: Issue| {
            let pick = picks.get(&issue.number.0.unsigned_abs());
            let state = match pick.map(|pick| pick.status) {
                _ if issue.is_open => ItemState::Open,
                Some(PickStatus::Applied) => ItemState::Applies,
                Some(PickStatus::Conflict) => ItemState::Conflicts,
                _ => return None,
            };
            Some(ReleaseItem {
                number: issue.number.0.unsigned_abs(),
                title: text::clip(&issue.title, 300),
                url: issue.url,
                state,
                reverted_by: pick.and_then(|pick| pick.reverted_by.clone()),
            })
        };
        Ok(issues.into_iter().filter_map(item).collect())
    }

    /// How each of these pull requests would fare as a pick. The log answers for most, so a
    /// long list costs GitHub few requests. One merged elsewhere is left out.
    async fn as_picks(&self, numbers: Vec<u64>) -> Result<HashMap<u64, Pick>> {
        let (mirror, repo) = (self.mirror, self.mirror.repo);
        let from = &repo.default_branch;
        let typed = numbers.iter().map(|&number| {
            (
                number,
                Choice::Typed(PickSpec::PullRequest {
                    number,
                    repository: None,
                }),
            )
        });
        let mut found = standing(mirror, self.route, typed.collect()).await?;

        let mut told = Vec::new();
        let mut on_source = Vec::new();
        for number in numbers
            .into_iter()
            .filter(|number| !found.contains_key(number))
        {
            let pull = self
                .services
                .forge
                .pull(repo, PullNumber(number.cast_signed()));
            if let Some(pull) = self.in_time(pull).await? {
                if pull.merged && pull.base == *from {
                    on_source.push(number);
                }
                told.extend(
                    picks::as_choice(mirror, &pull)
                        .await?
                        .map(|choice| (number, choice)),
                );
            }
        }
        if !told.is_empty() {
            found.extend(standing(mirror, self.route, told).await?);
        }
        match on_source.iter().find(|number| !found.contains_key(number)) {
            Some(lost) => Err(Error::Upstream(format!(
                "#{lost} was merged into {from}, but its commits cannot be found there; check it, and take its label off"
            ))),
            None => Ok(found),
        }
    }
}

async fn standing(
    mirror: &Mirror<'_>,
    route: &Arc<Route>,
    choices: Vec<(u64, Choice)>,
) -> Result<HashMap<u64, Pick>> {
    let (numbers, choices): (Vec<u64>, Vec<Choice>) = choices.into_iter().unzip();
    let route = Arc::clone(route);
    let statuses = mirror
        .with(move |git| Picker::new(git, &route)?.standing(&choices))
        .await?;
    let known = |(number, status): (u64, Result<Pick, PickError>)| match status {
        Ok(status) => Some(Ok((number, status))),
        Err(PickError::Git(error)) => Some(Err(error.into())),
        Err(_) => None,
    };
    numbers
        .into_iter()
        .zip(statuses)
        .filter_map(known)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blocker_is_another_releases_only_if_its_labels_plainly_say_so() {
        for (labels, own, is_theirs) in [
            ("release:1.0", "release:1.1", true),
            ("Release:1.10 bug", "release:1.1", true),
            ("release:rocm-rel-6.1", "release:rocm-rel-6.2", true),
            ("release:1.0 release:1.1", "release:1.1", false),
            ("release:1.1.2", "release:1.1", false),
            ("release:1", "release:1.1", false),
            ("release:notes release:", "release:1.1", false),
            ("P0 sm_90", "1.1", false),
            ("backport", "backport", false),
            ("", "release:1.1", false),
        ] {
            let labels = labels.split(' ').map(String::from).collect_vec();
            assert_eq!(is_for_other_releases(&labels, own), is_theirs, "{labels:?}");
        }
    }
}
