//! A repository's release branches and tags.

use std::cmp::Reverse;

use futures::future::join_all;
use weft_protocol::{ListedBranch, ReleaseList, Sha};

use super::recent_board;
use crate::planning::version_of;
use crate::planning::{self, DefaultTip};
use crate::platform::error::{Error, Result};
use crate::repos::Repo;
use crate::services::Services;

/// How many of the newest branches are listed with their state, each of which takes a board.
const WITH_STATE: usize = 5;
const MAX_TAGS: usize = 20;

/// The known branches that the default branch's pipeline calls release branches, newest version first, or else what is
/// wrong with that pipeline.
async fn declared(services: &Services, repo: &Repo) -> Result<Result<Vec<String>, String>> {
    let known = sqlx::query!(
        r#"select name, commit as "commit: Sha" from branches where repo_id = $1"#,
        repo.id.0
    );
    let known = known.fetch_all(&services.db).await?;
    let Some(default) = known
        .iter()
        .find(|branch| branch.name == repo.default_branch)
    else {
        return Ok(Ok(Vec::new()));
    };
    let mirror = services.mirrors.open(repo).await?;
    mirror.ensure(&default.commit).await?;
    let file = planning::pipeline_for(&mirror, &default.name, &default.commit, DefaultTip::Fetched)
        .await?;
    let pipeline = match file.map(|file| file.parse()) {
        Some(Ok(pipeline)) => pipeline,
        Some(Err(problems)) => return Ok(Err(problems.to_string())),
        None => return Ok(Ok(Vec::new())),
    };
    let mut names: Vec<String> = known
        .into_iter()
        .map(|branch| branch.name)
        .filter(|branch| pipeline.is_release_branch(branch))
        .collect();
    names.sort_by_cached_key(|name| newest_first(name));
    Ok(Ok(names))
}

fn newest_first(name: &str) -> (Reverse<Vec<u64>>, String) {
    (Reverse(version_of(name)), name.to_owned())
}

pub(crate) async fn list(services: &Services, repo: &Repo) -> Result<ReleaseList> {
    let listed = async |(place, name): (usize, String)| ListedBranch {
        board: match place < WITH_STATE {
            true => Some(
                recent_board(services, repo, &name)
                    .await
                    .map_err(Error::into_message),
            ),
            false => None,
        },
        name,
    };
    let branches = match declared(services, repo).await? {
        Ok(names) => Ok(join_all(names.into_iter().enumerate().map(listed)).await),
        Err(problem) => Err(problem),
    };
    Ok(ReleaseList {
        default_branch: repo.default_branch.clone(),
        branches,
        tags: tags(services, repo).await?,
    })
}

/// The names of the newest tags.
pub(crate) async fn tag_names(services: &Services, repo: &Repo) -> Result<Vec<String>> {
    Ok(tags(services, repo)
        .await?
        .into_iter()
        .map(|(name, _)| name)
        .collect())
}

async fn tags(services: &Services, repo: &Repo) -> Result<Vec<(String, Option<bool>)>> {
    let tags = sqlx::query!(
        r#"select t.name, (r.board->>'ready')::boolean as ready
           from tags t left join tag_records r on (r.repo_id, r.tag, r.commit) = (t.repo_id, t.name, t.commit)
           where t.repo_id = $1"#,
        repo.id.0
    );
    let tags = tags.fetch_all(&services.db).await?.into_iter();
    let mut tags: Vec<_> = tags.map(|tag| (tag.name, tag.ready)).collect();
    tags.sort_by_cached_key(|(name, _)| newest_first(name));
    tags.truncate(MAX_TAGS);
    Ok(tags)
}
