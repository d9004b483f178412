//! The pages of releases: their list, a board, the notes, and a branch's newest green commit.

mod board;
mod green;
mod list;
mod notes;
mod picks;

use maud::{Markup, html};
use weft_protocol::{CellStatus, Health, Readiness, Release, ReleaseCell, RepoName};

pub use board::{Rights, page, without_board};
pub use green::page as green;
pub use list::page as index;
pub use notes::page as notes;

use crate::links;
use crate::ui::{self, Icon, Look, Tone};

/// The most cells of one list.
const MOST_CELLS: usize = 100;

impl From<Readiness> for Look {
    fn from(state: Readiness) -> Self {
        match state {
            Readiness::Failing => Health::Failing.into(),
            Readiness::NeverRun => Self::new(Tone::Warn, Icon::Question, "Never run"),
            Readiness::Stale => Self::new(Tone::Warn, Icon::Clock, "Stale"),
            Readiness::Waived => CellStatus::Waived.into(),
            Readiness::Tested => Health::Tested.into(),
            Readiness::BuiltOnly => Health::Built.into(),
            Readiness::Unsupported => Self::new(Tone::Plain, Icon::Slash, "Unsupported"),
        }
    }
}

fn state_look(state: Readiness, is_running: bool) -> Look {
    match is_running {
        true => Health::Running.into(),
        false => state.into(),
    }
}

fn ready_look(is_ready: bool) -> Look {
    match is_ready {
        true => Look::new(Tone::Good, Icon::Check, "Ready"),
        false => Look::new(Tone::Bad, Icon::Cross, "Not ready"),
    }
}

fn board_look(release: &Release) -> Look {
    let has_failed = release
        .cells
        .iter()
        .any(|it| it.state == Readiness::Failing);
    let is_awaited =
        release.running.is_some() && release.cells.iter().any(|it| it.state.lacks_result());
    match is_awaited && !has_failed {
        true => Look::new(Tone::Busy, Icon::Spinner, "Not ready"),
        false => ready_look(release.ready),
    }
}

/// Cells with their states and reasons, each linked to its run.
fn cell_list(cells: &[&ReleaseCell]) -> Markup {
    html! {
        ul.items.dense.reasons {
            @for cell in cells.iter().take(MOST_CELLS) {
                li {
                    div { (ui::badge(state_look(cell.state, cell.running))) }
                    div {
                        p { a.mono href=[cell.run.map(|run| links::cell(run, &cell.id))] { (cell.id) } }
                        p.muted.sentence { (ui::prose(&cell.why)) }
                    }
                }
            }
        }
        @if cells.len() > MOST_CELLS { p.pad.muted { "And " (ui::count(cells.len() - MOST_CELLS, "more cell")) "." } }
    }
}

fn notes_link(repo: &RepoName, branch: Option<&str>) -> String {
    links::with_query(&format!("/repos/{repo}/notes"), [("branch", branch)])
}

fn green_link(repo: &RepoName, branch: Option<&str>) -> String {
    links::with_query(&format!("/repos/{repo}/green"), [("branch", branch)])
}

/// A tag's board, even if a branch has the same name.
fn tag_link(repo: &RepoName, tag: &str) -> String {
    links::release(repo, &format!("refs/tags/{tag}"))
}
