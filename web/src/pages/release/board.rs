//! The board of a release branch or a tag.

use itertools::Itertools;
use maud::{Markup, html};
use weft_pipelines::text::some_of;
use weft_protocol::{ArchSupport, PickReport, Readiness, Release, ReleaseRule, RepoName};

use super::{MOST_CELLS, board_look, cell_list, notes_link, picks, ready_look, state_look};
use crate::layout::RepoTab;
use crate::pages::pick;
use crate::ui;
use crate::{Context, Page, links};

/// What the visitor can do from a page about picks.
#[derive(Clone, Copy, Debug)]
pub struct Rights {
    pub is_maintainer: bool,
    /// The repository is on GitHub.
    pub has_labels: bool,
    /// Weft may open pull requests in it.
    pub can_land: bool,
}

/// `support` is the table for release notes.
pub fn page(cx: &Context, release: &Release, support: &str, rights: Rights) -> Page {
    let look = board_look(release);
    let is_branch = release.tag.is_none();
    let may_pick = rights.is_maintainer && is_branch;
    let controls = html! {
        @if is_branch { a.button href=(links::branch(&release.repo, &release.branch)) { "History" } }
        a #write-notes .button href=(notes_link(&release.repo, Some(&release.branch))) { "Release notes" }
    };
    let unpassed = release.cells.iter();
    let unpassed =
        unpassed.filter(|cell| matches!(cell.state, Readiness::Failing | Readiness::Waived));
    let unpassed = unpassed.sorted_by_key(|cell| cell.state).collect_vec();
    let body = html! {
        (ui::heading(&release.branch, lead(cx, release), controls))
        (ui::banner(look, &release.reasons, run_button(cx, release, rights)))
        (ui::warnings(&release.warnings))
        (picks::blockers(release))
        (picks::followed_up(cx, release, may_pick))
        @if !unpassed.is_empty() { (ui::card("cells", "Required cells that did not pass", html! {}, cell_list(&unpassed))) }
        @if !release.archs.is_empty() {
            (ui::card("archs", "Architectures", html! {}, html! {
                (ui::table(&["Architecture", "State", "Tested with", "Why"], html! { @for it in &release.archs { (arch(it)) } }))
            }))
        }
        (rules(release))
        (picks::labelled(release))
        @if may_pick { (ui::card("validate", "Validate a batch", html! {}, pick::form::fields(cx, &release.repo, &picks::wanted(release), rights))) }
        @if is_branch { (ui::card("validations", "Validations", html! {}, validations(cx, release))) }
        (ui::card("support", "Support table, for the release notes", html! {}, html! { div.pad { (ui::command(support)) } }))
        (artifacts(release))
    };
    Page::new(format!("{}: {}", look.word, release.branch), body)
        .in_repo(&release.repo, RepoTab::Releases)
        .live(release.running.is_some())
}

/// The page of a branch or a tag that can have no board, since its pipeline is broken or it is gone.
pub fn without_board(repo: &RepoName, name: &str, why: &str) -> Page {
    let look = ready_look(false);
    let body = html! {
        (ui::heading(name, "The release board.", html! {}))
        (ui::banner(look, &["Weft cannot tell what it must pass.".to_owned()], html! {}))
        section #cause .card.pad { pre.output { (why) } }
    };
    Page::new(format!("{}: {name}", look.word), body)
        .in_repo(repo, RepoTab::Releases)
        .live(false)
}

fn lead(cx: &Context, release: &Release) -> Markup {
    let commit = ui::commit(&release.commit);
    let Some(tag) = &release.tag else {
        return html! { "The release board, for the tip " (commit) "." };
    };
    html! {
        "The board of this tag, at " (commit)
        @if let Some(branch) = &tag.branch { " of " a.branch href=(links::release(&release.repo, branch)) { (branch) } }
        @match tag.recorded_at {
            Some(time) => { ". It was put on record " (ui::ago(cx, time)) "." },
            None => ". It goes on record once every required cell has a result.",
        }
    }
}

