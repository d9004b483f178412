//! The grid of jobs by architecture, grouped by vendor, with toolkits.

mod compact;

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use maud::{Markup, html};
use weft_model::rollup::{CellOutcome, Rollup};
use weft_pipelines::{CellId, Os, Skipped, Vendor, Version, catalog};
use weft_protocol::{Health, Run, RunCell, RunId, RunStatus, SkipsOf};

use super::{Shown, skip_look};
use crate::ui::{self, Look};
use crate::{Context, links};

/// More cells than these in one place are drawn small, so that a grid of a thousand can be taken in.
const MAX_CHIPS: usize = 2;
const MAX_UNTARGETED_CHIPS: usize = 24;
/// With more cells than these in its table, the whole grid is drawn small.
const MAX_IN_FULL: usize = 60;

#[derive(Clone, Copy)]
enum Entry<'a> {
    Planned(&'a RunCell),
    Skipped(&'a Skipped),
}

/// Whose architectures a [`Block`] has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group<'a> {
    Vendor(Vendor),
    Backend(&'a str),
}

impl<'a> Group<'a> {
    fn of(vendor: Option<Vendor>, backend: &'a Option<String>, archs: &[String]) -> Option<Self> {
        let group = vendor
            .map(Self::Vendor)
            .or(backend.as_deref().map(Self::Backend));
        group.filter(|_| !archs.is_empty())
    }

    fn vendor(self) -> Option<Vendor> {
        match self {
            Self::Vendor(vendor) => Some(vendor),
            Self::Backend(_) => None,
        }
    }

    fn title(self) -> &'a str {
        match self {
            Self::Vendor(vendor) => vendor.title(),
            Self::Backend(name) => name,
        }
    }
}

/// The rows of one vendor or back end on one system.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Block<'a> {
    group: Group<'a>,
    os: Os,
}

impl Block<'_> {
    fn vendor(&self) -> Option<Vendor> {
        self.group.vendor()
    }

    /// "NVIDIA", or "NVIDIA on Windows".
    fn title(&self) -> String {
        match self.os.is_linux() {
            true => self.group.title().to_owned(),
            false => format!("{} on {}", self.group.title(), self.os.title()),
        }
    }

    fn verdict(&self, arch: Option<&str>, verdicts: &HashMap<String, Rollup>) -> Option<Rollup> {
        verdicts.get(&self.os.heading(arch?)).copied()
    }
}

struct Place<'a> {
    id: &'a CellId,
    job: &'a str,
    /// `None` for a cell that is for no architecture.
    group: Option<Group<'a>>,
    arch: Option<&'a str>,
    toolkit: Option<&'a Version>,
    os: Os,
}

impl<'a> Entry<'a> {
    fn place(self) -> Place<'a> {
        let (id, job, group, arch, toolkit) = match self {
            Self::Planned(RunCell { cell, .. }) => {
                let group = Group::of(cell.vendor, &cell.backend, &cell.archs);
                (&cell.id, &cell.job, group, &cell.arch, &cell.toolkit)
            }
            Self::Skipped(cell) => {
                // The skipped cells that an earlier release stored have only `arch`.
                let archs = if cell.archs.is_empty() {
                    cell.arch.as_slice()
                } else {
                    &cell.archs
                };
                let group = Group::of(cell.vendor, &cell.backend, archs);
                (&cell.id, &cell.job, group, &cell.arch, &cell.toolkit)
            }
        };
        Place {
            id,
            job,
            group,
            arch: arch.as_deref(),
            toolkit: toolkit.as_ref(),
            os: match self {
                Self::Planned(cell) => cell.cell.os(),
                Self::Skipped(cell) => cell.os.clone(),
            },
        }
    }

    fn look_and_why(self) -> (Look, &'a str) {
        match self {
            Self::Planned(cell) => (cell.into(), &cell.cell.why),
            Self::Skipped(cell) => (skip_look(cell.kind), &cell.why),
        }
    }

    fn planned(self) -> Option<&'a RunCell> {
        match self {
            Self::Planned(cell) => Some(cell),
            Self::Skipped(_) => None,
        }
    }
}

