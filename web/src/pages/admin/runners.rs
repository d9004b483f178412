//! The runners, with the buttons that drain and resume them.

use maud::{Markup, html};
use weft_protocol::{Runner, RunnerState};

use crate::{Context, Page, ui};

pub const ADDRESS: &str = "/admin/runners";

pub fn page(cx: &Context, runners: &[Runner]) -> Page {
    let list = match runners {
        [] => ui::empty(
            "No runner has connected",
            html! { p { a href=(super::tokens::ADDRESS) { "Make a token" } ", and start " code { "weft worker" } " with it." } },
        ),
        _ => ui::table(
            &["Runner", "State", ">Jobs", "Actions"],
            html! { @for runner in runners { (row(cx, runner)) } },
        ),
    };
    let lead = "A runner that is drained finishes its jobs and takes no more. Resuming one also returns its quarantined GPUs.";
    super::section(
        ADDRESS,
        "Runners",
        lead,
        html! { section #runners .card { (list) } },
    )
    .live(false)
}

fn row(cx: &Context, runner: &Runner) -> Markup {
    let quarantined = runner
        .machine
        .gpus
        .iter()
        .filter(|gpu| gpu.quarantine.is_some())
        .count();
    // Both always stay, so that a second click cannot land on the opposite one.
    let button = |label, draining: bool, is_useful: bool| {
        let fields = html! {
            input type="hidden" name="name" value=(runner.name);
            input type="hidden" name="draining" value=(draining);
            button.button disabled[!is_useful] { (label) }
        };
        ui::action(cx, ADDRESS, fields)
    };
    let is_draining = runner.state == RunnerState::Draining;
    let may_be_held = is_draining || runner.state == RunnerState::Offline || quarantined > 0;
    html! {
        tr id={ "runner-" (runner.name) } {
            td { b { (runner.name) } }
            td {
                span.sentence { (runner.state) @if let Some(cause) = runner.offline_cause { ": " (cause.in_words()) } }
                @if quarantined > 0 { " " span.tag.bad { (ui::count(quarantined, "GPU")) " quarantined" } }
            }
            td.number { (runner.jobs.len()) }
            td { div.row { (button("Drain", true, !is_draining)) (button("Resume", false, may_be_held)) } }
        }
    }
}