fn run_button(cx: &Context, release: &Release, rights: Rights) -> Markup {
    let lacks_pass = |state| {
        matches!(
            state,
            Readiness::Failing | Readiness::Stale | Readiness::NeverRun
        )
    };
    let is_wanted = rights.is_maintainer && release.cells.iter().any(|cell| lacks_pass(cell.state));
    let (repo, name) = (&release.repo, &release.branch);
    html! {
        @if let Some(run) = release.running {
            a #running .button href=(links::run(run)) { "See run " (run) }
        } @else if is_wanted && release.tag.is_some() {
            // A tag's run may publish it, so that is not left to one click.
            a #run .button href=(links::start_run(repo, Some(&format!("refs/tags/{name}")))) { "Run the tag…" }
        } @else if is_wanted {
            (ui::form(cx, &links::start_run(repo, None), html! {
                input type="hidden" name="name" value=(name);
                button #run .button.primary { "Run the branch" }
            }))
        }
    }
}

fn arch(arch: &ArchSupport) -> Markup {
    html! {
        tr {
            td { (ui::arch_name(&arch.heading())) }
            td {
                div.release-marks {
                    (ui::badge(state_look(arch.state, arch.running)))
                    @if let Some(proof) = arch.proof() { span.tag { (proof) } }
                    @if arch.optional { span.tag title="No required cell gives it this state, so it does not hold the release up." { "optional" } }
                }
            }
            td {
                @for toolkit in &arch.toolkits { span.tag { (ui::toolkit(arch.vendor, toolkit)) } " " }
                @if arch.declared { (ui::declared("Declared GPU")) }
                @if !arch.ran_on.is_empty() { span.tag { "ran on " (arch.ran_on.join(", ")) } }
            }
            td.prose {
                p.sentence {
                    (ui::prose(&arch.why))
                    @if let Some(run) = arch.run { " " a.aside href=(links::run(run)) { "See run " (run) } }
                }
                @for exclusion in arch.not_covered() {
                    p.release-gap { span.tag.warn { "not covered" } " " (arch.exclusion_in_words(exclusion)) }
                }
            }
        }
    }
}

fn rules(release: &Release) -> Markup {
    let is_expired = |rule: &ReleaseRule| {
        let mut expired = release.expired_workarounds.iter();
        expired.any(|it| Some(it.until) == rule.until && it.issue == rule.reason)
    };
    let rows = html! {
        @for rule in &release.rules {
            tr {
                td { code { (rule.cells) } }
                td { (rule.effect()) }
                td.prose { (rule.reason) }
                td.number { @if let Some(day) = rule.until { @if is_expired(rule) { span.tag.warn { "expired" } " " } (day) } }
            }
        }
    };
    html! {
        @if !release.rules.is_empty() {
            (ui::card("rules", "Exclusions and workarounds", html! {}, ui::table(&["Cells", "Effect", "Reason", ">Until"], rows)))
        }
    }
}

fn artifacts(release: &Release) -> Markup {
    let builds = release.cells.iter().filter(|cell| cell.has_artifacts);
    let builds = builds
        .filter_map(|cell| Some((&cell.id, cell.attempt?)))
        .collect_vec();
    let command = format!("weft artifacts {} '*'", ui::shell_word(&release.branch));
    html! {
        @if !builds.is_empty() {
            details #artifacts .card open[release.tag.is_some()] {
                summary { h2 { "Artifacts of " (ui::count(builds.len(), "cell")) } }
                div.pad.stack {
                    p { "To download them all, with their checksums:" }
                    (ui::command(&command))
                    p.release-marks {
                        @for (id, attempt) in builds.iter().take(MOST_CELLS) { a.mono href={ "/attempts/" (attempt) "/artifacts" } { (id) } }
                    }
                }
            }
        }
    }
}

fn validations(cx: &Context, release: &Release) -> Markup {
    if release.validations.is_empty() {
        let example = format!(
            "weft pick 25391 25611 --onto {}",
            ui::shell_word(&release.branch)
        );
        return ui::empty("No batch has been validated", ui::command(&example));
    }
    let row = |report: &PickReport| {
        let picks = some_of(report.picks.iter().map(|pick| &pick.source));
        html! {
            tr {
                td.nowrap { (ui::badge(pick::look(report))) }
                td {
                    a href=[report.id.map(links::pick)] { @if report.picks.is_empty() { "No picks" } @else if report.revert { "Taking back " (picks) } @else { (picks) } }
                    @if let Some(pull) = &report.pull_request { span.muted { " in pull request #" (pull.number) } }
                }
                td.prose { p.sentence { (ui::prose(&report.summary)) } }
                td.number { @if let Some(time) = report.created_at { (ui::ago(cx, time)) } }
            }
        }
    };
    ui::table(
        &["Verdict", "Picks", "Why", ">Started"],
        html! { @for report in &release.validations { (row(report)) } },
    )
}
