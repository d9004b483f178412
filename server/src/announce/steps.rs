//! Tells a merged pull request that bisection has traced a slower benchmark to it.

use std::collections::BTreeMap;

use weft_protocol::{
    BenchmarkChange, BenchmarkCounts, Benchmarks, BreakingCommit, CellBenchmarks, RepoId, RunId,
    Sha,
};

use crate::forge::markdown::{Document, code};
use crate::platform::error::{Error, Result};
use crate::platform::tasks::Next;
use crate::services::Services;
use crate::{analysis, repos, runs};

const TOPIC: &str = "slower";

/// Comments on the pull request of each commit that a run's searches have found.
pub(crate) async fn tell_of_steps(services: &Services, repo: RepoId, id: RunId) -> Result<Next> {
    comment(services, repo, id)
        .await
        .map(|()| Next::Done)
        .or_else(Error::unless_declined)
}

async fn comment(services: &Services, repo: RepoId, id: RunId) -> Result<()> {
    let repo = repos::active(services, repo).await?;
    let Some(repo) = repo.filter(|repo| repo.is_reported()) else {
        return Ok(());
    };
    let cells = analysis::notable_benchmarks(services, id).await?;
    let steps = cells.iter().flat_map(|cell| &cell.benchmarks.slower);
    let culprits: BTreeMap<&Sha, _> = steps
        .filter_map(culprit_of)
        .map(|culprit| (&culprit.commit, culprit.pr))
        .collect();
    for (commit, pr) in culprits {
        let branch = runs::record(services, id).await?.branch;
        let merged = services.forge.pull_that_merged(&repo, &branch, commit, pr);
        let Some(number) = merged.await? else {
            continue;
        };
        let mut document = Document::default();
        document.add(format!(
            "### Weft: this change slowed {} down",
            code(&branch)
        ));
        document.add(format!("These steps came with {commit}."));
        let blamed = Vec::from_iter(cells.iter().filter_map(|cell| steps_of(commit, cell)));
        analysis::add_benchmark_changes(&mut document, &services.public_url, id, &blamed);
        let body = document.finish(&format!("[Run {id}]({})", services.run_url(id)));
        let topic = format!("{TOPIC}-{}", commit.short());
        services.forge.comment(&repo, number, &topic, &body).await?;
    }
    Ok(())
}

fn culprit_of(step: &BenchmarkChange) -> Option<&BreakingCommit> {
    step.bisection.as_ref()?.culprit.as_ref()
}

/// The cell with only the slower benchmarks that `commit` is blamed for, if there are any.
fn steps_of(commit: &Sha, cell: &CellBenchmarks) -> Option<CellBenchmarks> {
    let mut slower = cell.benchmarks.slower.clone();
    slower.retain(|step| culprit_of(step).is_some_and(|culprit| culprit.commit == *commit));
    (!slower.is_empty()).then(|| CellBenchmarks {
        cell: cell.cell.clone(),
        benchmarks: Benchmarks {
            counts: BenchmarkCounts {
                slower: slower.len() as u32,
                ..BenchmarkCounts::default()
            },
            slower,
            faster: Vec::new(),
            unclear: Vec::new(),
            ..cell.benchmarks.clone()
        },
    })
}
