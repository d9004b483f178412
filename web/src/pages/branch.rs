//! A repository's branches, and one branch as a heat map of commits by architecture.

use maud::{Markup, html};
use weft_model::text;
use weft_pipelines::catalog::arch_order;
use weft_pipelines::{CellId, Os, Vendor};
use weft_protocol::{ArchHealth, BranchHealth, CommitHealth, Health, HeatMap, RepoName, RunFilter};

use crate::layout::RepoTab;
use crate::pages::home::RepoHealth;
use crate::pages::runs;
use crate::ui::{self, Look};
use crate::{Context, Page, links};

const NO_TARGET: &str = "Other jobs";
/// The most cells named beside the commit that broke them.
const MAX_BROKEN: usize = 2;
const HEALTHS: [Health; 6] = [
    Health::Tested,
    Health::Built,
    Health::Failing,
    Health::Incomplete,
    Health::Waived,
    Health::Running,
];

/// Cells with no architecture neither test nor build one.
fn look(arch: &ArchHealth) -> Look {
    match (&arch.arch, arch.health) {
        (None, Health::Tested | Health::Built) => weft_protocol::CellStatus::Passed.into(),
        (_, health) => health.into(),
    }
}

fn name(arch: &ArchHealth) -> String {
    arch.os.heading(arch.arch.as_deref().unwrap_or(NO_TARGET))
}

fn link(arch: &ArchHealth) -> String {
    arch.arch.as_ref().map_or_else(
        || links::run(arch.run),
        |_| links::run_cells(arch.run, &Os::selector_for(&name(arch))),
    )
}

fn in_order<'a>(archs: impl Iterator<Item = &'a ArchHealth>) -> Vec<&'a ArchHealth> {
    let mut archs: Vec<_> = archs.collect();
    archs.sort_by_key(|arch| (arch.vendor, &arch.arch, &arch.os));
    archs.dedup_by_key(|arch| (arch.vendor, &arch.arch, &arch.os));
    archs.sort_by_cached_key(|arch| {
        arch_order(arch.vendor, Some(arch.arch.as_deref().unwrap_or(NO_TARGET)))
    });
    archs
}

fn is_active(commit: &CommitHealth) -> bool {
    commit
        .archs
        .iter()
        .any(|arch| arch.health == Health::Running)
}

pub fn index(cx: &Context, repo: &RepoHealth, may_start: bool) -> Page {
    let start = html! { @if may_start { (runs::start_button(&repo.name, None)) } };
    let body = html! {
        (ui::heading("Branches", "The latest commit of each that has a run. Open a branch for its history.", start))
        section.card #branches {
            @if repo.branches.is_empty() { (runs::none_yet(Some(&repo.name), &repo.default_branch)) }
            @else { (list(cx, &repo.name, &repo.branches)) }
        }
    };
    let active = repo.branches.iter().any(|branch| is_active(&branch.latest));
    Page::new(repo.name.as_str(), body)
        .in_repo(&repo.name, RepoTab::Branches)
        .live(active)
}

pub(crate) fn list(cx: &Context, repo: &RepoName, branches: &[BranchHealth]) -> Markup {
    html! {
        ul.items.branches {
            @for BranchHealth { branch, latest } in branches {
                li {
                    div {
                        a.branch-name href=(links::branch(repo, branch)) { (branch) }
                        a.clip href=(links::run(latest.run)) { (latest.title) }
                        p.meta { (ui::commit(&latest.commit)) (ui::ago(cx, latest.at)) }
                    }
                    (tiles(latest))
                }
            }
        }
    }
}

fn tiles(commit: &CommitHealth) -> Markup {
    html! {
        div.tiles {
            @for arch in in_order(commit.archs.iter()) {
                @let look = look(arch);
                a.tile.(look.tone.class()) href=(link(arch)) title=(describe(arch)) {
                    b { (name(arch)) } span { (look.icon) (look.word) }
                    @if arch.declared { small { "declared GPU" } }
                }
            }
            @if commit.archs.is_empty() { a href=(links::run(commit.run)) { "No cell has been planned. Its run says why." } }
        }
    }
}

