//! An attempt's tests: at first those that did not simply pass, and all of them on request.

use maud::{Markup, html};
use weft_pipelines::CellId;
use weft_protocol::{RunSummary, TestCounts, TestOutcome};

use super::Output;
use crate::pages::quarantine;
use crate::{links, ui};

pub(super) fn card(run: &RunSummary, cell: &CellId, output: &Output, may_act: bool) -> Markup {
    let tests = &output.tests;
    if tests.counts == TestCounts::default() {
        return html! {};
    }
    let attempt = links::attempt(run.id, cell, output.attempt);
    let from = |offset: u32| format!("{attempt}&tests={offset}#tests");
    let aside = html! {
        span.muted { (tests.counts) }
        @match output.tests_offset {
            None => a href=(from(0)) { "Show all" },
            Some(_) => a href=(attempt) { "Show only problems" },
        }
    };
    let body = html! {
        @if !tests.tests.is_empty() {
            ul.items.tests {
                @for test in &tests.tests {
                    li {
                        div.row {
                            (ui::badge(test.outcome))
                            a.test-name href=(links::test(&run.repo, Some(&run.branch), &test.name)) { (test.name) }
                            @if let Some(ms) = test.duration_ms { span.muted.push { (ui::milliseconds(ms)) } }
                            @if may_act && test.outcome == TestOutcome::Failed { (quarantine::button(&run.repo, &test.name, cell)) }
                        }
                        @if let Some(message) = &test.message { pre.output tabindex="0" { (message) } }
                    }
                }
                @if let Some(next) = tests.next { li { a href=(from(next)) { "More tests" } } }
            }
        } @else if output.tests_offset.is_some() || tests.counts.failed > 0 {
            p.pad.muted { "No results of single tests are kept here." }
        }
    };
    ui::card("tests", "Tests", aside, body)
}
