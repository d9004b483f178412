//! The chart of one benchmark in one cell, on one GPU product.

use itertools::Itertools;
use maud::{Markup, html};
use weft_model::benchmarks::in_words;
use weft_protocol::{Benchmark, BenchmarkHistory, BenchmarkPoint, BenchmarkSeries, MeasuredRun};

use super::tone;
use crate::{links, ui};

/// The width and the height of the picture, in its own units. The page stretches it.
const SIZE: f64 = 1000.0;
/// The least that the axis spans, as a share of the values, so that noise does not look like a cliff.
const LEAST_SPAN: f64 = 0.2;
/// The room above the highest value and below the lowest, as a share of the span.
const MARGIN: f64 = 0.1;
const MAX_STEPS_LISTED: usize = 3;

/// A point, with its run and its place in the picture.
struct Dot<'a> {
    point: &'a BenchmarkPoint,
    run: &'a MeasuredRun,
    x: f64,
    y: f64,
}

/// The values at the bottom and at the top of the axis.
fn axis(series: &BenchmarkSeries) -> (f64, f64) {
    let values = series.points.iter().map(|point| point.value);
    let (low, high) = values.minmax().into_option().unwrap_or_default();
    let middle = low / 2.0 + high / 2.0;
    let span = (high - low).max(middle.abs() * LEAST_SPAN);
    let half = if span > 0.0 {
        span * (0.5 + MARGIN)
    } else {
        1.0
    };
    let floor = if low >= 0.0 { 0.0 } else { f64::MIN };
    ((middle - half).max(floor), middle + half)
}

/// All of a page's charts give each run the same place, so that a step lines up across architectures.
fn dots<'a>(history: &'a BenchmarkHistory, series: &'a BenchmarkSeries) -> Vec<Dot<'a>> {
    let (bottom, top) = axis(series);
    let dot = |point: &'a BenchmarkPoint| {
        let (place, run) = history
            .runs
            .iter()
            .find_position(|run| run.id == point.run)?;
        Some(Dot {
            point,
            run,
            x: ((place as f64 + 0.5) / history.runs.len() as f64 * SIZE).round(),
            y: ((top - point.value) / (top - bottom) * SIZE).round(),
        })
    };
    series.points.iter().filter_map(dot).collect()
}

pub(super) fn row(history: &BenchmarkHistory, series: &BenchmarkSeries) -> Markup {
    let benchmark = Benchmark {
        name: history.name.clone(),
        unit: series.unit.clone(),
        direction: series.direction,
    };
    let dots = dots(history, series);
    let steps = dots
        .iter()
        .rev()
        .filter_map(|dot| Some((dot.point.step?, dot.run)));
    html! {
        div {
            @if let Some(arch) = &series.arch { (ui::arch_name(arch)) }
            p.muted.mono { (series.cell) }
            @if let Some(gpu) = &series.gpu && series.gpu != series.arch { p.muted { "On " (gpu) } }
            @if series.declared_gpu { (ui::declared("declared GPU")) }
            @for (step, run) in steps.take(MAX_STEPS_LISTED) {
                p { span.tag.(tone(step).class()) { (step.word_for(&benchmark)) } " in " a href=(links::run(run.id)) { "run " (run.id) } }
            }
        }
        (figure(history, series, &benchmark, &dots))
    }
}

fn figure(
    history: &BenchmarkHistory,
    series: &BenchmarkSeries,
    benchmark: &Benchmark,
    dots: &[Dot],
) -> Markup {
    let words = |value| in_words(value, &series.unit);
    let (bottom, top) = axis(series);
    let latest = dots
        .last()
        .map(|dot| words(dot.point.value))
        .unwrap_or_default();
    let line = dots
        .iter()
        .map(|dot| format!("{},{}", dot.x, dot.y))
        .join(" ");
    let end = |run: Option<&MeasuredRun>| {
        html! { span { @if let Some(run) = run { (run.commit.short()) ", " (run.at.format("%-d %b")) } } }
    };
    html! {
        figure.chart.busy {
            figcaption { span.muted { "Latest" } b { (latest) } span.muted { (series.direction) " is better" } }
            div.y-axis aria-hidden="true" { span { (words(top)) } span { (words(bottom)) } }
            svg viewBox={ "0 0 " (SIZE) " " (SIZE) } preserveAspectRatio="none" role="group"
                aria-label={ (history.name) " in " (series.cell) " over time" } {
                polyline points=(line) {}
                @for Dot { point, run, x, y } in dots {
                    @let step = point.step.map(|step| format!(", confirmed {}", step.word_for(benchmark)));
                    @let about = format!("{}{}. {}: {}", words(point.value), step.unwrap_or_default(), run.commit.short(), run.title);
                    // Only a step takes the keyboard's focus, since a page can have thousands of points.
                    a href=(links::run(run.id)) aria-label=(about) tabindex=[point.step.is_none().then_some(-1)] {
                        // A line of no length with round ends stays a circle, however the picture is stretched.
                        path class=[point.step.map(|step| format!("step {}", tone(step).class()))] d={ "M" (x) " " (y) "h0" } {
                            title { (about) }
                        }
                    }
                }
            }
            div.x-axis aria-hidden="true" { (end(history.runs.first())) (end(history.runs.last())) }
        }
    }
}
