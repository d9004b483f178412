//! The labelled issues and pull requests that a branch still waits for.

use std::collections::HashMap;
use std::sync::Arc;

use weft_git::pick::{Choice, PickError, PickSpec, Picker, Route, Tip};
use weft_protocol::{ItemState, PickStatus, PullNumber, ReleaseItem};

use crate::forge::Issue;
use crate::mirrors::Mirror;
use crate::picks;
use crate::platform::error::{Error, Result};
use crate::platform::text;
use crate::repos::Repo;
use crate::services::Services;

#[derive(Default)]
pub(super) struct Items {
    pub unpicked: Vec<ReleaseItem>,
    pub blockers: Vec<ReleaseItem>,
    pub warnings: Vec<String>,
}

struct ItemReader<'a> {
    services: &'a Services,
    repo: &'a Repo,
    tip: &'a Tip,
}

/// Reads a release's blockers and unpicked pull requests. Without an answer about the blockers
/// there is no board, since it might call the branch ready.
pub(super) async fn read(
    services: &Services,
    repo: &Repo,
    tip: &Tip,
    label: Option<&str>,
    blocker: Option<&str>,
) -> Result<Items> {
    let mut items = Items::default();
    let lookup = ItemReader {
        services,
        repo,
        tip,
    };
    if !repo.is_on_forge() {
        if blocker.is_some() {
            items.warnings.push(format!(
                "{} is not on GitHub, so no blocker can be known",
                repo.name
            ));
        }
        return Ok(items);
    }
    if let Some(blocker) = blocker {
        items.blockers =
            lookup
                .outstanding(blocker, |_| true)
                .await
                .map_err(|error| match error {
                    why @ (Error::Upstream(_) | Error::Declined(_) | Error::RateLimited(_)) => {
                        Error::Upstream(format!(
                            "cannot tell whether a blocker is outstanding: {why}"
                        ))
                    }
                    other => other,
                })?;
    }
    if let Some(label) = label {
        match lookup.outstanding(label, |issue| issue.is_pull).await {
            Err(why @ (Error::Upstream(_) | Error::Declined(_) | Error::RateLimited(_))) => items
                .warnings
                .push(format!("cannot list what has the label {label}: {why}")),
            unpicked => items.unpicked = unpicked?,
        }
    }
    Ok(items)
}

impl ItemReader<'_> {
    /// What has the label and is open, or is merged and not on the branch.
    async fn outstanding(
        &self,
        label: &str,
        counts: fn(&Issue) -> bool,
    ) -> Result<Vec<ReleaseItem>> {
        let issues: Vec<Issue> = self
            .services
            .forge
            .labelled(self.repo, label)
            .await?
            .into_iter()
            .filter(counts)
            .collect();
        let merged: Vec<u64> = issues
            .iter()
            .filter(|issue| issue.may_be_merged)
            .map(|issue| issue.number.0.unsigned_abs())
            .collect();
        let statuses = if merged.is_empty() {
            HashMap::new()
        } else {
            self.statuses(merged).await?
        };
        let item = |issue: Issue| {
            let state = match statuses.get(&issue.number.0.unsigned_abs()) {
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
            })
        };
        Ok(issues.into_iter().filter_map(item).collect())
    }

    /// Whether each of these pull requests applies to the branch. The log answers for most, so a
    /// long list costs GitHub few requests. One merged elsewhere has no status.
    async fn statuses(&self, numbers: Vec<u64>) -> Result<HashMap<u64, PickStatus>> {
        let mirror = self.services.mirrors.open(self.repo).await?;
        let from = &self.repo.default_branch;
        let route = Arc::new(
            picks::route(self.services, &mirror, self.repo, from, self.tip.clone()).await?,
        );
        let typed = numbers.iter().map(|&number| {
            (
                number,
                Choice::Typed(PickSpec::PullRequest {
                    number,
                    repository: None,
                }),
            )
        });
        let mut statuses = standing(&mirror, &route, typed.collect()).await?;

        let mut told = Vec::new();
        let mut on_source = Vec::new();
        for number in numbers
            .into_iter()
            .filter(|number| !statuses.contains_key(number))
        {
            if let Some(pull) = self
                .services
                .forge
                .pull(self.repo, PullNumber(number.cast_signed()))
                .await?
            {
                if pull.merged && pull.base == *from {
                    on_source.push(number);
                }
                told.extend(
                    picks::as_choice(&mirror, &pull)
                        .await?
                        .map(|choice| (number, choice)),
                );
            }
        }
        if !told.is_empty() {
            statuses.extend(standing(&mirror, &route, told).await?);
        }
        match on_source
            .iter()
            .find(|number| !statuses.contains_key(number))
        {
            Some(lost) => Err(Error::Upstream(format!(
                "#{lost} was merged into {from}, but its commits cannot be found there; check it, and take its label off"
            ))),
            None => Ok(statuses),
        }
    }
}

async fn standing(
    mirror: &Mirror<'_>,
    route: &Arc<Route>,
    choices: Vec<(u64, Choice)>,
) -> Result<HashMap<u64, PickStatus>> {
    let (numbers, choices): (Vec<u64>, Vec<Choice>) = choices.into_iter().unzip();
    let route = Arc::clone(route);
    let statuses = mirror
        .with(move |git| Picker::new(git, &route)?.standing(&choices))
        .await?;
    let known = |(number, status): (u64, Result<PickStatus, PickError>)| match status {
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
