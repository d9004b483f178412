//! Utilisation and queue time over time: a pair of bar charts for each architecture.

use chrono::TimeDelta;
use maud::{Markup, html};
use weft_pipelines::catalog::arch_order;
use weft_protocol::{ArchUsage, FleetUsage, Runner, Usage};

use super::hours;
use crate::ui;

/// One thing to chart. All architectures share its scale, so that they can be compared.
struct Measure {
    name: &'static str,
    class: &'static str,
    value: fn(&Usage) -> Option<f64>,
    text: fn(f64) -> String,
    top: f64,
}

fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.005 {
        "<1%".to_owned()
    } else {
        format!("{:.0}%", share * 100.0)
    }
}

fn seconds(seconds: f64) -> String {
    ui::duration(TimeDelta::try_milliseconds((seconds * 1000.0) as i64).unwrap_or_default())
}

/// A round time at or above `longest`.
fn round_up(longest: f64) -> f64 {
    const STEPS: [f64; 9] = [1.0, 5.0, 15.0, 60.0, 120.0, 300.0, 600.0, 1200.0, 1800.0];
    STEPS
        .into_iter()
        .find(|step| *step >= longest)
        .unwrap_or_else(|| (longest / 3600.0).ceil() * 3600.0)
}

pub(super) fn by_arch(usage: &FleetUsage, runners: &[Runner]) -> Markup {
    if usage.archs.is_empty() {
        return ui::empty(
            "No GPU has been used in this time",
            html! { p { "Charts appear once a job with " code { "gpus: 1" } " has run." } },
        );
    }
    let periods = usage.archs.iter().flat_map(|arch| &arch.periods);
    let longest = periods
        .filter_map(|period| period.usage.mean_queue_secs)
        .fold(0.0, f64::max);
    let measures = [
        Measure {
            name: "Utilisation",
            class: "busy",
            value: |usage| usage.utilisation,
            text: percent,
            top: 1.0,
        },
        Measure {
            name: "Mean queue time",
            class: "warn",
            value: |usage| usage.mean_queue_secs,
            text: seconds,
            top: round_up(longest),
        },
    ];
    let mut archs: Vec<_> = usage.archs.iter().collect();
    archs.sort_by_cached_key(|arch| arch_order(arch.vendor, Some(&arch.arch)));
    let declared = |arch: &str| {
        runners
            .iter()
            .any(|it| it.machine.declared && it.machine.gpus.iter().any(|gpu| gpu.arch == arch))
    };
    html! {
        ul.items.usage {
            @for arch in archs {
                li id={ "usage-" (arch.arch) } {
                    div {
                        (ui::arch_name(&arch.arch))
                        p.muted { (ui::count(arch.gpus as usize, "GPU")) ", " (hours(arch.total.gpu_hours)) " of use" }
                        p.muted {
                            (ui::count(arch.total.attempts as usize, "job"))
                            @if arch.total.unstarted > 0 { ", " (ui::number(arch.total.unstarted.into())) " not started" }
                            @if let Some(longest) = arch.total.longest_queue_secs { ", longest wait " (seconds(longest)) }
                        }
                        @if declared(&arch.arch) { (ui::declared("declared GPUs")) }
                    }
                    @for measure in &measures { (chart(arch, measure)) }
                }
            }
        }
    }
}

fn chart(arch: &ArchUsage, measure: &Measure) -> Markup {
    const HEIGHT: f64 = 100.0;
    /// So that a little is not drawn as nothing.
    const LEAST: f64 = 2.0;
    let text = |usage| (measure.value)(usage).map_or_else(|| "no data".to_owned(), measure.text);
    let time = "%-d %b %H:%M UTC";
    html! {
        figure.chart.(measure.class) {
            figcaption { span.muted { (measure.name) } b { (text(&arch.total)) } }
            div.y-axis aria-hidden="true" { span { ((measure.text)(measure.top)) } span { "0" } }
            svg viewBox={ "0 0 " (arch.periods.len() * 10) " " (HEIGHT) } preserveAspectRatio="none" role="img"
                aria-label={ (measure.name) " of " (arch.arch) " over time; overall " (text(&arch.total)) } {
                @for (place, period) in arch.periods.iter().enumerate() {
                    @if let Some(value) = (measure.value)(&period.usage).filter(|value| *value > 0.0) {
                        @let height = (value / measure.top * HEIGHT).clamp(LEAST, HEIGHT).round();
                        rect x=(place * 10 + 1) y=(HEIGHT - height) width="8" height=(height) {
                            title { (period.start.format(time)) ": " (text(&period.usage)) }
                        }
                    }
                }
            }
            div.x-axis aria-hidden="true" {
                span { @if let Some(first) = arch.periods.first() { (first.start.format(time)) } }
                span { "now" }
            }
        }
    }
}
