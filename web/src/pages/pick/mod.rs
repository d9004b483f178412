//! A validation: its verdict, whom it blames, and each pick with what it lacks.

pub mod form;
mod next;

use maud::{Markup, html};
use weft_protocol::{
    CellNote, CommitRef, Pick, PickReport, PickStatus, PickVerdict, Regression, RepoName, RunEvent,
    RunId,
};

pub use next::dry_runs;

use crate::layout::RepoTab;
use crate::ui::{self, Icon, Look, Tone};
use crate::{Context, Page, links};

/// Of each list of files or tests.
const MOST_NAMED: usize = 20;

pub(super) fn look(report: &PickReport) -> Look {
    match report.changes_nothing() {
        true => Look::new(Tone::Plain, Icon::Dash, "Nothing to pick"),
        false => look_of(report.verdict, report.finished),
    }
}

pub(super) fn look_of(verdict: PickVerdict, is_finished: bool) -> Look {
    match verdict {
        PickVerdict::Applies if !is_finished => Look::new(Tone::Busy, Icon::Spinner, "Validating"),
        PickVerdict::Applies => Look::new(Tone::Built, Icon::Check, "Applies, not run"),
        PickVerdict::Conflict => PickStatus::Conflict.into(),
        PickVerdict::Passed => Look::new(Tone::Good, Icon::Check, "Passed"),
        PickVerdict::Regression => Look::new(Tone::Bad, Icon::Cross, "Regression"),
        PickVerdict::Inconclusive => Look::new(Tone::Warn, Icon::Question, "Inconclusive"),
    }
}

impl From<PickStatus> for Look {
    fn from(status: PickStatus) -> Self {
        match status {
            PickStatus::Applied => Self::new(Tone::Good, Icon::Check, "Applied"),
            PickStatus::Resolved => Self::new(Tone::Warn, Icon::Flag, "Resolved by hand"),
            PickStatus::AlreadyPicked => Self::new(Tone::Plain, Icon::Dash, "Already picked"),
            PickStatus::Conflict => Self::new(Tone::Bad, Icon::Slash, "Conflict"),
        }
    }
}

/// Leads from a run to its validation. It gives the verdict, except on the run of a pick, whose banner does.
pub(super) fn notice(report: &PickReport, event: RunEvent) -> Markup {
    let link = html! { a href=[report.id.map(links::pick)] { "See the picks" } };
    if event == RunEvent::Pick {
        let body = html! { p { "The verdict compares this run with the untouched " (report.onto) ". " (link) } };
        return ui::notice(Tone::Plain, body);
    }
    let Look { tone, word, .. } = look(report);
    let body = html! {
        p { b { "Against " (report.onto) ": " (word) ". " } (ui::prose(&report.summary)) " " (link) }
    };
    ui::notice(tone, body)
}

