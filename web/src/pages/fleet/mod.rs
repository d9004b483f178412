//! The fleet: runners and GPUs, queue time and utilisation per architecture, and GPU hours used and saved.

mod charts;
pub(crate) mod queue;
mod runners;

use maud::{Markup, html};
use weft_protocol::{ArchQueue, FleetUsage, Runner, RunnerState};

use crate::{Context, Page, ui};

const PERIODS: [(u32, &str); 4] = [
    (1, "24 hours"),
    (7, "7 days"),
    (30, "30 days"),
    (90, "90 days"),
];

/// `name_jobs` is for those who may read every repository.
pub fn page(
    cx: &Context,
    runners: &[Runner],
    queues: &[ArchQueue],
    usage: &FleetUsage,
    name_jobs: bool,
) -> Page {
    let periods = html! {
        nav.segments aria-label="Period" {
            @for (days, name) in PERIODS {
                a href={ "/fleet?days=" (days) } aria-current=[(days == usage.days).then_some("true")] { (name) }
            }
        }
    };
    let body = html! {
        (ui::heading("Fleet", "The runners, and what their GPUs' time went on.", periods))
        (figures(runners, usage))
        (ui::card("queue", "Queue now", html! {}, queue::table(cx, queues)))
        (ui::card("usage", "By architecture", html! {}, charts::by_arch(usage, runners)))
        (ui::card("runners", "Runners", html! {}, runners::table(cx, runners, name_jobs)))
    };
    Page::new("Fleet", body).live(false)
}

pub(crate) fn start_a_worker() -> Markup {
    ui::command("weft token create --role worker\nWEFT_URL=… WEFT_TOKEN=… weft worker")
}

/// In minutes or seconds, where a little use would otherwise read as none.
fn hours(hours: f64) -> String {
    match hours {
        ..=0.0 => "0h".to_owned(),
        ..1.0 => ui::milliseconds((hours * 3_600_000.0) as u32),
        ..100.0 => format!("{hours:.1}h"),
        _ => format!("{}h", ui::number(hours.round() as u64)),
    }
}

fn figures(runners: &[Runner], usage: &FleetUsage) -> Markup {
    let online: Vec<_> = runners
        .iter()
        .filter(|runner| runner.state != RunnerState::Offline)
        .collect();
    let gpus = || {
        online.iter().flat_map(|runner| {
            runner
                .machine
                .gpus
                .iter()
                .map(|gpu| (runner.machine.declared, gpu))
        })
    };
    let busy: usize = online
        .iter()
        .flat_map(|runner| &runner.jobs)
        .map(|job| job.gpus.len())
        .sum();
    let declared = gpus().filter(|(declared, _)| *declared).count();
    let quarantined = gpus().filter(|(_, gpu)| gpu.quarantine.is_some()).count();
    let saved = usage.gpu_hours_saved;
    html! {
        dl.figures {
            div.card.pad {
                dt { "Runners online" } dd.figure { (online.len()) }
                dd.muted { (runners.len() - online.len()) " offline" }
            }
            div.card.pad {
                dt { "GPUs online" } dd.figure { (gpus().count()) }
                dd.muted {
                    (busy) " busy"
                    @if quarantined > 0 { ", " (quarantined) " quarantined" }
                    @if declared > 0 { ", " (declared) " declared, not detected" }
                }
            }
            div.card.pad {
                dt { "GPU hours used" } dd.figure { (hours(usage.gpu_hours_used)) }
                dd.muted {
                    @if usage.gpu_hours_declared > 0.0 { (hours(usage.gpu_hours_declared)) " on declared GPUs" }
                    @else { "In the last " (ui::count(usage.days as usize, "day")) }
                }
            }
            div.card.pad {
                dt { "GPU hours saved" } dd.figure { (hours(saved.not_needed + saved.reused)) }
                dd.muted { (hours(saved.not_needed)) " not needed (estimated), " (hours(saved.reused)) " reused" }
            }
        }
    }
}
