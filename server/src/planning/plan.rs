//! Runs the planner on a run's commits, and gathers all else that storing its plan takes.

use std::collections::HashSet;

use weft_git::pick::Tip;
use weft_git::{PipelineFile, PlanError, PlanRequest, Planned};
use weft_model::Problem;
use weft_model::reuse::{RunFacts, Surroundings};
use weft_pipelines::{CellId, Context, Event, Plan};
use weft_protocol::{RunEvent, Sha};

use super::commits::{self, Commits};
use super::pipelines::{DefaultTip, default_pipeline, pipeline_in};
use super::{NoPlan, Request, branch_of_tag, comparisons, equivalence};
use crate::mirrors::Mirror;
use crate::platform::error::Result;
use crate::repos::{self, secrets};
use crate::runs::{Detached, Inputs, Prepared, artifacts};
use crate::services::Services;

pub(super) async fn make(services: &Services, request: &Request) -> Result<Prepared, NoPlan> {
    let run = &request.run;
    let repo = repos::get(services, run.repo).await?;
    let mirror = services.mirrors.open(&repo).await?.impatient();
    if run.head.awaits_recovery() {
        // What failed its cells may be something that planning does not need.
        services.blobs.try_writing(artifacts::FOLDER).await?;
        mirror.fetch_branch(&repo.default_branch).await?;
    }
    let commits = commits::fetch(&mirror, request).await?;
    let (planned, (ancestors, subject), named_in_tree, ()) = tokio::try_join!(
        run_planner(&mirror, request, &commits),
        commits::history(&mirror, request, &commits),
        mirror.named_variables(&commits.tree),
        keep_new_merge(&mirror, request, &commits)
    )?;
    let Planned { mut plan, pipeline } = planned.map_err(NoPlan::Problem)?;
    comparisons::add(services, &mut plan, &request.inputs).await?;
    narrow(&mut plan, &request.inputs).map_err(NoPlan::Problem)?;

    let Commits { tested, base, tree } = commits;
    let surroundings = Surroundings {
        repo: repo.id,
        tree,
        variables: RunFacts {
            event: run.event,
            branch: request.branch(),
            tag: request.inputs.detached.as_ref().and_then(Detached::tag),
            tested: &tested,
            base: base.as_ref(),
            pr: run.pr,
            title: &request.title,
        }
        .variables(),
        named_in_tree,
        secrets: if run.head.fork {
            None
        } else {
            Some(secrets::versions(services, repo.id).await?)
        },
    };
    let own_inputs = equivalence::own_inputs(&mirror, &surroundings, &plan.cells).await?;
    let is_into_release = || {
        pipeline
            .parse()
            .is_ok_and(|parsed| parsed.is_release_branch(&run.branch))
    };
    Ok(Prepared {
        version: run.head.inputs_version,
        title: request.title.clone(),
        // No verdict waits for a comparison of benchmarks, so it never gets a release's priority.
        for_release: request.inputs.comparisons.is_empty()
            && (request.serves_pick || run.event == RunEvent::Pick || is_into_release()),
        needs_no_approval: run.head.fork
            && plan.cells.is_empty()
            && keeps_pipeline(&mirror, base.as_ref(), &pipeline).await?,
        may_reuse: !request.inputs.fresh
            && !matches!(
                run.event,
                RunEvent::Manual | RunEvent::Schedule | RunEvent::Tag
            ),
        subject,
        tested,
        base,
        ancestors,
        plan,
        pipeline,
        surroundings,
        own_inputs,
    })
}

async fn keep_new_merge(mirror: &Mirror<'_>, request: &Request, commits: &Commits) -> Result<()> {
    match &commits.base {
        Some(base) if request.tested.is_none() && commits.tested != request.run.commit => {
            mirror.keep(&commits.tested, base).await
        }
        _ => Ok(()),
    }
}

