//! The values of benchmarks, and what a change did to them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use weft_model::benchmarks::in_words;
pub use weft_model::benchmarks::{Benchmark, Direction, Measurement};
use weft_model::words;
use weft_pipelines::{CellId, Vendor};

use crate::{Bisection, RunCell, RunId, Sha};

/// What became of a cell's benchmarks. It informs, and never decides a verdict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Benchmarks {
    /// The lists are final. Only a bisection may still be under way.
    pub settled: bool,
    /// Where it stands, in one sentence.
    pub why: String,
    /// The commit that it is compared with, if there was cause for a comparison.
    pub base: Option<Sha>,
    /// The run in which the base and the change take turns.
    pub confirmation: Option<RunId>,
    /// How often each of the two ran there.
    pub rounds: u32,
    /// The product of the GPU that they ran on.
    pub gpu: Option<String>,
    /// That GPU was declared by its runner, not detected.
    pub declared_gpu: bool,
    /// Confirmed to be slower or, for a score, worse. The largest change comes first, and a very long list is cut short.
    pub slower: Vec<BenchmarkChange>,
    pub faster: Vec<BenchmarkChange>,
    /// Neither confirmed to have changed, nor cleared.
    pub unclear: Vec<BenchmarkChange>,
    /// The full lengths of the lists.
    pub counts: BenchmarkCounts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct BenchmarkCounts {
    pub slower: u32,
    pub faster: u32,
    pub unclear: u32,
}

impl BenchmarkCounts {
    /// The slower and the faster ones.
    pub fn confirmed(self) -> usize {
        self.slower as usize + self.faster as usize
    }

    pub fn total(self) -> usize {
        self.confirmed() + self.unclear as usize
    }
}

words! {
    /// Which list of [`Benchmarks`] a change is in.
    BenchmarkVerdict { Slower, Faster, Unclear }
}

/// How one benchmark moved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BenchmarkChange {
    #[serde(flatten)]
    pub benchmark: Benchmark,
    pub before: f64,
    pub after: f64,
    /// The change's value divided by the base's: 1.2 for a rise of 20%. A value that was zero has none.
    pub ratio: Option<f64>,
    /// The lowest and the highest that the true ratio may be. A cell's intervals all hold together with a chance of 99%.
    /// There is none without enough rounds.
    pub interval: Option<[f64; 2]>,
    /// On a branch, the search for the commit that made the step.
    #[serde(default)]
    pub bisection: Option<Bisection>,
}

impl BenchmarkChange {
    /// The headings of [`Self::figures_in_words`].
    pub const FIGURES: [&str; 4] = ["Before", "After", "Change", "Interval"];

    /// A difference between two single values, which has no interval.
    pub fn between(benchmark: Benchmark, before: f64, after: f64) -> Self {
        let ratio = weft_model::benchmarks::ratio(before, after);
        Self {
            benchmark,
            before,
            after,
            ratio: ratio.is_finite().then_some(ratio),
            interval: None,
            bisection: None,
        }
    }

    /// By what share it moved, either way.
    pub fn size(&self) -> f64 {
        self.ratio
            .map_or(f64::INFINITY, |ratio| (ratio - 1.0).abs())
    }

    pub fn figures_in_words(&self) -> [String; 4] {
        let percent = |ratio: f64| format!("{:+.1}%", (ratio - 1.0) * 100.0);
        let range = |[low, high]: [f64; 2]| format!("{} to {}", percent(low), percent(high));
        [
            in_words(self.before, &self.benchmark.unit),
            in_words(self.after, &self.benchmark.unit),
            self.ratio.map_or_else(|| "-".to_owned(), percent),
            self.interval.map_or_else(|| "-".to_owned(), range),
        ]
    }
}

impl BenchmarkVerdict {
    /// A score is "worse" or "better".
    pub fn word_for(self, benchmark: &Benchmark) -> &'static str {
        match self {
            Self::Slower if !benchmark.is_speed() => "worse",
            Self::Faster if !benchmark.is_speed() => "better",
            other => other.as_str(),
        }
    }
}

impl Benchmarks {
    /// The slower ones, the faster ones and then the unclear ones.
    pub fn changes(&self) -> impl Iterator<Item = (BenchmarkVerdict, &BenchmarkChange)> {
        let lists = [
            (BenchmarkVerdict::Slower, &self.slower),
            (BenchmarkVerdict::Faster, &self.faster),
            (BenchmarkVerdict::Unclear, &self.unclear),
        ];
        lists
            .into_iter()
            .flat_map(|(verdict, list)| list.iter().map(move |change| (verdict, change)))
    }

    /// Whether anything changed or is unclear, or a comparison has given no values yet.
    fn is_worth_showing(&self) -> bool {
        self.counts.total() > 0 || (self.base.is_some() && self.rounds == 0)
    }
}

/// What became of the benchmarks of one cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CellBenchmarks {
    pub cell: CellId,
    #[serde(flatten)]
    pub benchmarks: Benchmarks,
}

impl CellBenchmarks {
    /// Of each of these cells that has `benchmarks`.
    pub fn of_all<'a>(cells: impl IntoIterator<Item = &'a RunCell>) -> Vec<Self> {
        let of_cell = |cell: &RunCell| {
            Some(Self {
                cell: cell.cell.id.clone(),
                benchmarks: cell.benchmarks.clone()?,
            })
        };
        cells.into_iter().filter_map(of_cell).collect()
    }

    /// Those of [`Self::of_all`] that a report shows.
    pub fn of_notable<'a>(cells: impl IntoIterator<Item = &'a RunCell>) -> Vec<Self> {
        Self::only_notable(Self::of_all(cells))
    }

    /// Leaves out the cells in which all is as it was, and starts with those that got slower.
    pub fn only_notable(mut cells: Vec<Self>) -> Vec<Self> {
        cells.retain(|cell| cell.benchmarks.is_worth_showing());
        cells.sort_by_key(|cell| {
            let counts = cell.benchmarks.counts;
            (counts.slower == 0, counts.faster == 0)
        });
        cells
    }
}

/// A benchmark that differs between two releases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReleaseBenchmark {
    pub cell: CellId,
    /// It is `unclear` if only the two releases' own values differ, and no comparison has confirmed a step between them.
    pub verdict: BenchmarkVerdict,
    /// The run that confirmed the step.
    pub run: Option<RunId>,
    pub gpu: Option<String>,
    pub declared_gpu: bool,
    #[serde(flatten)]
    pub change: BenchmarkChange,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct BenchmarkQuery {
    /// For a history, the benchmark's name. For a list, a part of the names.
    pub name: String,
    /// The default branch, if it is left out.
    pub branch: Option<String>,
}

/// One benchmark over the latest runs of a branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BenchmarkHistory {
    pub name: String,
    pub branch: String,
    /// Those that measured it, oldest first.
    pub runs: Vec<MeasuredRun>,
    pub series: Vec<BenchmarkSeries>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MeasuredRun {
    pub id: RunId,
    pub commit: Sha,
    pub title: String,
    pub at: DateTime<Utc>,
}

/// A benchmark's values in one cell, on one GPU product.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BenchmarkSeries {
    /// Less its shard.
    pub cell: CellId,
    pub vendor: Option<Vendor>,
    pub arch: Option<String>,
    pub gpu: Option<String>,
    pub declared_gpu: bool,
    pub unit: String,
    pub direction: Direction,
    /// Oldest first.
    pub points: Vec<BenchmarkPoint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BenchmarkPoint {
    pub run: RunId,
    pub value: f64,
    /// `slower` or `faster`, if that run confirmed a step.
    pub step: Option<BenchmarkVerdict>,
}
