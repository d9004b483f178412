//! The table of runners.

use std::collections::BTreeMap;

use maud::{Markup, html};
use weft_protocol::{Engine, Machine, OfflineCause, Runner, RunnerState};

use crate::ui::{self, Icon, Look, Tone};
use crate::{Context, links};

const MAX_JOBS: usize = 8;

fn look(runner: &Runner) -> Look {
    match runner.state {
        _ if runner.is_idle_without_healthy_gpu() => {
            Look::new(Tone::Bad, Icon::Alert, "No healthy GPU")
        }
        RunnerState::Idle => Look::new(Tone::Good, Icon::Check, "Idle"),
        RunnerState::Busy => Look::new(Tone::Busy, Icon::Spinner, "Busy"),
        RunnerState::Draining => Look::new(Tone::Warn, Icon::Hourglass, "Draining"),
        RunnerState::Paused => Look::new(Tone::Warn, Icon::Stop, "Paused"),
        RunnerState::Offline => match runner.offline_cause {
            Some(OfflineCause::Stopped) => Look::new(Tone::Plain, Icon::Slash, "Stopped"),
            Some(OfflineCause::Revoked) => Look::new(Tone::Plain, Icon::Lock, "Revoked"),
            Some(OfflineCause::Lost) | None => Look::new(Tone::Bad, Icon::Question, "Lost"),
        },
    }
}

pub(super) fn table(cx: &Context, runners: &[Runner], name_jobs: bool) -> Markup {
    if runners.is_empty() {
        return ui::empty(
            "No runner has connected",
            html! { p { "Make a token, then start a worker on each machine:" } (super::start_a_worker()) },
        );
    }
    let mut runners: Vec<_> = runners.iter().collect();
    runners.sort_by_key(|runner| (runner.state == RunnerState::Offline, &runner.name));
    let rows = html! {
        @for runner in runners {
            @let machine = &runner.machine;
            tr id={ "runner-" (runner.name) } {
                td.nowrap {
                    b { (runner.name) }
                    p.muted {
                        (machine.os) " " (machine.cpu.as_str())
                        @if machine.engine != Engine::Host { ", " (machine.engine) " pool" }
                        @if runner.forks { ", takes forks" }
                    }
                }
                td {
                    (ui::badge(look(runner)))
                    @if let Some(cause) = runner.offline_cause { p.muted { "Offline: " (cause.in_words()) ". Seen " (ui::ago(cx, runner.seen_at)) } }
                    @else if let Some(why) = &machine.paused { p.muted.sentence { (ui::prose(why)) } }
                }
                td.prose { (gpus(machine)) }
                td {
                    @for toolkit in &machine.toolkits { p.nowrap { (ui::toolkit(toolkit.vendor, &toolkit.version)) } }
                    @if machine.declared && machine.gpus.is_empty() { (ui::declared("declared")) }
                    @if machine.containers { p.muted { "Containers" } }
                }
                td { @for tag in &machine.tags { span.tag { (tag) } " " } }
                td.nowrap {
                    p.muted { (runner.jobs.len()) " of " (ui::count(machine.slots as usize, "slot")) }
                    @for job in runner.jobs.iter().take(if name_jobs { MAX_JOBS } else { 0 }) {
                        p { a.mono href=(links::cell(job.run, &job.cell)) { (job.cell) } }
                    }
                }
            }
        }
    };
    ui::table(
        &["Runner", "State", "GPUs", "Toolkits", "Tags", "Jobs"],
        rows,
    )
}

fn gpus(machine: &Machine) -> Markup {
    let mut kinds = BTreeMap::new();
    for gpu in &machine.gpus {
        *kinds
            .entry((&gpu.arch, &gpu.product, &gpu.driver))
            .or_insert(0) += 1;
    }
    html! {
        @for ((arch, product, driver), count) in &kinds {
            p {
                (count) " × " code { (arch) } " "
                @if let Some(product) = product { (product) " " }
                @if let Some(driver) = driver { span.muted { "driver " (driver) } " " }
                @if machine.declared { (ui::declared("declared")) }
            }
        }
        @for gpu in &machine.gpus {
            @if let Some(why) = &gpu.quarantine {
                p { (ui::badge(Look::new(Tone::Bad, Icon::Alert, "Quarantined"))) " GPU " (gpu.id) ": " (ui::prose(why)) }
            }
        }
        @if kinds.is_empty() { span.muted { "None" } }
    }
}
