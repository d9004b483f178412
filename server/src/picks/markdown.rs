//! A validation in words, for a pull request.

use weft_protocol::{
    CellNote, CommitRef, Pick, PickReport, PickStatus, PickVerdict, PullNumber, Regression,
};
use weft_web::links;

use crate::analysis::{add_benchmark_changes, add_kernel_changes};
use crate::forge::markdown::{Document, code, prose, text as plain};
use crate::platform::Platform;
use crate::platform::text;

/// So that a list too long for GitHub is cut, and not left out whole.
const ITEMS_AT_ONCE: usize = 50;
const MAX_CELLS: usize = 20;
const MAX_SUBJECT: usize = 100;

fn page_url(platform: &Platform, report: &PickReport) -> String {
    report
        .id
        .map(|id| format!("{}{}", platform.public_url, links::pick(id)))
        .unwrap_or_default()
}

fn added(report: &PickReport) -> impl Iterator<Item = &Pick> {
    report.picks.iter().filter(|pick| pick.status.is_added())
}

/// The title of the batch's pull request. It names only what the batch brings, because a squashed
/// commit's subject is later read as a record of that.
pub(super) fn title(report: &PickReport) -> String {
    let names: Vec<String> = added(report).map(|pick| pick.source.to_string()).collect();
    let what = if names.is_empty() {
        "nothing new".to_owned()
    } else {
        text::list(&names, 8)
    };
    let title = match report.revert {
        true => format!("Revert {what} on {}", report.onto),
        false => format!("Cherry-pick {what} onto {}", report.onto),
    };
    text::clip(&title, 250)
}

