//! Fetches, merges and plans a run. When its inputs change, this happens again on the same commits.
//!
//! While git, the forge or the blob store is away, the run says so and this task keeps trying. The model fails the run
//! once that has lasted too long, and the next plan that is made starts it again.

mod approval;
mod commits;
mod comparisons;
mod equivalence;
mod pipelines;
mod plan;
mod tag_branch;

use std::time::Duration;

use chrono::TimeDelta;
use sqlx::types::Json;
use weft_model::Problem;
use weft_model::run::Head;
use weft_protocol::{RunId, Sha, Timestamp};

pub(crate) use equivalence::compare_inputs;
pub(crate) use pipelines::{DefaultTip, pipeline_for, pipeline_in, valid_pipeline};
pub(crate) use tag_branch::{branch_of_tag, version_of};

use crate::platform::error::{Error, Result};
use crate::platform::tasks::Next;
use crate::platform::{Platform, text};
use crate::runs::{self, Command, Inputs, Prepared, RunRecord};
use crate::services::Services;

/// How long planning may take before the run says what it is waiting for, and how often that is looked at again.
const SLOW_AFTER: Duration = Duration::from_secs(20);
/// How long a run without a gate waits for a commit that its remote lacks. A force push has most likely taken it.
const WAIT_FOR_COMMIT: TimeDelta = TimeDelta::seconds(7);
const MAX_WHY: usize = 400;

/// A run that wants a plan, and the inputs to make it from.
struct Request {
    run: RunRecord,
    title: String,
    inputs: Inputs,
    base: Option<Sha>,
    /// The commit that an earlier plan was made for.
    tested: Option<Sha>,
    /// The pipeline that an earlier plan followed.
    pipeline: Option<Vec<u8>>,
    serves_pick: bool,
}

/// Why no plan was made.
enum NoPlan {
    /// None can be made from these inputs.
    Problem(Problem),
    /// The remote lacks a commit or a branch, which may yet appear.
    Missing(Error),
    Failed(Error),
}

impl<E: Into<Error>> From<E> for NoPlan {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// Makes the plan that a run is waiting for.
pub(crate) async fn plan_run(services: &Services, id: RunId) -> Result<Next> {
    let request = Request::read(services, id).await?;
    if !request.run.head.wants_plan() {
        return Ok(Next::Done);
    }
    let planning = async {
        let prepared = plan::make(services, &request).await?;
        let approval = approval::by_rule(services, &request.run, &prepared).await?;
        Ok(offer(services, id, &prepared, approval).await?)
    };
    let outcome = tokio::select! {
        outcome = planning => outcome,
        () = report_slowness(services, id) => return Ok(Next::Done),
    };
    let version = request.run.head.inputs_version;
    let has_waited = |period| {
        request
            .run
            .head
            .outage
            .as_ref()
            .is_some_and(|outage| services.clock.now() - outage.since >= period)
    };
    let command = match outcome {
        Ok(()) => return Ok(Next::Done),
        Err(NoPlan::Failed(error @ Error::Unavailable(_))) => return Err(error),
        Err(NoPlan::Problem(problem)) => Command::PlanFailed { version, problem },
        Err(NoPlan::Missing(error))
            if !request.run.event.gates() && has_waited(WAIT_FOR_COMMIT) =>
        {
            Command::PlanFailed {
                version,
                problem: Problem::Infrastructure(error.into_message()),
            }
        }
        Err(NoPlan::Missing(error) | NoPlan::Failed(error)) => outage(&error.into_message()),
    };
    Ok(next_try(
        &apply(services, id, command).await?,
        services.clock.now(),
    ))
}

/// Marks the plan of a run as out of date, for a server of an earlier release that changed its inputs and could not.
pub(crate) async fn count_changed_inputs(services: &Services, id: RunId) -> Result<Next> {
    if runs::record(services, id).await?.head.has_current_plan() {
        apply(services, id, Command::InputsChanged).await?;
    }
    plan_run(services, id).await
}

impl Request {
    /// The branch that the pipeline sees, which is empty for a run of a tag or a commit.
    fn branch(&self) -> &str {
        match self.inputs.detached {
            Some(_) => "",
            None => &self.run.branch,
        }
    }

    async fn read(platform: &Platform, id: RunId) -> Result<Self> {
        // The version is read before the inputs, so a plan is never taken for newer than it is.
        let run = runs::record(platform, id).await?;
        let row = sqlx::query!(
            r#"select title, inputs as "inputs: Json<Inputs>", base as "base: Sha", tested as "tested: Sha",
                   case when plan is not null then pipeline end as pipeline,
                   exists (select from runs parent where parent.id = runs.parent_id and parent.event = 'pick')
                       as "serves_pick!"
               from runs where id = $1"#,
            id.0
        );
        let row = row.fetch_one(&platform.db).await?;
        Ok(Self {
            run,
            title: row.title,
            inputs: row.inputs.0,
            base: row.base,
            tested: row.tested,
            pipeline: row.pipeline,
            serves_pick: row.serves_pick,
        })
    }
}

async fn offer(
    platform: &Platform,
    id: RunId,
    prepared: &Prepared,
    approval: Option<approval::ByRule>,
) -> Result<()> {
    let mut tx = platform.begin().await?;
    let mut run = runs::lock(&mut tx, id).await?;
    if let Some(approval) = approval {
        approval.give(&mut run).await?;
    }
    run.offer_plan(prepared).await?;
    tx.commit().await
}

async fn apply(platform: &Platform, id: RunId, command: Command) -> Result<Head> {
    let mut tx = platform.begin().await?;
    let applied = runs::apply(&mut tx, id, command).await?;
    tx.commit().await?;
    Ok(applied.run.head)
}

fn outage(why: &str) -> Command {
    Command::Outage {
        why: text::clip(&text::one_line(why), MAX_WHY),
        cell: None,
    }
}

/// Has a run say that its fetch is slow, for as long as that lasts. Returns if the run stops wanting a plan.
async fn report_slowness(platform: &Platform, id: RunId) {
    loop {
        platform.clock.sleep(SLOW_AFTER).await;
        // In a task of its own, since the planning may be holding the run's lock, and must go on to release it.
        let platform = platform.clone();
        let noted = tokio::spawn(async move {
            apply(
                &platform,
                id,
                outage("the fetch from the git remote has not finished"),
            )
            .await
        });
        if matches!(noted.await, Ok(Ok(head)) if !head.wants_plan()) {
            return;
        }
    }
}

/// When to plan again: soon at first, and ever more rarely once the run has failed.
fn next_try(head: &Head, now: Timestamp) -> Next {
    if !head.wants_plan() {
        return Next::Done;
    }
    let waited = head
        .outage
        .as_ref()
        .map_or(TimeDelta::zero(), |outage| now - outage.since);
    let pause = match head.awaits_recovery() {
        false => (waited / 4).clamp(TimeDelta::seconds(1), TimeDelta::seconds(15)),
        true => (waited / 60).clamp(TimeDelta::seconds(15), TimeDelta::minutes(5)),
    };
    Next::At(now + pause)
}
