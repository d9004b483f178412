//! A release's notes: how it differs from an earlier release.

mod markdown;
mod support_changes;

use std::collections::HashSet;

use weft_git::pick::{PickError, Picker};
use weft_protocol::{ArchSupport, NotesQuery, ReleaseCell, ReleaseNotes, ReleaseRule, Sha};

use super::board::PATIENCE;
use super::matrix::{self, Freshness};
use super::sizes::{self, Sizes};
use super::subject::{self, Named, Subject};
use super::tags;
use crate::mirrors::Mirror;
use crate::platform::error::{Error, Result};
use crate::platform::text;
use crate::repos::Repo;
use crate::services::Services;
use crate::{analysis, picks};

/// What is known of one of the two releases.
struct Tested {
    archs: Vec<ArchSupport>,
    cells: Vec<ReleaseCell>,
    rules: Vec<ReleaseRule>,
    sizes: Sizes,
}

pub(crate) async fn notes(
    services: &Services,
    repo: &Repo,
    query: &NotesQuery,
) -> Result<ReleaseNotes> {
    let mirror = services.mirrors.open(repo).await?;
    let (new, after) = read(services, &mirror, &query.branch).await?;
    let (old, before) = read(services, &mirror, &query.since).await?;
    let after = after.map_err(Error::BadRequest)?;
    let mut warnings = Vec::from_iter(lacks_results(&new, &after));
    let ((gained, lost), sizes) = match &before {
        Ok(before) => {
            warnings.extend(lacks_results(&old, before));
            (
                support_changes::between(&before.archs, &after.archs),
                sizes::changes(&before.sizes, &after.sizes),
            )
        }
        Err(_) => {
            warnings.push(format!(
                "{} has no valid pipeline, so neither support nor sizes can be compared",
                old.name
            ));
            Default::default()
        }
    };

    let from = &repo.default_branch;
    let new_route = picks::route(services, &mirror, repo, from, new.tip()).await?;
    let mut old_route = picks::route(services, &mirror, repo, from, old.tip()).await?;
    old_route.from = new_route.from.clone();
    let on_branch =
        branch_commits(&mirror, &new.commit, [&old.commit, &new_route.from.commit]).await?;
    let changes = mirror.with(move |git| -> Result<_, PickError> {
        let (old, new) = (&old_route.onto.commit, &new_route.onto.commit);
        if old != new && git.is_ancestor(new, old)? {
            return Ok(None);
        }
        let earlier = Picker::new(git, &old_route)?;
        Picker::new(git, &new_route)?
            .changes_since(&earlier)
            .map(Some)
    });
    let changes = changes.await?.ok_or_else(|| {
        Error::BadRequest(format!(
            "{} comes after {}; name the earlier release with --since",
            old.name, new.name
        ))
    })?;

    let listed = changes.own.iter().chain(&changes.inherited);
    let added = Vec::from_iter(listed.map(|it| it.commit.clone()).chain(on_branch));
    let benchmarks =
        analysis::benchmarks_between(services, repo.id, (&old.commit, &new.commit), &added).await?;

    let mut notes = ReleaseNotes {
        branch: new.name,
        commit: new.commit,
        since: old.name,
        since_commit: old.commit,
        picks: changes.picks,
        lost_picks: changes.lost,
        own_commits: changes.own,
        inherited_commits: changes.inherited,
        gained,
        lost,
        rules: after.rules,
        sizes,
        benchmarks,
        warnings,
        markdown: String::new(),
    };
    let earlier_rules = before.as_ref().ok().map(|before| &before.rules[..]);
    notes.markdown = markdown::write(&notes, from, &after.archs, earlier_rules);
    Ok(notes)
}

/// The commits of the branch of `tip` that `others` lack. They include those that brought picks, which the notes name by
/// their sources.
async fn branch_commits(mirror: &Mirror<'_>, tip: &Sha, others: [&Sha; 2]) -> Result<HashSet<Sha>> {
    const MOST: usize = 20_000;
    let (tip, others) = (tip.clone(), others.map(Sha::clone));
    let read = mirror.with(move |git| -> weft_git::Result<_> {
        let mut commits = HashSet::from_iter(git.first_parents(&tip, MOST)?);
        for other in &others {
            for commit in git.first_parents(other, 2 * MOST)? {
                commits.remove(&commit);
            }
        }
        Ok(commits)
    });
    read.await
}

/// Fetches a release, and gives what was tested of it, or else what is wrong with its pipeline.
async fn read(
    services: &Services,
    mirror: &Mirror<'_>,
    name: &str,
) -> Result<(Subject, Result<Tested, String>)> {
    let subject = match subject::fetch(mirror, name).await? {
        Named::Branch(subject) => subject,
        Named::Tag(tag) => {
            // Making its board puts it on record, if it is complete.
            match tags::board(services, mirror, tag.clone(), PATIENCE).await {
                Ok(_) | Err(Error::BadRequest(_)) => {}
                Err(error) => return Err(error),
            }
            match tags::record(services, mirror.repo.id, &tag.name, &tag.commit).await? {
                Some(tags::Record { board, sizes }) => {
                    let subject = Subject::of_board(&board);
                    let tested = Tested {
                        archs: board.archs,
                        cells: board.cells,
                        rules: board.rules,
                        sizes,
                    };
                    return Ok((subject, Ok(tested)));
                }
                None => Subject::of_tag(mirror, tag).await?,
            }
        }
    };
    let matrix = match matrix::read(mirror, &subject, Freshness::Fetch).await {
        Err(Error::BadRequest(why)) => return Ok((subject, Err(why))),
        matrix => matrix?,
    };
    let tested = Tested {
        sizes: sizes::of(services, &matrix.required).await?,
        archs: matrix.archs,
        cells: matrix.required,
        rules: matrix.rules,
    };
    Ok((subject, Ok(tested)))
}

fn lacks_results(subject: &Subject, tested: &Tested) -> Option<String> {
    let cells = tested.cells.iter();
    let unrun = cells.filter(|cell| cell.state.lacks_result()).count();
    (unrun > 0).then(|| {
        format!(
            "{name} has no result for {}, so the comparison is incomplete; `weft run {name}` runs the matrix",
            text::count(unrun, "required cell"),
            name = subject.name
        )
    })
}
