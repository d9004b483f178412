//! The task that moves a validation on.

use sqlx::types::Json;
use weft_pipelines::{CellId, Event};
use weft_protocol::{PickVerdict, RepoId, Run, RunEvent, RunId, RunStatus, Sha};

use super::compare::{Assessment, Child, ValidationRuns};
use super::store::{self, Validation};
use super::verdict::verdict;
use super::{land, pull_requests};
use crate::analysis;
use crate::platform::error::Result;
use crate::platform::tasks::Next;
use crate::platform::text;
use crate::repos::{self, Repo};
use crate::runs::{self, Inputs, NewRun};
use crate::services::Services;

/// After this many failures in a row, a validation says what went wrong in place of trying for ever.
pub(super) const TRIES: u32 = 6;

pub(super) async fn advance(
    services: &Services,
    repo: RepoId,
    id: RunId,
    failures: u32,
) -> Result<Next> {
    let repo = repos::get(services, repo).await?;
    let Some(mut validation) = pull_requests::validation_of(services, &repo, id, failures).await?
    else {
        return Ok(Next::Done);
    };
    if runs::record(services, id).await?.is_explaining {
        return Ok(Next::Done);
    }
    let run = analysis::run(services, id).await?;
    if run.head.finished_at.is_none() {
        return Ok(Next::Done);
    }
    if validation.judged_end != run.head.finished_at
        || validation.report.verdict == PickVerdict::Applies
    {
        let has_verdict = judge(services, &repo, &run, &mut validation, failures).await?;
        if !has_verdict {
            return Ok(Next::Done);
        }
    }
    if repo.active && !run.superseded && run.head.status != RunStatus::Cancelled {
        validation.report.comparison.benchmarks =
            analysis::notable_benchmarks(services, id).await?;
        land::deliver(services, &repo, &mut validation, failures).await?;
    }
    Ok(Next::Done)
}

/// Starts the next round, or gives the verdict.
async fn judge(
    services: &Services,
    repo: &Repo,
    run: &Run,
    validation: &mut Validation,
    failures: u32,
) -> Result<bool> {
    let Some(children) = finished_children(services, run.head.id).await? else {
        return Ok(false);
    };
    let standing = match run.head.status {
        RunStatus::Cancelled => Assessment::default(),
        _ => {
            ValidationRuns {
                services,
                validation,
                run,
                children: &children,
            }
            .standing()
            .await?
        }
    };
    let (round, stopped) = match next_round(services, repo, run, validation, &standing).await {
        Ok(round) => (round, None),
        Err(error) if failures + 1 < TRIES => return Err(error),
        Err(error) => (Vec::new(), Some(error.into_message())),
    };

    let mut tx = services.begin().await?;
    let locked = runs::lock(&mut tx, run.head.id)
        .await?
        .record()
        .head
        .clone();
    let now = sqlx::query!(
        r#"select finished_at, (select count(*) from runs where parent_id = $1 and not inputs ? 'comparisons') as "children!"
           from runs where id = $1"#,
        run.head.id.0
    );
    let now = now.fetch_one(&mut *tx).await?;
    // Whatever changed the run or added a child will ask for this task again.
    if now.finished_at != run.head.finished_at
        || now.children.unsigned_abs() != children.len() as u64
    {
        return Ok(false);
    }
    let outdated = (locked.superseded || !repo.active) && !round.is_empty();
    let stopped = stopped.or(outdated.then(|| "it was superseded".to_owned()));
    let is_over = stopped.is_some() || round.is_empty();
    let report = &mut validation.report;
    (report.verdict, report.summary) = match stopped {
        Some(why) => (
            PickVerdict::Inconclusive,
            format!("The comparison could not be finished: {why}."),
        ),
        None if is_over => verdict(run, report, &standing),
        None => (PickVerdict::Applies, progress(&report.onto, &standing)),
    };
    report.comparison = standing.comparison;
    report.problem = None;
    report.finished = is_over
        && (validation.land_on.is_none() || !repo.active || locked.status == RunStatus::Cancelled);
    if !is_over {
        for child in round {
            report
                .comparison
                .further_runs
                .push(runs::create(&mut tx, child).await?);
        }
    }
    validation.judged_end = run.head.finished_at;
    store::save(&mut tx, validation).await?;
    tx.commit().await?;
    Ok(is_over)
}

/// A run's children, or `None` while one of them still runs, or has yet to get its findings. No verdict waits
/// for a comparison of benchmarks.
async fn finished_children(services: &Services, run: RunId) -> Result<Option<Vec<Child>>> {
    let rows = sqlx::query!(
        r#"select id, inputs as "inputs: Json<Inputs>", finished_at, explaining from runs
           where parent_id = $1 and not inputs ? 'comparisons' order by id"#,
        run.0
    );
    let rows = rows.fetch_all(&services.db).await?;
    if rows
        .iter()
        .any(|row| row.finished_at.is_none() || row.explaining)
    {
        return Ok(None);
    }
    let mut children = Vec::new();
    for row in rows {
        let asked = row
            .inputs
            .only
            .iter()
            .flatten()
            .map(CellId::without_shard)
            .collect();
        children.push(Child {
            run: analysis::run(services, row.id.into()).await?,
            asked,
        });
    }
    Ok(Some(children))
}

/// Starts the runs that the comparison still lacks. The baseline comes first, so that all the
/// regressions share their rounds.
async fn next_round(
    services: &Services,
    repo: &Repo,
    run: &Run,
    validation: &Validation,
    standing: &Assessment,
) -> Result<Vec<NewRun>> {
    let report = &validation.report;
    let head = &run.head;
    let child = |event, commit: &Sha, title, cells: &[CellId]| NewRun {
        title,
        parent: Some(head.id),
        base: Some(report.base.clone()),
        inputs: Inputs {
            only: Some(cells.to_vec()),
            plan_as: Some(Event::Pick),
            ..Inputs::default()
        },
        ..NewRun::new(repo.id, event, &report.onto, commit.clone(), &head.actor)
    };
    if !standing.baseline.is_empty() {
        let title = format!("{} without the picks of run {}", report.onto, head.id);
        return Ok(vec![child(
            RunEvent::Baseline,
            &report.base,
            title,
            &standing.baseline,
        )]);
    }
    let mut round = Vec::new();
    for (step, cells) in &standing.trials {
        let mirror = services.mirrors.open(repo).await?;
        let commit = validation.commit_of(*step);
        // A step is among the ancestors of the validated commit, unless it was kept by itself.
        mirror
            .ensure(validation.commit_of(validation.steps.len() - 1))
            .await?;
        mirror.ensure(commit).await?;
        mirror.keep(commit, &report.base).await?;
        let title = format!(
            "The picks of run {} as far as {}",
            head.id, validation.steps[*step].adds
        );
        round.push(child(RunEvent::Bisect, commit, title, cells));
    }
    Ok(round)
}

fn progress(onto: &str, standing: &Assessment) -> String {
    match standing.baseline.len() {
        0 => format!(
            "Searching for the culprit of {}.",
            text::count(standing.comparison.regressions.len(), "regression")
        ),
        cells => format!(
            "Trying {} on the untouched {onto}.",
            text::count(cells, "failed cell")
        ),
    }
}