fn describe(arch: &ArchHealth) -> String {
    let cells = ui::count(arch.cells as usize, "cell");
    let cells = if arch.failed > 0 {
        format!("{} of {cells} failed", arch.failed)
    } else {
        cells
    };
    let declared = if arch.declared {
        ", on a declared GPU"
    } else {
        ""
    };
    format!("{}: {} ({cells}{declared})", name(arch), look(arch).word)
}

pub fn heat_map(cx: &Context, repo: &RepoName, map: &HeatMap, may_start: bool) -> Page {
    let filter = RunFilter {
        repo: Some(repo.clone()),
        branch: Some(map.branch.clone()),
        ..RunFilter::default()
    };
    let controls = html! {
        @if may_start { (runs::start_button(repo, Some(&map.branch))) }
        a.button href=(links::runs(&filter)) { "Runs" }
        a.button href=(links::with_query(&format!("/repos/{repo}/workarounds"), [("branch", &map.branch)])) { "Workarounds" }
    };
    let body = html! {
        (ui::heading(&map.branch, "Each commit with a run, by architecture. Newest first.", controls))
        @if let Some(latest) = map.commits.first() {
            (ui::card("latest", "Latest commit", ui::commit(&latest.commit), html! { div.pad { (tiles(latest)) } }))
            (ui::card("history", "History", legend(map), table(cx, &map.commits)))
        } @else {
            section.card { (runs::none_yet(Some(repo), &map.branch)) }
        }
    };
    Page::new(&map.branch, body)
        .in_repo(repo, RepoTab::Branches)
        .live(map.commits.iter().any(is_active))
}

fn legend(map: &HeatMap) -> Markup {
    let declared = map
        .commits
        .iter()
        .flat_map(|commit| &commit.archs)
        .any(|arch| arch.declared);
    html! {
        (ui::legend(HEALTHS.map(Look::from)))
        @if declared { span.legend { "* Declared GPU" } }
    }
}

fn bisection_note(commit: &CommitHealth) -> Markup {
    html! {
        @if commit.only_bisected || !commit.broke.is_empty() {
            p.row {
                @if !commit.broke.is_empty() { span.tag.bad { "Broke " (text::list(&Vec::from_iter(commit.broke.iter().map(CellId::as_str)), MAX_BROKEN)) } }
                @if commit.only_bisected { span.tag { "Only the cells of a bisection ran" } }
            }
        }
    }
}

fn table(cx: &Context, commits: &[CommitHealth]) -> Markup {
    let columns = in_order(commits.iter().flat_map(|commit| &commit.archs));
    html! {
        div.scroll tabindex="0" {
            table.heat {
                thead {
                    tr.heat-vendors {
                        th.commit scope="col" rowspan="2" { "Commit" }
                        @for group in columns.chunk_by(|a, b| a.vendor == b.vendor) {
                            th.heat-vendor scope="colgroup" colspan=(group.len()) { (group[0].vendor.map_or("", Vendor::title)) }
                        }
                    }
                    tr { @for column in &columns { th.heat-arch scope="col" { (name(column)) } } }
                }
                tbody {
                    @for commit in commits {
                        tr id={ "commit-" (commit.commit) } {
                            th.commit scope="row" {
                                div {
                                    (ui::commit(&commit.commit))
                                    a.clip href=(links::run(commit.run)) { (commit.title) }
                                    span.muted.push { (ui::ago(cx, commit.at)) }
                                }
                                (bisection_note(commit))
                            }
                            @for column in &columns {
                                @let same = |it: &&ArchHealth| (it.vendor, &it.arch, &it.os) == (column.vendor, &column.arch, &column.os);
                                @if let Some(arch) = commit.archs.iter().find(same) {
                                    td.declared[arch.declared] { (ui::square(look(arch), &link(arch), &describe(arch))) }
                                } @else {
                                    td { span.square.absent role="img" aria-label="Not run" title="Not run" {} }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}