/// Says which pick breaks which cells: "#24 breaks test/sm_75/cuda-12.8."
pub(super) fn blame(regressions: &[Regression], is_revert: bool) -> String {
    let action = if is_revert { "Taking back " } else { "" };
    let mut groups: Vec<(Option<&CommitRef>, Vec<&str>)> = Vec::new();
    for Regression { cell, culprit, .. } in regressions {
        match groups
            .iter_mut()
            .find(|(known, _)| *known == culprit.as_ref())
        {
            Some((_, cells)) => cells.push(cell.as_str()),
            None => groups.push((culprit.as_ref(), vec![cell.as_str()])),
        }
    }
    let sentence = |(culprit, cells): &(Option<&CommitRef>, Vec<&str>)| {
        format!(
            "{} breaks {}.",
            culprit.map_or("The batch".to_owned(), |pick| format!("{action}{pick}")),
            text::list(cells, 3)
        )
    };
    groups
        .iter()
        .take(5)
        .map(sentence)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Whether the report says more than the check does. With no picks and no failure, it does not.
pub(super) fn is_worth_a_comment(report: &PickReport) -> bool {
    let comparison = &report.comparison;
    !report.picks.is_empty()
        || comparison.regressions.len()
            + comparison.preexisting.len()
            + comparison.inconclusive.len()
            > 0
}

/// The first answer to `/weft pick`.
pub(super) fn reply(platform: &Platform, report: &PickReport) -> String {
    let onto = code(&report.onto);
    let link = page_url(platform, report);
    if report.changes_nothing() {
        return format!("{onto} [has it already]({link}), so there is nothing to pick.");
    }
    let Some(pick) = report
        .picks
        .iter()
        .find(|pick| pick.status == PickStatus::Conflict)
    else {
        return format!("[Validating it]({link}) on {onto}. The verdict will follow here.");
    };
    let files: Vec<String> = pick.conflicts.iter().map(|file| code(file)).collect();
    let lacking: Vec<String> = pick.prerequisites.iter().map(ToString::to_string).collect();
    let why = if lacking.is_empty() {
        prose(&pick.why)
    } else {
        format!("it lacks {}", text::list(&lacking, 10))
    };
    let command = format!(
        "weft pick {} --onto {} --checkout NAME",
        pick.source.commit.short(),
        report.onto
    );
    format!(
        "[It conflicts]({link}) with {onto} in {}: {why}. To resolve it by hand: {}",
        text::list(&files, 5),
        code(&command)
    )
}

pub(super) fn comment(platform: &Platform, report: &PickReport, on: PullNumber) -> String {
    let outcome = match (&report.pull_request, &report.problem) {
        (_, Some(problem)) => format!(
            "No pull request was opened: {}\n\n",
            prose(&text::clip(problem, 300))
        ),
        (Some(link), None) if link.number != on => format!("The pick is in #{}.\n\n", link.number),
        _ => String::new(),
    };
    outcome + &body(platform, report)
}

pub(super) fn body(platform: &Platform, report: &PickReport) -> String {
    let verdict = match report.verdict {
        PickVerdict::Passed => "Passed",
        PickVerdict::Regression => "Regression",
        PickVerdict::Conflict => "Conflict",
        PickVerdict::Applies | PickVerdict::Inconclusive => "Inconclusive",
    };
    let mut document = Document::default();
    let comparison = &report.comparison;
    document.add(format!("**{verdict}.** {}", prose(&report.summary)));
    let regression = |regression: &Regression| {
        let why = regression.culprit.as_ref().map_or_else(
            || prose(&regression.why),
            |culprit| format!("the culprit is {culprit}"),
        );
        let tests: Vec<String> = regression
            .tests
            .iter()
            .map(|test| code(&text::clip(test, MAX_SUBJECT)))
            .collect();
        let tests = if tests.is_empty() {
            String::new()
        } else {
            format!(" ({})", text::list(&tests, 3))
        };
        format!("{}: {why}{tests}", code(regression.cell.as_str()))
    };
    let note = |note: &CellNote| format!("{}: {}", code(note.cell.as_str()), prose(&note.why));
    section(
        &mut document,
        "Regressions",
        comparison.regressions.iter().map(regression),
        MAX_CELLS,
    );
    section(
        &mut document,
        "Inconclusive",
        comparison.inconclusive.iter().map(note),
        MAX_CELLS,
    );
    section(
        &mut document,
        "Left untested",
        comparison.untested.iter().map(note),
        MAX_CELLS,
    );
    section(
        &mut document,
        "Passed, but flaky",
        comparison.flaky.iter().map(|cell| code(cell.as_str())),
        MAX_CELLS,
    );
    match report.revert {
        true => add_reverts(&mut document, report),
        false => add_picks(&mut document, report),
    }
    if let Some(run) = report.run {
        add_kernel_changes(
            &mut document,
            &platform.public_url,
            run,
            &comparison.kernels,
        );
        add_benchmark_changes(
            &mut document,
            &platform.public_url,
            run,
            &comparison.benchmarks,
        );
    }
    if comparison.declared {
        document.add("Some of the GPUs were declared by their runner, not detected.");
    }
    let onto = code(&report.onto);
    let link = page_url(platform, report);
    document.finish(&format!(
        "Compared with {onto} at {}: [the validation]({link}).",
        report.base.short()
    ))
}

fn section(
    document: &mut Document,
    heading: &str,
    items: impl Iterator<Item = String>,
    most: usize,
) {
    let items: Vec<String> = items.map(|item| format!("- {item}")).collect();
    if !items.is_empty() {
        document.add(format!("### {heading}"));
    }
    items[..items.len().min(most)]
        .chunks(ITEMS_AT_ONCE)
        .for_each(|items| document.add(items.join("\n")));
    if items.len() > most {
        document.add(format!("And {} more.", items.len() - most));
    }
}

/// Lists what the batch takes back. Each item's first sentence is later read as a record of that revert.
fn add_reverts(document: &mut Document, report: &PickReport) {
    let item = |pick: &Pick| {
        let title = plain(&text::clip(pick.source.title(), MAX_SUBJECT));
        format!("Revert {}. {title}", pick.source)
    };
    section(document, "Taken back", added(report).map(item), usize::MAX);
}

/// Lists the picks. A list item is a claim to hold a pick, so only what the batch brings is listed,
/// and the rest is prose.
fn add_picks(document: &mut Document, report: &PickReport) {
    let item = |pick: &Pick| {
        let note = if pick.why.is_empty() {
            String::new()
        } else {
            format!(" ({})", pick.status)
        };
        format!(
            "{} {}{note}",
            pick.source,
            plain(&text::clip(pick.source.title(), MAX_SUBJECT))
        )
    };
    section(document, "Picks", added(report).map(item), usize::MAX);
    let there = report
        .picks
        .iter()
        .filter(|pick| !pick.status.is_added())
        .map(|pick| pick.source.to_string());
    let there: Vec<String> = there.collect();
    if !there.is_empty() {
        document.add(format!(
            "The branch already has {}.",
            text::list(&there, 50)
        ));
    }
    for pick in &report.picks {
        if let Some(revert) = &pick.reverted_by {
            document.add(format!(
                "**Warning:** {} was reverted here by {revert}, and this brings it back.",
                pick.source
            ));
        }
        for later in &pick.follow_ups {
            document.add(format!(
                "The batch lacks {}, a later {} of {}.",
                later.source, later.kind, pick.source
            ));
        }
    }
    if let Some(beyond) = report
        .beyond
        .as_ref()
        .filter(|beyond| !beyond.files.is_empty() && !report.picks.is_empty())
    {
        let files: Vec<String> = beyond.files.iter().map(|file| code(file)).collect();
        document.add(format!(
            "Beyond the picks, it changes {}.",
            text::list(&files, MAX_CELLS)
        ));
    }
}
