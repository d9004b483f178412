//! The grid of a large run: a square for each cell, under headings that stay in sight.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use maud::{Markup, html};
use weft_model::rollup::Rollup;
use weft_pipelines::{CellResult, Version};
use weft_protocol::RunId;

use super::{Entry, Grid, Rows, arch_heading, in_order, notes};
use crate::ui::{self, Look};
use crate::{Context, links};

/// With more rows than these, the toolkits of an architecture share one.
const MAX_ROWS: usize = 56;
/// Headings with more characters than these in all are turned on their side.
const MAX_UPRIGHT_CHARS: usize = 100;
/// More jobs than these are wider than a desktop's page, and scroll sideways.
const MAX_FITTING_JOBS: usize = 24;
/// Up to this many squares in one place stretch to fill it.
const MAX_STRETCHED: usize = 8;

pub(super) fn table(
    cx: &Context,
    run: RunId,
    grid: &Grid,
    verdicts: &HashMap<String, Rollup>,
) -> Markup {
    let archs = || grid.groups.values().flat_map(HashMap::values);
    let by_toolkit = archs().map(Rows::len).sum::<usize>() <= MAX_ROWS;
    let heading_chars: usize = grid.jobs.iter().map(|job| job.len() + 2).sum();
    let entries = archs()
        .flat_map(Rows::values)
        .flat_map(HashMap::values)
        .flatten();
    html! {
        (legend(run, entries.copied()))
        div.scroll.tall.fits[grid.jobs.len() <= MAX_FITTING_JOBS] tabindex="0" {
            table.compact.turned[heading_chars > MAX_UPRIGHT_CHARS] {
                thead { tr {
                    th.arch scope="col" { "Architecture" }
                    th.toolkit scope="col" { "Toolkit" }
                    @for job in &grid.jobs { th.job scope="col" title=(job) { span { (job) } } }
                } }
                @for (group, archs) in &grid.groups {
                    tbody {
                        tr.vendor { th scope="rowgroup" colspan=(grid.jobs.len() + 2) { span { (group.title()) } } }
                        @for (arch, rows) in in_order(group.vendor(), archs) {
                            @let toolkits = rows.keys().copied().collect_vec();
                            @let lines = toolkits.chunks(if by_toolkit { 1 } else { toolkits.len() }).collect_vec();
                            @for (place, toolkits) in lines.iter().enumerate() {
                                tr.first[place == 0] {
                                    @if place == 0 {
                                        @let verdict = group.verdict(arch, verdicts);
                                        th.arch scope="row" rowspan=(lines.len()) { div { (arch_heading(arch, verdict)) } }
                                    }
                                    th.toolkit scope="row" { (toolkit_heading(toolkits)) }
                                    @for job in &grid.jobs {
                                        @let entries = toolkits.iter().filter_map(|toolkit| rows[toolkit].get(job)).flatten();
                                        td { (squares(cx, run, &entries.copied().collect_vec())) }
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// "12.8", or "11.8 to 13.0".
fn toolkit_heading(toolkits: &[Option<&Version>]) -> String {
    match toolkits.iter().flatten().collect_vec()[..] {
        [] => "Any".to_owned(),
        [only] => only.to_string(),
        [first, .., last] => format!("{first} to {last}"),
    }
}

fn squares(cx: &Context, run: RunId, entries: &[Entry]) -> Markup {
    html! {
        @if !entries.is_empty() {
            div.squares.stretched[entries.len() <= MAX_STRETCHED] {
                @for entry in entries {
                    @let (id, (look, why), planned) = (entry.place().id, entry.look_and_why(), entry.planned());
                    @let notes = planned.map(|cell| notes(cx, cell)).unwrap_or_default();
                    a.square.(look.tone.class()).absent[planned.is_none()].declared[planned.is_some_and(|cell| cell.declared_gpu)]
                        href=(links::cell(run, id))
                        title={ (id) ": " (look.word) " (" (why) ")" @for note in &notes { " · " (note) } } { (look.icon) }
                }
            }
        }
    }
}

/// What the squares mean, and how many there are of each. Each kind links to a filter for its status.
fn legend<'a>(run: RunId, entries: impl Iterator<Item = Entry<'a>> + Clone) -> Markup {
    let mut kinds: BTreeMap<_, (Look, usize)> = BTreeMap::new();
    for entry in entries.clone() {
        let (look, status) = (
            entry.look_and_why().0,
            entry.planned().map(|cell| cell.status),
        );
        kinds
            .entry((status.is_none(), status, look.word))
            .or_insert((look, 0))
            .1 += 1;
    }
    let planned = entries.filter_map(Entry::planned);
    let declared = planned.clone().filter(|cell| cell.declared_gpu).count();
    let unproved = planned.filter(|cell| cell.proved == Some(false)).count();
    html! {
        ul.legend.pad aria-label="Legend" {
            @for ((is_skipped, status, _), (look, count)) in &kinds {
                @let status = status.map_or(CellResult::SKIPPED, |status| status.as_str());
                li {
                    span.square.(look.tone.class()).absent[*is_skipped] { (look.icon) }
                    a href=(links::run_cells(run, &format!("status={status}"))) {
                        (ui::number(*count as u64)) " " (look.word.to_lowercase())
                    }
                }
            }
            @if unproved > 0 { li { (ui::count(unproved, "unproved build")) } }
            @if declared > 0 { li { "* " (ui::number(declared as u64)) " on a declared GPU" } }
        }
    }
}
