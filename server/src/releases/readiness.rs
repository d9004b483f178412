//! Whether a board says "ready", and why.

use itertools::Itertools;
use weft_protocol::{
    FollowedUp, ItemState, PickVerdict, Readiness, Release, ReleaseCell, ReleaseItem, RunId,
};

use crate::mirrors::Mirror;
use crate::platform::error::Result;
use crate::platform::text;

/// Decides `ready` and its `reasons` from the rest of the board.
pub(super) async fn decide(mirror: &Mirror<'_>, mut board: Release) -> Result<Release> {
    let validated = validation_of_tip(mirror, &board).await?;
    let obstacles = obstacles(&board, validated);
    board.ready = obstacles.is_empty();
    board.reasons = if board.ready {
        assurances(&board, mirror.repo.is_on_forge())
    } else {
        obstacles
    };
    Ok(board)
}

/// The run of the latest validation of the tip's files, if that passed. It is no result of the tip, whose cells may differ
/// or read their commit.
async fn validation_of_tip(mirror: &Mirror<'_>, board: &Release) -> Result<Option<RunId>> {
    if board.validations.is_empty() {
        return Ok(None);
    }
    let commit = board.commit.clone();
    let tree = mirror.with(move |git| git.tree(&commit)).await?;
    let latest = board
        .validations
        .iter()
        .find(|it| it.run.is_some() && it.tree.as_ref() == Some(&tree));
    Ok(latest
        .filter(|it| it.verdict == PickVerdict::Passed)
        .and_then(|it| it.run))
}

fn ids(board: &Release, counts: impl Fn(&ReleaseCell) -> bool) -> Vec<&str> {
    let cells = board.cells.iter().filter(|cell| counts(cell));
    cells.map(|cell| cell.id.as_str()).collect()
}

fn cells(number: usize) -> String {
    text::count(number, "required cell")
}

fn place(board: &Release) -> &'static str {
    match board.tag {
        Some(_) => "the tag",
        None => "the tip",
    }
}

fn obstacles(board: &Release, validated: Option<RunId>) -> Vec<String> {
    let (name, place) = (&board.branch, place(board));
    let mut reasons = Vec::new();
    if board.cells.is_empty() {
        reasons.push(format!(
            "The pipeline requires no cell on {name}, so nothing shows that it works."
        ));
    }
    let failing = ids(board, |cell| cell.state == Readiness::Failing);
    if !failing.is_empty() {
        reasons.push(format!(
            "{} failed on {place}: {}.",
            cells(failing.len()),
            text::list(&failing, 3)
        ));
    }
    let unrun = ids(board, |cell| cell.state.lacks_result()).len();
    match board.running {
        _ if unrun == 0 => {}
        Some(run) => reasons.push(format!(
            "There is no result on {place} yet for {}; run {run} is under way.",
            cells(unrun)
        )),
        None => reasons.push(format!(
            "There is no result on {place} for {}; `weft run {name}` runs the matrix.",
            cells(unrun)
        )),
    }
    if let Some(run) = validated.filter(|_| unrun > 0) {
        reasons.push(format!(
            "Run {run} validated the same files as picks, but only results on the tip's own commit count."
        ));
    }
    let unknown = board.blockers_unknown.iter();
    reasons.extend(
        unknown.map(|why| format!("Weft cannot tell whether a blocker is outstanding: {why}.")),
    );
    reasons.extend(board.blockers.iter().map(blocks));
    let reverted = board.followed_up.iter().filter(|it| it.is_holding_up());
    reasons.extend(reverted.map(|pick| holds_up(board, pick)));
    reasons
}

fn blocks(item: &ReleaseItem) -> String {
    let state = match &item.reverted_by {
        _ if item.state == ItemState::Open => "is still open".to_owned(),
        Some(revert) => format!("was picked, but reverted here by {revert}"),
        None => "is merged, but not picked".to_owned(),
    };
    format!("The blocker #{} {state}.", item.number)
}

fn holds_up(board: &Release, pick: &FollowedUp) -> String {
    let reverts = pick.reverts().map(ToString::to_string).collect_vec();
    format!(
        "{} has {}, which was reverted by {}; take it back, or accept it.",
        board.branch,
        pick.pick,
        text::list(&reverts, 3)
    )
}

/// What a board that is ready rests on, and what it does not promise. Only a forge can tell of blockers.
fn assurances(board: &Release, is_on_forge: bool) -> Vec<String> {
    let blockers = match is_on_forge {
        true => ", and no blocker is outstanding",
        false => "",
    };
    let waived = ids(board, |cell| cell.state == Readiness::Waived);
    let mut reasons = vec![format!(
        "{} passed on {}{blockers}.",
        cells(board.cells.len() - waived.len()),
        place(board)
    )];
    let mut add = |opening: &str, names: &[&str]| {
        if !names.is_empty() {
            reasons.push(format!("{opening}: {}.", text::list(names, 3)));
        }
    };
    add("Waived, and so not tested", &waived);
    let archs = board.archs.iter();
    let failing = archs.filter(|arch| arch.state == Readiness::Failing);
    let failing = failing.map(|arch| arch.heading()).collect_vec();
    add(
        "Failing, but only in optional cells",
        &failing.iter().map(String::as_str).collect_vec(),
    );
    let accepted = board.followed_up.iter().filter(|it| it.accepted.is_some());
    let accepted = accepted.map(|it| it.pick.to_string()).collect_vec();
    add(
        "Reverted since, and accepted",
        &accepted.iter().map(String::as_str).collect_vec(),
    );
    reasons
}
