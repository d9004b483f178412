//! The log viewer. It shows a window of lines, so that a log of any size costs the browser the same.

mod ansi;
mod steps;

use std::collections::BTreeSet;

use itertools::Itertools;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use weft_protocol::AttemptId;

use crate::ui::{self, Icon};
use crate::{Context, links};
use ansi::Painter;
pub use steps::Step;

/// The most characters in a search.
pub const MAX_SEARCH: usize = 200;
const AGAIN: &str = "&again=1";

/// Which lines to show. With none of these, the last ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Query {
    /// Those around this one, which is marked.
    pub line: Option<u64>,
    /// The same, with no mark, and its step stays folded.
    pub near: Option<u64>,
    /// From this one on.
    pub from: Option<u64>,
    /// Those just before this one.
    pub before: Option<u64>,
    /// The last ones, even where a page would open at the first error.
    pub end: Option<bool>,
    /// Only those that hold this text, in any letter case.
    pub q: Option<String>,
    /// The numbers of the steps that are not to be folded, with commas between.
    pub open: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// From 1.
    pub number: u64,
    pub bytes: Vec<u8>,
    /// Bytes of a very long line that are not in `bytes`.
    pub omitted: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Window {
    /// Of a folded step, only the first is here.
    pub lines: Vec<Line>,
    /// More lines, or more matches, follow these.
    pub more: bool,
    /// The attempt is still writing.
    pub growing: bool,
    /// All of the log's, in order.
    pub steps: Vec<Step>,
    /// The numbers of those that could be folded and are not.
    pub open: BTreeSet<u32>,
}

/// What a page has of a log.
pub enum Log {
    Read(Window),
    /// Left for the browser to fetch.
    Deferred,
    /// It cannot be read, for this reason.
    Unavailable(String),
}

impl Query {
    pub fn search(&self) -> Option<&str> {
        self.q.as_deref().filter(|text| !text.is_empty())
    }

    pub fn open_steps(&self) -> BTreeSet<u32> {
        let words = self.open.iter().flat_map(|list| list.split(','));
        words.filter_map(|word| word.parse().ok()).collect()
    }

    /// A link from a cell's page to itself.
    fn link(&self, attempt: AttemptId) -> String {
        format!("{}&attempt={attempt}#log", links::with_query("", self))
    }
}

/// The value of [`Query::open`].
fn list_of(steps: &BTreeSet<u32>) -> Option<String> {
    (!steps.is_empty()).then(|| steps.iter().join(","))
}

pub(crate) fn viewer(cx: &Context, attempt: AttemptId, query: &Query, log: &Log) -> Markup {
    // A browser loads nothing for the address that it is at, so every other request has this word in its address.
    let again = !cx.address.contains(AGAIN);
    let link = |query: &Query| {
        let again = if again { AGAIN } else { "" };
        format!(
            "{}&attempt={attempt}{again}#log",
            links::with_query("", query)
        )
    };
    let top = Query {
        from: Some(1),
        ..Query::default()
    };
    let end = Query {
        end: Some(true),
        ..Query::default()
    };
    html! {
        weft-log id={ "log-" (attempt) } data-keep data-attempt=(attempt) {
            div.log-bar {
                h2 { "Log" }
                form.filters action="#log" role="search" {
                    input type="hidden" name="attempt" value=(attempt);
                    input type="search" name="q" value=[query.search()] placeholder="Search the whole log" size="26"
                        aria-label="Search the whole log" maxlength=(MAX_SEARCH) spellcheck="false" data-search;
                    @if again { input type="hidden" name="again" value="1"; }
                    button.button { "Search" }
                }
                div.row {
                    a #log-top .button.quiet href=(link(&top)) { "Top" }
                    a #log-end .button.quiet href=(link(&end)) { "End" }
                    a.button.quiet href={ "/attempts/" (attempt) "/log" } { "Raw" }
                }
            }
            div.log-pane tabindex="0" role="region" aria-label="Log" {
                @match log {
                    Log::Read(window) => (lines(attempt, query, window)),
                    Log::Deferred => {
                        @let asked = if *query == Query::default() { &end } else { query };
                        div.lines { a.more data-more="all" href=(asked.link(attempt)) { "Show the log" } }
                    }
                    Log::Unavailable(why) => p.log-note.sentence { (ui::prose(why)) },
                }
            }
        }
    }
}

/// The inside of the viewer's pane, which its script also fetches to scroll on and to follow.
pub fn fragment(attempt: AttemptId, query: &Query, window: &Window) -> String {
    lines(attempt, query, window).into_string()
}

fn lines(attempt: AttemptId, query: &Query, window: &Window) -> Markup {
    let search = query.search();
    let first = window.lines.first().map_or(1, |line| line.number);
    let last = window.lines.last().map_or(0, |line| match search {
        Some(_) => line.number,
        None => window.end_of_row(line.number),
    });
    let open = list_of(&window.open);
    let earlier = Query {
        before: Some(first),
        open: open.clone(),
        ..Query::default()
    };
    let later = Query {
        from: Some(last + 1),
        q: query.q.clone(),
        open: open.clone(),
        ..Query::default()
    };
    let mut painter = Painter::default();
    html! {
        div.lines data-growing[window.growing && search.is_none()] data-matches[search.is_some()]
            data-open=[open] data-running=[window.running_step().map(|step| step.number)]
            data-ended=[Some(window.steps_ended()).filter(|count| *count > 0)] {
            @if let Some(search) = search {
                p.log-note {
                    (ui::count(window.lines.len(), "line")) " with “" (search) "”" @if window.more { ", and more below" } ". "
                    @if !window.lines.is_empty() { "A line's number opens it in its place." }
                }
            } @else if first > 1 {
                a.more data-more="earlier" href=(earlier.link(attempt)) { "Earlier lines" }
            } @else if window.lines.is_empty() {
                p.log-note { @if window.growing { (Icon::Spinner) " No output yet." } @else { "It wrote no output." } }
            }
            @for line in &window.lines {
                @let number = line.number;
                div.line.marked[query.line == Some(number)] id={ "L" (number) } {
                    a href={ "?attempt=" (attempt) "&line=" (number) "#L" (number) } tabindex=[search.is_none().then_some("-1")] { (number) }
                    span {
                        @match window.step_at(number).filter(|_| search.is_none()) {
                            Some(step) => (steps::heading(attempt, window, step)),
                            None => (painter.line(&line.bytes, search)),
                        }
                        @if line.omitted > 0 { em.omitted { " … " (ui::size(line.omitted)) " more in the raw log" } }
                    }
                }
            }
            @if window.more {
                a.more data-more="later" href=(later.link(attempt)) {
                    @if search.is_some() { "More matches" } @else { "Later lines" }
                }
            }
        }
    }
}