/// Plans by the commit's own pipeline or a stored one, and else by the one that the run or the default branch has.
async fn run_planner(
    mirror: &Mirror<'_>,
    request: &Request,
    commits: &Commits,
) -> Result<Result<Planned, Problem>> {
    let mut context = context(mirror, request, &commits.tested);
    if let Some(name) = request.inputs.detached.as_ref().and_then(Detached::tag) {
        let (name, commit) = (name.to_owned(), request.run.commit.clone());
        context.tag_branch = branch_of_tag(mirror, &Tip { name, commit }).await?;
    }
    let plan_with = async |fallback| {
        let plan_request = PlanRequest {
            tested: commits.tested.clone(),
            base: commits.base.clone(),
            head: request.run.commit.clone(),
            pipeline: None,
            fallback,
            context: context.clone(),
        };
        let planned = mirror.with(move |git| match weft_git::plan(git, &plan_request) {
            Ok(planned) => Ok(Ok(planned)),
            Err(PlanError::NoPipeline) => Ok(Err(Problem::NoPipeline)),
            Err(PlanError::Pipeline(problems)) => Ok(Err(Problem::BadPipeline {
                summary: problems.summary(),
                details: problems.to_string(),
            })),
            Err(PlanError::Git(error)) => Err(error),
        });
        planned.await
    };
    let stored =
        repos::stored_pipeline(mirror.platform(), request.run.repo, &request.run.branch).await?;
    let planned = plan_with(stored).await?;
    if !matches!(planned, Err(Problem::NoPipeline)) {
        return Ok(planned);
    }
    if let Some(base) = &commits.base
        && request.run.event.gates()
        && pipeline_in(mirror, base.clone()).await?.is_some()
    {
        return Ok(Err(Problem::PipelineDeleted));
    }
    let fallback = match request.pipeline.clone() {
        Some(stored) => Some(PipelineFile::from_stored(stored)),
        None => default_pipeline(mirror, DefaultTip::Fetched).await?,
    };
    plan_with(fallback).await
}

fn context(mirror: &Mirror<'_>, request: &Request, tested: &Sha) -> Context {
    let inputs = &request.inputs;
    let event = inputs
        .plan_as
        .clone()
        .unwrap_or_else(|| match request.run.event {
            RunEvent::PullRequest => Event::PullRequest,
            RunEvent::MergeGroup => Event::MergeGroup,
            RunEvent::Push => Event::Push,
            RunEvent::Tag => Event::Tag,
            RunEvent::Pick => Event::Pick,
            RunEvent::Schedule => Event::Schedule(inputs.schedule.clone()),
            RunEvent::Manual | RunEvent::Baseline | RunEvent::Bisect => Event::Manual,
        });
    // Cells that are asked for by name run even where the trigger would not choose them.
    let everything = inputs.only.as_ref().and_then(|_| "job=*".parse().ok());
    let is_pull_request = request.run.event == RunEvent::PullRequest;
    Context {
        default_branch: mirror.repo.default_branch.clone(),
        commit: tested.to_string(),
        title: if is_pull_request {
            request.title.clone()
        } else {
            String::new()
        },
        labels: inputs.labels.clone(),
        draft: inputs.draft,
        is_pull_request,
        inputs: inputs.given.clone(),
        may_deploy: !request.run.head.fork
            && !request.run.event.explains_another()
            && request.run.event != RunEvent::Pick,
        requested: inputs
            .requested
            .iter()
            .chain(&inputs.cells)
            .cloned()
            .chain(everything)
            .collect(),
        ..Context::new(
            event,
            request.branch(),
            mirror.platform().clock.now().date_naive(),
        )
    }
}

/// Whether the plan follows the base's own pipeline. A fork could otherwise turn the gate green, unseen, by emptying
/// its own plan.
async fn keeps_pipeline(
    mirror: &Mirror<'_>,
    base: Option<&Sha>,
    used: &PipelineFile,
) -> Result<bool> {
    let Some(base) = base else { return Ok(false) };
    Ok(pipeline_in(mirror, base.clone()).await?.as_ref() == Some(used))
}

/// Cuts a plan down to the cells that were asked for, and their needs.
fn narrow(plan: &mut Plan, inputs: &Inputs) -> Result<(), Problem> {
    if let Some(only) = &inputs.only {
        let only: HashSet<CellId> = only.iter().map(CellId::without_shard).collect();
        plan.keep(|cell| only.contains(&cell.id.without_shard()));
    }
    if let Some(selector) = &inputs.cells {
        plan.keep(|cell| selector.matches(cell));
        if plan.cells.is_empty() {
            return Err(Problem::NoCellMatches(selector.clone()));
        }
    }
    Ok(())
}
