//! Tests that failed and passed on the same code and architecture.

use maud::html;
use weft_protocol::{FlakyTest, RepoName};

use crate::layout::RepoTab;
use crate::{Context, Page, links, ui};

pub fn page(cx: &Context, repo: &RepoName, flaky: &[FlakyTest], may_act: bool) -> Page {
    let rows = html! {
        @for flake in flaky {
            tr {
                td.prose {
                    @if let Some(test) = &flake.test { a.test-name href=(links::test(repo, flake.branch.as_deref(), test)) { (test) } }
                    @else { span.muted { "The cell failed without naming a test" } }
                }
                td.nowrap { @if let Some(arch) = &flake.arch { (ui::arch_name(arch)) } @else { span.muted { "None" } } }
                td.number { (flake.times) }
                td.nowrap {
                    a.mono href=(links::cell(flake.run, &flake.cell)) { (flake.cell) }
                    @if let Some(branch) = &flake.branch {
                        p.muted { @if let Some(pr) = flake.pr { "Pull request #" (pr) " into " } @else { "On " } (branch) }
                    }
                }
                td.number {
                    p { (ui::ago(cx, flake.last_seen)) }
                    @if let Some(test) = flake.test.as_ref().filter(|_| may_act) { (super::quarantine::button(repo, test, &flake.cell)) }
                }
            }
        }
    };
    let body = html! {
        (ui::heading("Flaky tests", "They failed and passed on the same code and architecture, in the last 30 days.", html! {}))
        section.card {
            @if flaky.is_empty() {
                (ui::empty("No flaky test has been seen", html! {
                    p { "A test lands here when a retry passes where it had failed. To retry by itself, give a job " code { "retries: 1" } "." }
                }))
            } @else {
                (ui::table(&["Test", "Architecture", ">Times", "Last in", ">Last seen"], rows))
            }
        }
        @if flaky.len() == FlakyTest::MAX_LISTED { p.muted { "Only the " (flaky.len()) " most frequent are listed." } }
    };
    Page::new("Flaky tests", body)
        .in_repo(repo, RepoTab::Flaky)
        .live(false)
}