/// The entries of one architecture, by toolkit and then by job.
type Rows<'a> = BTreeMap<Option<&'a Version>, HashMap<&'a str, Vec<Entry<'a>>>>;

#[derive(Default)]
struct Grid<'a> {
    jobs: Vec<&'a str>,
    /// No architecture stands for the cells that build all of a vendor's.
    groups: BTreeMap<Block<'a>, HashMap<Option<&'a str>, Rows<'a>>>,
    untargeted: Vec<Entry<'a>>,
}

impl<'a> Grid<'a> {
    fn new(shown: &Shown<'a>) -> Self {
        let mut grid = Self::default();
        let planned = shown.cells.iter().copied().map(Entry::Planned);
        for entry in planned.chain(shown.skipped.iter().copied().map(Entry::Skipped)) {
            let Place {
                job,
                group,
                arch,
                toolkit,
                os,
                ..
            } = entry.place();
            let Some(group) = group else {
                grid.untargeted.push(entry);
                continue;
            };
            if !grid.jobs.contains(&job) {
                grid.jobs.push(job);
            }
            let rows = grid
                .groups
                .entry(Block { group, os })
                .or_default()
                .entry(arch)
                .or_default();
            rows.entry(toolkit)
                .or_default()
                .entry(job)
                .or_default()
                .push(entry);
        }
        grid
    }
}

pub(super) fn grid(cx: &Context, run: &Run, shown: &Shown) -> Markup {
    let grid = Grid::new(shown);
    // Of the whole run, so that a filter cannot make an architecture look better than it is.
    let verdicts = rollups(if run.head.status == RunStatus::AwaitingApproval {
        &[]
    } else {
        &run.cells
    });
    html! {
        @if shown.cells.len() + shown.skipped.len() - grid.untargeted.len() > MAX_IN_FULL {
            (compact::table(cx, run.head.id, &grid, &verdicts))
        } @else if !grid.groups.is_empty() {
            div.scroll tabindex="0" {
                table.grid {
                    thead { tr {
                        th scope="col" { "Architecture" }
                        th.toolkit scope="col" { "Toolkit" }
                        @for job in &grid.jobs { th.job scope="col" { (job) } }
                    } }
                    @for (group, archs) in &grid.groups {
                        tbody {
                            tr.vendor { th scope="rowgroup" colspan=(grid.jobs.len() + 2) { span { (group.title()) } } }
                            @for (arch, rows) in in_order(group.vendor(), archs) {
                                @let verdict = group.verdict(arch, &verdicts);
                                (arch_rows(cx, run.head.id, &grid.jobs, arch_heading(arch, verdict), group.vendor(), rows))
                            }
                        }
                    }
                }
            }
        }
        @if !grid.untargeted.is_empty() {
            div.untargeted {
                h3 { "No architecture" }
                @if grid.untargeted.len() > MAX_UNTARGETED_CHIPS { (crowd(run.head.id, &grid.untargeted)) }
                @else { div.chips { @for entry in &grid.untargeted { (chip(cx, run.head.id, *entry)) } } }
            }
        }
    }
}

fn rollups(cells: &[RunCell]) -> HashMap<String, Rollup> {
    let mut by_arch: HashMap<String, Vec<CellOutcome>> = HashMap::new();
    for cell in cells.iter().filter(|cell| cell.cell.probe_of.is_none()) {
        for arch in cell.cell.headings() {
            by_arch.entry(arch).or_default().push(cell.outcome());
        }
    }
    by_arch
        .into_iter()
        .filter_map(|(arch, cells)| Some((arch, Rollup::of(&cells)?)))
        .collect()
}

fn in_order<'a, T>(
    vendor: Option<Vendor>,
    archs: &'a HashMap<Option<&'a str>, T>,
) -> Vec<(Option<&'a str>, &'a T)> {
    let mut archs: Vec<_> = archs.iter().map(|(arch, rows)| (*arch, rows)).collect();
    archs.sort_by_cached_key(|(arch, _)| arch.map(|arch| catalog::arch_order(vendor, Some(arch))));
    archs
}