/// `may_pick` offers the next steps.
pub fn page(cx: &Context, repo: &RepoName, report: &PickReport, may_pick: bool) -> Page {
    let picks = ui::count(report.picks.len(), "pick");
    let title = match report.revert {
        true => format!("Taking {picks} back from {}", report.onto),
        false => format!("{picks} onto {}", report.onto),
    };
    let order = if report.revert {
        "Picks to take back, newest first"
    } else {
        "Picks, in merge order"
    };
    let side = html! {
        div.row {
            @if let Some(pull) = &report.pull_request { (ui::outside_link(&pull.url, &format!("Pull request #{}", pull.number))) }
            @if let Some(run) = report.run { a.button href=(links::run(run)) { "See run " (run) } }
        }
    };
    let body = html! {
        div.heading {
            div {
                h1 { (title) }
                p.meta {
                    span { a.branch href=(links::release(repo, &report.onto)) { (report.onto) } " at " (ui::commit(&report.base)) }
                    @if let Some(head) = &report.head { span { "resolved on " span.branch { (head) } } }
                    @if let Some(actor) = &report.actor { span { "by " (actor) } }
                    @if let Some(time) = report.created_at { (ui::ago(cx, time)) }
                }
            }
            @if may_pick && !report.picks.is_empty() { a #change .button href=(next::same_batch(report).link(repo)) { "Change the batch" } }
        }
        (ui::banner(look(report), std::slice::from_ref(&report.summary), side))
        @if let Some(problem) = &report.problem { (ui::notice(Tone::Bad, html! { p { "No pull request was opened: " (problem) } })) }
        (ui::warnings(&report.warnings))
        @if may_pick { (next::buttons(cx, repo, report)) }
        (next::siblings(report))
        @if let Some(run) = report.run {
            (comparison(run, report))
            (super::kernels::card(run, &report.comparison.kernels))
            (super::benchmarks::changes_card(repo, &report.onto, run, &report.comparison.benchmarks))
        }
        @if !report.picks.is_empty() {
            (ui::card("picks", order, html! {}, html! {
                (ui::table(&["Pick", "Status", "Change"], html! { @for pick in &report.picks { (row(pick, report)) } }))
            }))
        }
        (beyond(report))
        @if report.verdict == PickVerdict::Conflict { (next::by_hand(report)) }
        @if report.must_be_landed_by_hand() { (next::landing_by_hand(report)) }
    };
    let page =
        Page::new(format!("{}: {title}", look(report).word), body).in_repo(repo, RepoTab::Releases);
    if report.id.is_some() {
        page.live(!report.finished || report.siblings.iter().any(|it| !it.finished))
    } else {
        page
    }
}

pub(super) fn named(commit: &CommitRef) -> Markup {
    html! { b title=(commit.commit) { (commit) } " " (commit.title()) }
}

fn some(names: &[String]) -> Markup {
    html! {
        @for (place, name) in names.iter().take(MOST_NAMED).enumerate() { @if place > 0 { ", " } code { (name) } }
        @if names.len() > MOST_NAMED { " and " (names.len() - MOST_NAMED) " more" }
    }
}

fn row(pick: &Pick, report: &PickReport) -> Markup {
    let is_culprit = report
        .comparison
        .regressions
        .iter()
        .any(|it| it.culprit.as_ref() == Some(&pick.source));
    let look = match pick.status {
        _ if is_culprit => Look::new(Tone::Bad, Icon::Cross, "Culprit"),
        PickStatus::Applied if report.revert => Look::new(Tone::Good, Icon::Check, "Taken back"),
        status => status.into(),
    };
    html! {
        tr {
            td.nowrap { b title=(pick.source.commit) { (pick.source) } }
            td.nowrap { (ui::badge(look)) }
            td.prose {
                p { (pick.source.title()) }
                @if !pick.why.is_empty() { p.muted.sentence { (pick.why) } }
                @if !pick.conflicts.is_empty() { p { span.tag { "conflict in" } " " (some(&pick.conflicts)) } }
                @if let Some(revert) = &pick.reverted_by { p { span.tag.warn { "reverted here by" } " " (named(revert)) } }
                @for commit in &pick.prerequisites { p { span.tag.warn { "lacks" } " " (named(commit)) } }
                @for later in &pick.follow_ups { p { span.tag.warn { "later " (later.kind) } " " (named(&later.source)) } }
            }
        }
    }
}

fn comparison(run: RunId, report: &PickReport) -> Markup {
    let found = &report.comparison;
    let entry = |look: Look, cell, detail: Markup| {
        html! { li { div { (ui::badge(look)) } div { p { a.mono href=(links::cell(run, cell)) { (cell) } } (detail) } } }
    };
    let why = |note: &CellNote| html! { p.muted.sentence { (ui::prose(&note.why)) } };
    let entries = html! {
        @for it in &found.regressions { (entry(Look::new(Tone::Bad, Icon::Cross, "Regression"), &it.cell, regression(it))) }
        @for it in &found.inconclusive { (entry(Look::new(Tone::Warn, Icon::Question, "Inconclusive"), &it.cell, why(it))) }
        @for it in &found.untested {
            @let word = if found.preexisting.contains(&it.cell) { "Already failing" } else { "Not tested" };
            (entry(Look::new(Tone::Plain, Icon::Dash, word), &it.cell, why(it)))
        }
        @for cell in &found.flaky { (entry(Look::new(Tone::Warn, Icon::Wave, "Passed, flaky"), cell, html! {})) }
    };
    let aside = html! {
        @if found.declared { (ui::declared("Declared GPUs")) }
        @for further in &found.further_runs { a.aside href=(links::run(*further)) { "Run " (further) } }
    };
    html! {
        @if !entries.0.is_empty() {
            (ui::card("comparison", "Compared with the untouched branch", aside, html! { ul.items.reasons { (entries) } }))
        } @else if found.declared {
            (ui::notice(Tone::Plain, "Some of the GPUs were declared by their runner, not detected."))
        }
    }
}

fn regression(regression: &Regression) -> Markup {
    html! {
        @if let Some(culprit) = &regression.culprit { p { "The culprit is " (named(culprit)) } }
        p.muted.sentence { (regression.why) }
        @if !regression.tests.is_empty() { p { (some(&regression.tests)) } }
    }
}

fn beyond(report: &PickReport) -> Markup {
    let Some(beyond) = report.beyond.as_ref().filter(|beyond| !beyond.is_empty()) else {
        return html! {};
    };
    let items = html! {
        ul.items.dense {
            @for commit in beyond.commits.iter().take(MOST_NAMED) { li { (named(commit)) } }
            @if !beyond.files.is_empty() { li { "It changes " (some(&beyond.files)) } }
        }
    };
    ui::card("beyond", "Beyond the picks", html! {}, items)
}
