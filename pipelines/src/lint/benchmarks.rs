//! Mistakes with `benchmarks`.

use std::collections::BTreeSet;

use crate::Diagnostics;
use crate::expand::Unit;
use crate::pipeline::Definition;
use crate::text::quoted;

/// Warns of a budget with nothing to spend it on, and of benchmarks that can never be compared.
pub(crate) fn idle_benchmarks(definition: &Definition, report: &mut Diagnostics) {
    for job in &definition.jobs {
        let mut lists = job.all_settings().flat_map(|it| &it.benchmarks);
        let has_benchmarks = lists.any(|files| !files.is_empty());
        let has_budget = job
            .all_settings()
            .any(|it| it.benchmark_budget_secs.is_some());
        let name = quoted(&job.name);
        if has_budget && !has_benchmarks {
            report.warn(
                job.place_of("benchmark_budget"),
                format!("job {name} has a `benchmark_budget`, and no `benchmarks`"),
                "name its JSON files, as in `benchmarks: [results.json]`",
            );
        }
        if has_benchmarks && job.deploy {
            report.warn(
                job.place_of("benchmarks"),
                format!("job {name} deploys, so it is never run again to compare its benchmarks"),
                "measure them in a job of their own",
            );
        }
    }
}

/// Refuses a cell that has both `split` and `benchmarks`. Its share would differ between the base and the change.
pub(crate) fn split_benchmarks(definition: &Definition, report: &mut Diagnostics) {
    let has_both = |unit: &&Unit| {
        let files = definition.setting(unit, |it| it.benchmarks.as_ref());
        files.is_some_and(|files| !files.is_empty())
            && definition.setting(unit, |it| it.split.as_ref()).is_some()
    };
    let places = definition
        .units
        .iter()
        .filter(has_both)
        .map(|unit| unit.job);
    for job in BTreeSet::from_iter(places)
        .into_iter()
        .map(|place| &definition.jobs[place])
    {
        report.error(
            job.place_of("benchmarks"),
            format!(
                "job {} has `split`, so its shards would not run the same benchmarks on the base",
                quoted(&job.name)
            ),
            "measure them in a job of their own, or divide them by `$WEFT_SHARD` without `split`",
        );
    }
}
