//! Fetches, merges and plans a run. When its inputs change, this runs again on the same commits.

use sqlx::types::Json;
use weft_git::{Merge, PipelineFile, PlanError, PlanRequest, Planned};
use weft_pipelines::{CellId, Context, Event, Pipeline, Plan};
use weft_protocol::{PullNumber, RepoId, Run, RunEvent, RunId, RunStatus, Sha};

use super::create::MAX_TITLE;
use super::plan::Prepared;
use super::{Inputs, finish, plan};
use crate::app::App;
use crate::error::{Error, Result};
use crate::mirrors::{Mirror, branch_ref, branch_refspec, pull_refspec};
use crate::repos::{self, Repo};
use crate::tasks::Next;
use crate::{github, text};

/// With the pauses between them, these take about seven seconds.
const TRIES: u32 = 4;
/// How far back a baseline is looked for.
const ANCESTORS: usize = 200;

struct Row {
    repo: RepoId,
    event: RunEvent,
    pr: Option<PullNumber>,
    branch: String,
    commit: Sha,
    base: Option<Sha>,
    tested: Option<Sha>,
    title: String,
    fork: bool,
    inputs: Json<Inputs>,
    status: RunStatus,
    superseded: bool,
    /// The one that it was planned by, if it has been.
    pipeline: Option<Vec<u8>>,
    serves_pick: bool,
    /// An earlier run may have left a verdict on its commit.
    follows_another: bool,
}

