//! Finds and reads the files that a job's `benchmarks` names.

mod formats;
mod google;
mod nvbench;
mod plain;
mod pytest;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use itertools::Itertools;
use weft_model::benchmarks::{MAX_BENCHMARKS, MAX_NAME, MAX_UNIT, Measurement};
use weft_pipelines::Cell;
use weft_pipelines::text::some_of;

use super::Job;
use super::files::{self, Report};
use super::text::{MAX_SENTENCE, Scrubber};
use crate::files::patterns::{Patterns, tidy};

/// pytest-benchmark writes the time of every round, which can come to tens of megabytes.
const MAX_FILE_MIB: u64 = 256;
const MAX_FILES: usize = 1000;

/// What a file holds, or all the files of a job.
#[derive(Debug, Default, PartialEq)]
pub struct Values {
    pub measurements: Vec<Measurement>,
    /// For each benchmark that its tool ran and got no value of, its name and the reason.
    failures: Vec<String>,
}

impl Values {
    /// Says which benchmarks gave no value.
    pub(crate) fn warning(&self) -> Option<String> {
        (!self.failures.is_empty())
            .then(|| format!("some benchmarks gave no value: {}", some_of(&self.failures)))
    }
}

/// Removes the files that came with a cache or a need's artifacts. Every turn of a comparison would read the same ones,
/// and confirm whatever set them apart.
pub(super) fn discard_stale(cell: &Cell, workspace: &Path) {
    files::discard_stale_at(cell, workspace, &patterns(cell, workspace), true);
}

/// The values of a job that has passed, or why it must fail. Blocks.
pub(crate) fn read(job: &Job) -> Result<Values, String> {
    let scrubber = Scrubber::new(&job.secrets);
    let clean = |text: &str, most| scrubber.line(text, most).trim().to_owned();
    let mut values = read_all(job).map_err(|why| clean(&why, MAX_SENTENCE))?;
    for failure in &mut values.failures {
        *failure = clean(failure, MAX_SENTENCE / 4);
    }
    for Measurement { benchmark, .. } in &mut values.measurements {
        benchmark.name = clean(&benchmark.name, MAX_NAME);
        benchmark.unit = clean(&benchmark.unit, MAX_UNIT);
    }
    // Masking a secret can make two names one.
    let distinct = values.measurements.into_iter();
    values.measurements = distinct
        .filter(|it| it.benchmark.is_valid())
        .unique_by(|it| it.benchmark.name.clone())
        .collect();
    Ok(values)
}

/// Reads one file's content. For the fuzzer.
#[doc(hidden)]
pub fn read_benchmarks(content: &[u8]) -> Result<Values, String> {
    formats::parse(content)
}

fn read_all(job: &Job) -> Result<Values, String> {
    let mut by_file = Vec::new();
    let mut count = 0;
    for file in find(job)? {
        let values = read_file(job, &file)
            .map_err(|problem| format!("the benchmark file {} {problem}", file.name))?;
        count += values.measurements.len();
        if count > MAX_BENCHMARKS {
            return Err(format!(
                "a cell is limited to {MAX_BENCHMARKS} benchmarks; split the job, or name fewer files in `benchmarks`"
            ));
        }
        by_file.push((file.name, values));
    }
    let all = combine(by_file);
    if all.measurements.is_empty() {
        let cause = all
            .warning()
            .unwrap_or_else(|| "the files in `benchmarks` list none that ran".to_owned());
        return Err(format!("no benchmark was measured: {cause}"));
    }
    let mut names = all.measurements.iter().map(|it| &it.benchmark.name);
    match names.find(|name| name.len() > MAX_NAME) {
        Some(name) => Err(format!(
            "a benchmark's name is limited to {MAX_NAME} bytes; shorten {name}"
        )),
        None => Ok(all),
    }
}

fn read_file(job: &Job, file: &Report) -> Result<Values, String> {
    let most = MAX_FILE_MIB << 20;
    let unreadable = |error| format!("cannot be read: {error}");
    let opened = files::open(job, &file.path).map_err(unreadable)?;
    if opened.metadata().map_err(unreadable)?.len() > most {
        return Err(format!(
            "is larger than the limit of {MAX_FILE_MIB} MiB; write several smaller ones"
        ));
    }
    let mut content = Vec::new();
    opened
        .take(most)
        .read_to_end(&mut content)
        .map_err(unreadable)?;
    formats::parse(&content)
}

/// A name that several files have gets its file's path before it: each program of a suite may have a benchmark `base`.
fn combine(by_file: Vec<(String, Values)>) -> Values {
    let measurements = by_file.iter().flat_map(|(_, values)| &values.measurements);
    let files_with = measurements.counts_by(|it| it.benchmark.name.clone());
    let mut all = Values::default();
    for (file, values) in by_file {
        all.failures.extend(values.failures);
        for mut measurement in values.measurements {
            let name = &mut measurement.benchmark.name;
            if files_with[name] > 1 {
                *name = format!("{file}: {name}");
            }
            all.measurements.push(measurement);
        }
    }
    all
}

/// The cell's `benchmarks`, with each folder replaced by the `.json` files in it.
pub(super) fn patterns(cell: &Cell, workspace: &Path) -> Vec<String> {
    let pattern = |written: &String| match workspace.join(written).is_dir() {
        true => format!("{}/**/*.json", tidy(written)),
        false => written.clone(),
    };
    cell.spec.benchmark_files.iter().map(pattern).collect()
}

/// Every path and glob must name a file, or some benchmarks would go missing unseen.
fn find(job: &Job) -> Result<Vec<Report>, String> {
    let written = patterns(&job.cell, &job.workspace);
    let patterns = Patterns::new(&job.workspace, &written).map_err(|error| error.to_string())?;
    let mut by_path = BTreeMap::new();
    for pattern in &patterns.wanted {
        let mut found = files::matches(&job.workspace, pattern, job.reach)?;
        // What lies outside the workspace may be an earlier job's.
        found.retain(|it| it.path.starts_with(&job.workspace) || it.stamp.is_since(job.started));
        if found.is_empty() {
            return Err(format!(
                "no benchmark file was written at {}; check `benchmarks`",
                pattern.text
            ));
        }
        found.retain(|it| !patterns.excludes(it.name.as_ref()));
        by_path.extend(found.into_iter().map(|it| (it.path.clone(), it)));
    }
    if by_path.len() > MAX_FILES {
        return Err(format!(
            "`benchmarks` is limited to {MAX_FILES} files, and names {}",
            by_path.len()
        ));
    }
    Ok(by_path.into_values().collect())
}
