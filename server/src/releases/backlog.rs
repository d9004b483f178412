//! What a release still waits for, besides results. Finding it out takes a fetch and requests to GitHub.

use std::sync::Arc;
use std::time::Duration;

use weft_git::pick::{PickError, Picker};
use weft_pipelines::Pipeline;
use weft_protocol::{FollowedUp, Release};

use super::items::{ItemReader, Items};
use super::subject::Subject;
use crate::mirrors::Mirror;
use crate::picks;
use crate::planning::valid_pipeline;
use crate::platform::error::Result;
use crate::services::Services;

pub(super) struct Backlog {
    pub label: Option<String>,
    pub items: Items,
    /// Without their acceptances.
    pub followed_up: Vec<FollowedUp>,
}

impl From<Release> for Backlog {
    fn from(board: Release) -> Self {
        Self {
            label: board.label,
            items: Items {
                unpicked: board.unpicked,
                reverted_here: board.reverted_here,
                blockers: board.blockers,
                blockers_unknown: board.blockers_unknown,
                warnings: board.warnings,
            },
            followed_up: board.followed_up,
        }
    }
}

/// `pipeline` is the subject's own. GitHub has `patience` for each answer.
pub(super) async fn read(
    services: &Services,
    mirror: &Mirror<'_>,
    subject: &Subject,
    pipeline: &Pipeline,
    patience: Duration,
) -> Result<Backlog> {
    let repo = mirror.repo;
    let default = &repo.default_branch;
    let route = Arc::new(picks::route(services, mirror, repo, default, subject.tip()).await?);

    let branch = subject.branch().unwrap_or(default);
    let is_undeclared = branch != default && !pipeline.is_release_branch(branch);
    // A branch that was cut before `releases.branches` named it goes by what the default branch says of it.
    let adopting = match is_undeclared {
        true => valid_pipeline(mirror, default, &route.from.commit).await?,
        false => None,
    };
    let adopting = adopting.filter(|it| it.is_release_branch(branch));
    let settings = adopting.as_ref().unwrap_or(pipeline);
    let label = settings.release_label(branch);
    let blocker = pipeline.blocker_label().or(settings.blocker_label());

    let reader = ItemReader {
        services,
        mirror,
        route: &route,
        patience,
    };
    let mut items = reader.read(label.as_deref(), blocker).await?;
    if is_undeclared && subject.tag.is_none() {
        let warning = undeclared(branch, default, pipeline, adopting.is_some());
        items.warnings.insert(0, warning);
    }
    let carried = mirror
        .with(move |git| Ok::<_, PickError>(Picker::new(git, &route)?.followed_up()))
        .await?;
    let followed_up = carried.into_iter().map(|pick| FollowedUp {
        pick: pick.source,
        follow_ups: pick.follow_ups,
        accepted: None,
    });
    Ok(Backlog {
        label,
        items,
        followed_up: followed_up.collect(),
    })
}

/// Says what a branch goes without, since its own pipeline does not call it a release branch.
fn undeclared(branch: &str, default: &str, pipeline: &Pipeline, is_adopted: bool) -> String {
    if is_adopted {
        return format!(
            "only the pipeline of {default} calls {branch} a release branch, so pull requests into it are not compared \
             with it, and its logs expire; add it to `releases.branches` on {branch} too"
        );
    }
    let lacks = match pipeline.runs_on_push(branch, default) {
        true => "no label asks for picks onto it",
        false => "pushes to it start no run, and no label asks for picks onto it",
    };
    format!(
        "{branch} is not a release branch, so {lacks}; add it to `releases.branches` in its pipeline"
    )
}
