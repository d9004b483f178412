//! Finding a test, and its history per architecture.

use maud::{Markup, html};
use weft_pipelines::catalog::arch_order;
use weft_protocol::{
    ArchHistory, FoundTests, PastResult, RepoName, TestHistory, TestOutcome, TestQuery,
};

use crate::layout::RepoTab;
use crate::ui::{self, Look};
use crate::{Context, Page, links};

const MAX_FAILURES: usize = 5;
const OUTCOMES: [TestOutcome; 6] = [
    TestOutcome::Passed,
    TestOutcome::Failed,
    TestOutcome::Flaky,
    TestOutcome::ExpectedFailure,
    TestOutcome::UnexpectedPass,
    TestOutcome::Skipped,
];

pub fn search(repo: &RepoName, query: &TestQuery, found: &FoundTests) -> Page {
    let FoundTests {
        names,
        offset,
        total,
    } = found;
    let from = |after: Option<&String>| {
        let fields = [
            ("name", Some(&query.name)),
            ("branch", query.branch.as_ref()),
            ("after", after),
        ];
        links::with_query(&format!("/repos/{repo}/tests"), fields)
    };
    let end = offset.saturating_add(names.len().try_into().unwrap_or(u32::MAX));
    let form = html! {
        form.filters role="search" {
            @if let Some(branch) = &query.branch { input type="hidden" name="branch" value=(branch); }
            input type="search" name="name" value=(query.name) placeholder="Any part of a name" size="28"
                aria-label="Test name" spellcheck="false" data-search;
            button.button { "Search" }
        }
    };
    let body = html! {
        (ui::heading("Tests", "Find a test to see its history on each architecture.", form))
        section.card {
            @if !names.is_empty() {
                ul.items.dense {
                    @for name in names { li { a.test-name href=(links::test(repo, query.branch.as_deref(), name)) { (name) } } }
                }
            } @else if *offset > 0 {
                (ui::empty("There are no more tests", html! { a href=(from(None)) { "Go to the first page" } }))
            } @else if query.name.trim().is_empty() {
                (ui::empty("No test results yet", html! {
                    p { "Name a job's JUnit XML files in its pipeline, and each test is recorded:" }
                    (ui::command("reports: [build/junit.xml]"))
                }))
            } @else {
                (ui::empty("No test has that in its name", html! { p { "A test is named " code { "CLASSNAME.NAME" } ". Try a shorter part." } }))
            }
        }
        @if !names.is_empty() {
            nav #pages .row aria-label="Pages" {
                span.muted { (ui::number(u64::from(*offset) + 1)) " to " (ui::number(end.into())) " of " (ui::count(*total as usize, "test")) }
                @if *offset > 0 { a.button href=(from(None)) { "First page" } }
                @if end < *total { a.button rel="next" href=(from(names.last())) { "Next" } }
            }
        }
    };
    Page::new("Tests", body)
        .in_repo(repo, RepoTab::Tests)
        .live(false)
}

/// `history` is an error if the test or the branch is not known.
pub fn page(
    cx: &Context,
    repo: &RepoName,
    query: &TestQuery,
    history: Result<&TestHistory, &str>,
) -> Page {
    let branch = history.map_or(query.branch.as_deref(), |history| Some(&history.branch));
    let form = ui::branch_form(&query.name, branch);
    let history = match history {
        Ok(history) => history,
        Err(cause) => {
            let body = html! { (ui::heading(html! { span.mono { (query.name) } }, "", form)) (ui::mistake(cause)) };
            return Page::new(&query.name, body).in_repo(repo, RepoTab::Tests);
        }
    };
    let lead = html! { "Its latest results on " a.branch href=(links::branch(repo, &history.branch)) { (history.branch) } ", newest first." };
    let mut archs: Vec<_> = history
        .archs
        .iter()
        .filter(|arch| !arch.results.is_empty())
        .collect();
    archs.sort_by_cached_key(|row| arch_order(row.vendor, row.arch.as_deref()));
    let body = html! {
        (ui::heading(html! { span.mono { (history.name) } }, lead, form))
        @if archs.is_empty() {
            section.card {
                (ui::empty("No results on this branch", html! {
                    p { "The test may be new in a pull request. Its history starts once it runs on the branch itself." }
                }))
            }
        } @else {
            (ui::card("history", "History", ui::legend(OUTCOMES.map(Look::from)), ui::table(
                &["Architecture", "Latest", "Results", ">Failed", ">Median time"],
                html! { @for arch in &archs { (row(arch)) } },
            )))
            (failures(cx, history))
        }
    };
    Page::new(&history.name, body)
        .in_repo(repo, RepoTab::Tests)
        .live(false)
}

fn row(arch: &ArchHistory) -> Markup {
    let ran: Vec<_> = arch
        .results
        .iter()
        .filter(|result| result.outcome != TestOutcome::Skipped)
        .collect();
    let mut times: Vec<u32> = ran.iter().filter_map(|result| result.duration_ms).collect();
    times.sort_unstable();
    html! {
        tr {
            td.nowrap {
                @if let Some(name) = &arch.arch { (ui::arch_name(&arch.os.heading(name))) } @else { (arch.os.heading("No single one")) }
                @if arch.results.iter().any(|result| result.declared_gpu) { p { (ui::declared("declared GPU")) } }
            }
            td { @if let Some(latest) = arch.results.first() { (ui::badge(latest.outcome)) } }
            td.fill {
                div.strip {
                    @for result in &arch.results {
                        @let look = Look::from(result.outcome);
                        (ui::square(look, &link(result), &format!("{} on {}: {}", result.cell, result.commit.short(), look.word)))
                    }
                }
            }
            td.number { (ran.iter().filter(|result| result.outcome.is_failure()).count()) " of " (ran.len()) }
            td.number { @if let Some(median) = times.get(times.len() / 2) { (ui::milliseconds(*median)) } }
        }
    }
}

fn link(result: &PastResult) -> String {
    links::attempt(result.run, &result.cell, result.attempt)
}

fn failures(cx: &Context, history: &TestHistory) -> Markup {
    let results = history.archs.iter().flat_map(|arch| &arch.results);
    let mut failures: Vec<_> = results
        .filter(|result| result.outcome.is_failure())
        .collect();
    if failures.is_empty() {
        return html! {};
    }
    failures.sort_by_key(|result| std::cmp::Reverse(result.at));
    let body = html! {
        ul.items.tests {
            @for result in failures.iter().take(MAX_FAILURES) {
                li {
                    div.row {
                        (ui::badge(result.outcome))
                        a.cell-name href=(link(result)) { (result.cell) }
                        (ui::commit(&result.commit))
                        span.muted.push { (ui::ago(cx, result.at)) }
                    }
                    @if let Some(message) = &result.message { pre.output tabindex="0" { (message) } }
                }
            }
        }
    };
    ui::card("failures", "Latest failures", html! {}, body)
}
