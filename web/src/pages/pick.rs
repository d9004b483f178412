//! A validation: its verdict, whom it blames, and each pick with what it lacks.

use itertools::Itertools;
use maud::{Markup, html};
use weft_protocol::{
    CellNote, CommitRef, Pick, PickReport, PickStatus, PickVerdict, Regression, RepoName, RunId,
};

use crate::layout::RepoTab;
use crate::ui::{self, Icon, Look, Tone};
use crate::{Context, Page, links};

/// Of each list of files or tests.
const MOST_NAMED: usize = 20;

pub(super) fn look(report: &PickReport) -> Look {
    match report.verdict {
        PickVerdict::Applies if !report.finished => {
            Look::new(Tone::Busy, Icon::Spinner, "Validating")
        }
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

/// Leads from a run to its validation, whose verdict may differ from the run's.
pub(super) fn notice(report: &PickReport) -> Markup {
    let Look { tone, word, .. } = look(report);
    let body = html! {
        p { b { "Against " (report.onto) ": " (word) ". " } (ui::prose(&report.summary)) " " a href=[report.id.map(links::pick)] { "See the picks" } }
    };
    ui::notice(tone, body)
}

pub fn page(cx: &Context, repo: &RepoName, report: &PickReport) -> Page {
    let title = format!(
        "{} onto {}",
        ui::count(report.picks.len(), "pick"),
        report.onto
    );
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
        }
        (ui::banner(look(report), std::slice::from_ref(&report.summary), side))
        @if let Some(problem) = &report.problem { (ui::notice(Tone::Bad, html! { p { "No pull request was opened: " (problem) } })) }
        (ui::warnings(&report.warnings))
        @if let Some(run) = report.run { (comparison(run, report)) (super::kernels::card(run, &report.comparison.kernels)) }
        @if !report.picks.is_empty() {
            (ui::card("picks", "Picks, in merge order", html! {}, html! {
                (ui::table(&["Pick", "Status", "Change"], html! { @for pick in &report.picks { (row(pick, report)) } }))
            }))
        }
        (beyond(report))
        @if report.verdict == PickVerdict::Conflict { (by_hand(report)) }
    };
    let page =
        Page::new(format!("{}: {title}", look(report).word), body).in_repo(repo, RepoTab::Releases);
    if report.run.is_some() {
        page.live(!report.finished)
    } else {
        page
    }
}

fn named(commit: &CommitRef) -> Markup {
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
    html! {
        tr {
            td.nowrap { b title=(pick.source.commit) { (pick.source) } }
            td.nowrap { (ui::badge(if is_culprit { Look::new(Tone::Bad, Icon::Cross, "Culprit") } else { pick.status.into() })) }
            td.prose {
                p { (pick.source.title()) }
                @if !pick.why.is_empty() { p.muted.sentence { (pick.why) } }
                @if !pick.conflicts.is_empty() { p { span.tag { "conflict in" } " " (some(&pick.conflicts)) } }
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

fn by_hand(report: &PickReport) -> Markup {
    let name = |pick: &Pick| {
        pick.source
            .pr
            .map_or_else(|| pick.source.commit.to_string(), |pr| pr.to_string())
    };
    let picks = report.picks.iter().map(name).join(" ");
    let batch = format!(
        "weft pick {picks} --from {} --onto {}",
        ui::shell_word(&report.from),
        ui::shell_word(&report.onto)
    );
    let steps = html! {
        div.pad.stack {
            p { "Add what a pick lacks to the batch, or resolve the conflict in a clone:" }
            (ui::command(&format!("{batch} --checkout resolved")))
            p { "Then push that branch, and validate it:" }
            (ui::command(&format!("{batch} --head resolved")))
        }
    };
    ui::card("next", "What to do", html! {}, steps)
}
