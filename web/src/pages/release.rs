//! The release board, and the list of release branches.

use itertools::Itertools;
use maud::{Markup, html};
use weft_pipelines::text::some_of;
use weft_protocol::{
    ArchSupport, CellStatus, Health, ItemState, PickReport, Readiness, Release, ReleaseItem,
    RepoName,
};

use super::pick;
use crate::layout::RepoTab;
use crate::ui::{self, Icon, Look, Tone};
use crate::{Context, Page, links};

/// What the form for a validation holds.
#[derive(Debug, Default, serde::Deserialize)]
#[serde(default)]
pub struct PickForm {
    pub onto: String,
    pub picks: String,
    pub head: String,
    pub open_pr: bool,
    pub dry_run: bool,
}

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

pub fn index(repo: &RepoName, branches: &[String]) -> Page {
    let body = html! {
        (ui::heading("Releases", "Each release branch has a board: is it ready to ship, and what does it still lack?", html! {}))
        section.card {
            @if branches.is_empty() {
                (ui::empty("No release branches", html! {
                    p { "Push a branch such as " code { "rel-1.0" } ", or name yours under " code { "releases" } " in the pipeline." }
                }))
            } @else {
                ul.items { @for branch in branches { li { a.branch href=(links::release(repo, branch)) { (branch) } } } }
            }
        }
    };
    Page::new("Releases", body).in_repo(repo, RepoTab::Releases)
}

/// `support` is the table for release notes. `may_pick` offers the form.
pub fn page(cx: &Context, release: &Release, support: &str, may_pick: bool) -> Page {
    let look = match release.ready {
        true => Look::new(Tone::Good, Icon::Check, "Ready"),
        false => Look::new(Tone::Bad, Icon::Cross, "Not ready"),
    };
    let history =
        html! { a.button href=(links::branch(&release.repo, &release.branch)) { "History" } };
    let unpicked = html! { "Labelled " code { (release.label.as_deref().unwrap_or_default()) } ", and not yet picked" };
    let body = html! {
        (ui::heading(&release.branch, html! { "The release board, for the tip " (ui::commit(&release.commit)) "." }, history))
        (ui::banner(look, &release.reasons, html! {}))
        (ui::warnings(&release.warnings))
        @if !release.blockers.is_empty() { (ui::card("blockers", "Blockers", html! {}, items(&release.blockers))) }
        @if !release.archs.is_empty() {
            (ui::card("archs", "Architectures", html! {}, html! {
                (ui::table(&["Architecture", "State", "Tested with", "Why"], html! { @for it in &release.archs { (arch(it)) } }))
            }))
        }
        @if !release.unpicked.is_empty() { (ui::card("unpicked", unpicked, html! {}, items(&release.unpicked))) }
        (expired_workarounds(release))
        @if may_pick { (ui::card("validate", "Validate a batch", html! {}, form(cx, release))) }
        (ui::card("validations", "Validations", html! {}, validations(cx, release)))
        (ui::card("support", "Support table, for the release notes", html! {}, html! { div.pad { (ui::command(support)) } }))
    };
    Page::new(format!("{}: {}", look.word, release.branch), body)
        .in_repo(&release.repo, RepoTab::Releases)
}

fn arch(arch: &ArchSupport) -> Markup {
    html! {
        tr {
            td { (ui::arch_name(&arch.arch)) }
            td.nowrap { (ui::badge(arch.state)) @if let Some(proof) = arch.proof() { " " span.tag { (proof) } } }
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
            }
        }
    }
}

fn items(items: &[ReleaseItem]) -> Markup {
    let look = |item: &ReleaseItem| match item.state {
        ItemState::Open => Look::new(Tone::Plain, Icon::Dots, "Open"),
        ItemState::Applies => Look::new(Tone::Good, Icon::Check, "Applies"),
        ItemState::Conflicts => Look::new(Tone::Warn, Icon::Slash, "Conflicts"),
    };
    html! {
        ul.items.dense.reasons {
            @for item in items {
                li { div { (ui::badge(look(item))) } p { (ui::outside_link(&item.url, &format!("#{}", item.number))) " " (item.title) } }
            }
        }
    }
}

fn expired_workarounds(release: &Release) -> Markup {
    let rows = html! {
        @for it in &release.expired_workarounds { tr { td { b { (it.issue) } } td { code { (it.cells) } } td.number { (it.until) } } }
    };
    html! {
        @if !release.expired_workarounds.is_empty() {
            (ui::card("expired", "Expired workarounds", html! {}, ui::table(&["Issue", "Cells", ">Expired"], rows)))
        }
    }
}

fn form(cx: &Context, release: &Release) -> Markup {
    let merged = release
        .blockers
        .iter()
        .chain(&release.unpicked)
        .filter(|item| item.state != ItemState::Open);
    let wanted = std::collections::BTreeSet::from_iter(merged.map(|item| item.number));
    let wanted = wanted.iter().join(" ");
    let fields = html! {
        div.pad.stack {
            input type="hidden" name="onto" value=(release.branch);
            div.columns.wide-first {
                label.field { "Pull requests or commits" input name="picks" value=(wanted) required placeholder="25391 25611"; }
                label.field { "Branch resolved by hand, if any" input name="head"; }
            }
            label.row { input type="checkbox" name="open_pr" value="true"; "Open a pull request with the results" }
            div.row {
                button #start-pick .button.primary { "Validate" }
                button #try-pick .button name="dry_run" value="true" { "Dry run" }
            }
        }
    };
    ui::form(cx, &format!("/repos/{}/picks", release.repo), fields)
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
                    a href=[report.id.map(links::pick)] { @if report.picks.is_empty() { "No picks" } @else { (picks) } }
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