enum Stop {
    /// The run can have no plan, for this reason.
    Problem(String),
    Error(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

pub(crate) async fn prepare(app: &App, id: RunId, failures: u32) -> anyhow::Result<Next> {
    let row = sqlx::query_as!(
        Row,
        r#"select repo_id as repo, event as "event: RunEvent", pr as "pr: PullNumber", branch, commit as "commit: Sha",
               base as "base: Sha", tested as "tested: Sha", title, fork, inputs as "inputs: Json<Inputs>",
               status as "status: RunStatus", superseded, case when plan is not null then pipeline end as pipeline,
               exists (select from runs parent where parent.id = runs.parent_id and parent.event = 'pick')
                   as "serves_pick!",
               exists (select from runs other where (other.repo_id, other.commit) = (runs.repo_id, runs.commit)
                   and other.id < runs.id and other.event in ('pull_request', 'merge_group')) as "follows_another!"
           from runs where id = $1"#,
        id.0
    );
    let row = row.fetch_one(&app.db).await?;
    if row.superseded || (row.status == RunStatus::Cancelled && row.pipeline.is_none()) {
        return Ok(Next::Done);
    }
    let repo = repos::get(app, row.repo).await?;
    // The gate goes pending beside the fetch. That is waited for only where its order shows: over an earlier verdict,
    // and before a verdict that takes no job.
    let is_new_gate = row.event.gates() && row.tested.is_none() && failures == 0;
    if is_new_gate && row.follows_another {
        github::until_gate_is_shut(app, repo.id, &row.commit).await?;
    }
    let prepared = make_plan(app, &repo, &row).await;
    let ends_here =
        prepared.as_ref().map_or_else(|stop| matches!(stop, Stop::Problem(_)), |it| it.plan.cells.is_empty());
    if is_new_gate && ends_here {
        github::until_gate_is_shut(app, repo.id, &row.commit).await?;
    }
    let stored = async { Ok(plan::store(app, id, &prepared?).await?) };
    match stored.await {
        Ok(()) => {}
        Err(Stop::Problem(problem)) => finish::fail(app, id, &problem, false).await?,
        Err(Stop::Error(error)) if failures + 1 < TRIES || matches!(error, Error::Unavailable(_)) => {
            return Err(error.into());
        }
        Err(Stop::Error(error)) => {
            let unreachable = matches!(error, Error::Upstream(_));
            finish::fail(app, id, &format!("{}{}", Run::CANNOT_PLAN, error.into_message()), unreachable).await?;
        }
    }
    Ok(Next::Done)
}

async fn make_plan(app: &App, repo: &Repo, row: &Row) -> Result<Prepared, Stop> {
    let mirror = Mirror::open(app, repo).await?;
    let Source { tested, base, tree } = source(&mirror, row).await?;
    let request = PlanRequest {
        tested: tested.clone(),
        base: base.clone(),
        head: row.commit.clone(),
        pipeline: None,
        fallback: repos::stored_pipeline(app, repo.id, &row.branch).await?,
        context: context(app, repo, row, &tested),
    };
    let keep_merge = async {
        match &base {
            Some(base) if row.tested.is_none() && tested != row.commit => Ok(mirror.keep(&tested, base).await?),
            _ => Ok(()),
        }
    };
    let (Planned { mut plan, pipeline, .. }, (), (tree, title, ancestors)) = tokio::try_join!(
        run_planner(&mirror, repo, row, request),
        keep_merge,
        history(&mirror, row, &tested, &base, tree)
    )?;
    narrow(&mut plan, &row.inputs).map_err(Stop::Problem)?;

    let into_release =
        || Pipeline::parse(&pipeline.name, &pipeline.bytes).is_ok_and(|it| it.is_release_branch(&row.branch));
    Ok(Prepared {
        for_release: row.serves_pick || row.event == RunEvent::Pick || into_release(),
        needs_no_approval: row.fork && plan.cells.is_empty() && keeps_pipeline(&mirror, &base, &pipeline).await?,
        reuse: !row.inputs.fresh && !matches!(row.event, RunEvent::Manual | RunEvent::Schedule),
        tested,
        base,
        tree,
        title,
        ancestors,
        plan,
        pipeline,
    })
}

struct Source {
    tested: Sha,
    base: Option<Sha>,
    tree: Option<Sha>,
}

async fn source(mirror: &Mirror<'_>, row: &Row) -> Result<Source, Stop> {
    let (tested, base) = match (&row.tested, row.event, row.pr) {
        (Some(tested), ..) => (tested, row.base.clone()),
        (None, RunEvent::PullRequest, Some(number)) => return merge(mirror, row, number).await,
        (None, RunEvent::MergeGroup, _) => (&row.commit, Some(mirror.fetch_named_branch(&row.branch).await?)),
        (None, ..) => (&row.commit, row.base.clone()),
    };
    mirror.ensure(tested).await?;
    // A force push can take the old tip away. The planner then cannot read the change, and runs everything.
    if let Some(base) = &base
        && let Err(error) = mirror.ensure(base).await
        && !matches!(error, Error::NotFound(_))
    {
        return Err(error.into());
    }
    Ok(Source { tested: tested.clone(), base, tree: None })
}

async fn merge(mirror: &Mirror<'_>, row: &Row, number: PullNumber) -> Result<Source, Stop> {
    let merge_here = || {
        let (branch, head) = (branch_ref(&row.branch), row.commit.clone());
        mirror.with(move |git| {
            let Some(base) = git.resolve(&branch)? else { return Ok(Err(weft_git::Error::Missing(branch))) };
            Ok::<_, Error>(git.merge(&base, &head).map(|merge| (base, merge)))
        })
    };
    let both = vec![branch_refspec(&row.branch), pull_refspec(number)];
    let fetched = mirror.fetch(both).await.is_ok();
    let merged = match fetched.then(merge_here) {
        Some(merged) => Some(merged.await?).filter(|merged| !matches!(merged, Err(weft_git::Error::Missing(_)))),
        None => None,
    };
    let merged = match merged {
        Some(merged) => merged,
        // GitHub moves the pull request's ref a moment after it sends the event.
        None => {
            mirror.fetch_named_branch(&row.branch).await?;
            mirror.ensure(&row.commit).await?;
            merge_here().await?
        }
    };
    match merged {
        Ok((base, Merge::Clean { commit, tree })) => Ok(Source { tested: commit, base: Some(base), tree: Some(tree) }),
        Ok((_, Merge::Conflict { files })) => {
            let place = if files.is_empty() { String::new() } else { format!(" in {}", text::list(&files, 5)) };
            Err(Stop::Problem(format!("Merge conflict with {}{place}; merge or rebase, then push.", row.branch)))
        }
        Err(weft_git::Error::Unrelated(..)) => {
            Err(Stop::Problem(format!("This change shares no history with {}; rebase it, then push.", row.branch)))
        }
        Err(error) => Err(error.into()),
    }
}

/// The tested tree, the subject of a run that has no title, and where to look for a baseline.
async fn history(
    mirror: &Mirror<'_>,
    row: &Row,
    tested: &Sha,
    base: &Option<Sha>,
    tree: Option<Sha>,
) -> Result<(Sha, Option<String>, Vec<Sha>), Stop> {
    let (tested, untitled) = (tested.clone(), row.title.is_empty() && row.pr.is_none());
    let target = base.clone().filter(|_| row.event.gates() || row.event == RunEvent::Pick);
    let read = mirror.with(move |git| {
        let ancestors = match target {
            Some(target) => git.first_parents(&target, ANCESTORS)?,
            None => git.first_parents(&tested, ANCESTORS + 1)?.into_iter().skip(1).collect(),
        };
        let subject = untitled.then(|| git.subject(&tested)).transpose()?;
        let tree = tree.map_or_else(|| git.tree(&tested), Ok)?;
        Ok::<_, weft_git::Error>((tree, subject.map(|subject| text::clip(&subject, MAX_TITLE)), ancestors))
    });
    Ok(read.await?)
}

fn context(app: &App, repo: &Repo, row: &Row, tested: &Sha) -> Context {
    let inputs = &row.inputs;
    let event = inputs.plan_as.clone().unwrap_or_else(|| match row.event {
        RunEvent::PullRequest => Event::PullRequest,
        RunEvent::MergeGroup => Event::MergeGroup,
        RunEvent::Push => Event::Push,
        RunEvent::Pick => Event::Pick,
        RunEvent::Schedule => Event::Schedule(inputs.schedule.clone()),
        RunEvent::Manual | RunEvent::Baseline | RunEvent::Bisect => Event::Manual,
    });
    // Cells that are asked for by name run even where the trigger would not choose them.
    let everything = inputs.only.as_ref().and_then(|_| "all".parse().ok());
    let is_pull_request = row.event == RunEvent::PullRequest;
    Context {
        default_branch: repo.default_branch.clone(),
        commit: tested.to_string(),
        title: if is_pull_request { row.title.clone() } else { String::new() },
        labels: inputs.labels.clone(),
        draft: inputs.draft,
        is_pull_request,
        requested: inputs.requested.iter().chain(&inputs.cells).cloned().chain(everything).collect(),
        ..Context::new(event, &row.branch, app.clock.now().date_naive())
    }
}

async fn run_planner(mirror: &Mirror<'_>, repo: &Repo, row: &Row, mut request: PlanRequest) -> Result<Planned, Stop> {
    let plan = |request: PlanRequest| mirror.with(move |git| Ok::<_, Error>((weft_git::plan(git, &request), request)));
    let mut planned;
    (planned, request) = plan(request).await?;
    if matches!(planned, Err(PlanError::NoPipeline)) {
        request.fallback = match row.pipeline.clone() {
            Some(bytes) => Some(PipelineFile { name: PipelineFile::NAMES[0].to_owned(), bytes }),
            None => default_pipeline(mirror, repo).await?,
        };
        (planned, _) = plan(request).await?;
    }
    planned.map_err(|error| match error {
        PlanError::NoPipeline => Stop::Problem("There is no .weft.yml; write one with `weft init`.".into()),
        PlanError::Git(error) => error.into(),
        PlanError::Pipeline(problems) => Stop::Problem(format!("{}\n\n{problems}", problems.summary())),
    })
}

async fn default_pipeline(mirror: &Mirror<'_>, repo: &Repo) -> Result<Option<PipelineFile>> {
    let Some(tip) = mirror.fetch_branch(&repo.default_branch).await? else { return Ok(None) };
    mirror.with(move |git| git.read_pipeline(&tip)).await
}

/// The pipeline that a run of `commit` on `branch` would use.
pub(crate) async fn pipeline_for(app: &App, repo: &Repo, branch: &str, commit: &Sha) -> Result<Option<PipelineFile>> {
    let (mirror, commit) = (Mirror::open(app, repo).await?, commit.clone());
    if let Some(own) = mirror.with(move |git| git.read_pipeline(&commit)).await? {
        return Ok(Some(own));
    }
    match repos::stored_pipeline(app, repo.id, branch).await? {
        None if branch != repo.default_branch => default_pipeline(&mirror, repo).await,
        stored => Ok(stored),
    }
}

/// A fork could otherwise turn the gate green, unseen, by emptying its own plan.
async fn keeps_pipeline(mirror: &Mirror<'_>, base: &Option<Sha>, used: &PipelineFile) -> Result<bool> {
    let Some(base) = base.clone() else { return Ok(false) };
    Ok(mirror.with(move |git| git.read_pipeline(&base)).await?.as_ref() == Some(used))
}

fn narrow(plan: &mut Plan, inputs: &Inputs) -> Result<(), String> {
    if let Some(only) = &inputs.only {
        let only: std::collections::HashSet<CellId> = only.iter().map(CellId::without_shard).collect();
        plan.keep(|cell| only.contains(&cell.id.without_shard()));
    }
    if let Some(selector) = &inputs.cells {
        plan.keep(|cell| selector.matches(cell));
        if plan.cells.is_empty() {
            return Err(format!("No cell matches `{selector}`; `weft plan --event manual` lists the cells."));
        }
    }
    Ok(())
}