fn arch_heading(arch: Option<&str>, verdict: Option<Rollup>) -> Markup {
    let Some(arch) = arch else {
        return html! { "All architectures" };
    };
    let look = verdict.map_or(Look::NOT_RUN, |rollup| Look::from(rollup.health));
    html! {
        (ui::arch_name(arch))
        span.arch-verdict.(look.tone.class()) { (look.icon) (look.word) }
        @if verdict.is_some_and(|rollup| rollup.has_optional_failure && rollup.health != Health::Failing) {
            span.arch-verdict { "An optional cell did not pass" }
        }
    }
}

fn arch_rows(
    cx: &Context,
    run: RunId,
    jobs: &[&str],
    heading: Markup,
    vendor: Option<Vendor>,
    rows: &Rows,
) -> Markup {
    html! {
        @for (place, (toolkit, by_job)) in rows.iter().enumerate() {
            tr.first[place == 0] {
                @if place == 0 { th.arch scope="row" rowspan=(rows.len()) { (heading) } }
                th.toolkit scope="row" { @if let Some((vendor, version)) = vendor.zip(*toolkit) { (ui::toolkit(vendor, version)) } @else { "Any" } }
                @for job in jobs {
                    td data-label=(job) {
                        @match by_job.get(job) {
                            Some(entries) if entries.len() > MAX_CHIPS => (crowd(run, entries)),
                            Some(entries) => div.chips { @for entry in entries { (chip(cx, run, *entry)) } },
                            None => {}
                        }
                    }
                }
            }
        }
    }
}

/// What tells a cell from the others in its square: its axes and shard, or all of its id if it has no target.
fn variant(place: &Place) -> String {
    match place.group {
        Some(_) => place.id.key().after_target(),
        None => place.os.heading(place.id.as_str()),
    }
}

/// A square for each cell, and their count in words.
fn crowd(run: RunId, entries: &[Entry]) -> Markup {
    let mut counts = BTreeMap::new();
    for entry in entries {
        *counts.entry(entry.look_and_why().0.word).or_insert(0) += 1;
    }
    html! {
        div.crowd {
            @for entry in entries {
                @let (id, (look, why)) = (entry.place().id, entry.look_and_why());
                (ui::square(look, &links::cell(run, id), &format!("{id}: {} ({why})", look.word)))
            }
            small {
                (counts.iter().map(|(word, count)| format!("{count} {}", word.to_lowercase())).join(", "))
                @for proof in entries.iter().filter_map(|entry| entry.planned()?.proof()).unique() { " · " (proof) }
                @if entries.iter().filter_map(|entry| entry.planned()).any(|cell| cell.declared_gpu) { " · declared GPU" }
            }
        }
    }
}

fn chip(cx: &Context, run: RunId, entry: Entry) -> Markup {
    let (place, (look, why), planned) = (entry.place(), entry.look_and_why(), entry.planned());
    let variant = variant(&place);
    html! {
        a.chip.(look.tone.class()).skipped[planned.is_none()] href=(links::cell(run, place.id))
            title={ (place.id) ": " (why) } {
            (look.icon) b { (look.word) }
            @if !variant.is_empty() { span.variant { (variant) } }
            @if let Some(cell) = planned { small { (notes(cx, cell).join(" · ")) } }
        }
    }
}

fn notes(cx: &Context, cell: &RunCell) -> Vec<String> {
    let ran = cell
        .attempts
        .last()
        .filter(|_| Look::from(cell.status).tone != ui::Tone::Plain);
    let notes = [
        cell.finding
            .map(|finding| Look::from(finding).word.to_lowercase()),
        cell.proof().map(str::to_owned),
        cell.passed_with_skips(SkipsOf::AnyPass)
            .map(|tests| ui::count(tests.skipped as usize, "skipped test")),
        (!cell.cell.required).then(|| "optional".to_owned()),
        cell.cell.guard.as_ref().map(|_| "guard".to_owned()),
        cell.declared_gpu.then(|| "declared GPU".to_owned()),
        match cell.reused_from {
            Some(_) => Some("reused".to_owned()),
            None => ran.map(|attempt| ui::elapsed(cx, attempt.started_at, attempt.finished_at)),
        },
    ];
    notes.into_iter().flatten().collect()
}
