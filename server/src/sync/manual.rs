//! Runs that a person asks for: of a branch, a tag, a schedule or a commit.

use itertools::Itertools;
use weft_pipelines::{ManualInput, Names, Pipeline, Selector};
use weft_protocol::{RunEvent, RunId, Sha, StartRun};

use super::{branch, repositories, schedules, tags};
use crate::audit;
use crate::mirrors::Mirror;
use crate::platform::error::{Error, Result};
use crate::platform::text;
use crate::repos::Repo;
use crate::runs::{self, Detached, Inputs, NewRun};
use crate::services::Services;

/// As git has it.
const SHORTEST_COMMIT_ID: usize = 4;

/// Fetches what `request` names, and starts a run of it.
pub(crate) async fn start_manual_run(
    services: &Services,
    actor: &str,
    repo: &Repo,
    request: &StartRun,
) -> Result<RunId> {
    let mirror = services.mirrors.open(repo).await?;
    let finder = Finder {
        mirror: &mirror,
        actor,
    };
    let name = request.branch.trim();
    let mut run = match &request.schedule {
        Some(schedule) => finder.scheduled(schedule.trim(), name).await?,
        None => finder.named(name).await?,
    };
    // A run whose pipeline is missing or broken starts, and says so itself.
    let pipeline = pipeline_of(&mirror, &run).await?;
    let has_pipeline = pipeline.is_some();
    if let Some(cells) = &request.cells {
        let names = pipeline.as_ref().map(Names::of_pipeline);
        let cells = Selector::for_plan(cells, &names.unwrap_or_default());
        run.inputs.cells = Some(cells.map_err(|error| Error::BadRequest(error.to_string()))?);
    }
    if let Some(pipeline) =
        pipeline.filter(|_| run.event == RunEvent::Manual || !request.inputs.is_empty())
    {
        pipeline
            .check_inputs(&request.inputs)
            .map_err(Error::BadRequest)?;
        run.inputs.given.clone_from(&request.inputs);
    }
    let subject = format!("{} at {}", run.branch, run.commit);
    let mut tx = services.begin().await?;
    if has_pipeline {
        repositories::wake(&mut tx, repo.id).await?;
    }
    let id = runs::create(&mut tx, run).await?;
    let detail = format!("run {id}, {subject}");
    audit::record(&mut tx, actor, Some(repo.id), "run.start", &detail).await?;
    tx.commit().await?;
    Ok(id)
}

/// The inputs that a run of `name` takes.
pub(crate) async fn inputs_of(
    services: &Services,
    repo: &Repo,
    name: &str,
) -> Result<Vec<ManualInput>> {
    let mirror = services.mirrors.open(repo).await?;
    let run = Finder {
        mirror: &mirror,
        actor: "",
    }
    .named(name)
    .await?;
    let pipeline = pipeline_of(&mirror, &run).await?;
    Ok(pipeline
        .map(|pipeline| pipeline.manual_inputs().to_vec())
        .unwrap_or_default())
}

async fn pipeline_of(mirror: &Mirror<'_>, run: &NewRun) -> Result<Option<Pipeline>> {
    Ok(branch::pipeline_at(mirror, &run.branch, &run.commit)
        .await?
        .and_then(Result::ok))
}

/// Finds the run that a name stands for.
struct Finder<'a> {
    mirror: &'a Mirror<'a>,
    actor: &'a str,
}

impl Finder<'_> {
    async fn named(&self, name: &str) -> Result<NewRun> {
        let repo = self.mirror.repo;
        let only_tag = name.strip_prefix("refs/tags/");
        let only_branch = name.strip_prefix("refs/heads/");
        let bare = only_tag.or(only_branch).unwrap_or(name);
        if only_tag.is_none()
            && let Some(tip) = self.mirror.fetch_branch(bare).await?
        {
            return Ok(NewRun::new(
                repo.id,
                RunEvent::Manual,
                bare,
                tip,
                self.actor,
            ));
        }
        if only_branch.is_none()
            && let Some(commit) = self.mirror.fetch_tag(bare).await?
        {
            let event = match tags::is_run(self.mirror, bare, &commit).await? {
                true => RunEvent::Tag,
                false => RunEvent::Manual,
            };
            return Ok(tags::new_run(repo.id, event, bare, commit, self.actor));
        }
        let pipeline = self.default_pipeline().await?;
        if pipeline
            .iter()
            .flat_map(Pipeline::schedules)
            .any(|schedule| schedule.name == name)
        {
            return self.scheduled(name, "").await;
        }
        let commit = self.commit(name).await?.ok_or_else(|| {
            Error::NotFound(format!(
                "{} has no branch {bare:?}, and no such tag, schedule or commit; push it first",
                repo.name
            ))
        })?;
        Ok(NewRun {
            inputs: Inputs {
                detached: Some(Detached::Commit),
                ..Inputs::default()
            },
            ..NewRun::new(
                repo.id,
                RunEvent::Manual,
                commit.to_string(),
                commit,
                self.actor,
            )
        })
    }

    /// The commit with this id, which may be cut short. A forge also hands out the commits of forks, and a manual run would
    /// give them secrets, so it must be on a branch or a tag.
    async fn commit(&self, id: &str) -> Result<Option<Sha>> {
        if id.len() < SHORTEST_COMMIT_ID || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        self.mirror.fetch_branches_and_tags().await?;
        let Some(commit) = self.mirror.resolve(id.to_owned()).await? else {
            return Ok(None);
        };
        let checked = commit.clone();
        if !self
            .mirror
            .with(move |git| git.is_published(&checked))
            .await?
        {
            return Err(Error::BadRequest(format!(
                "{} is on no branch or tag of {}; push it to one first",
                commit.short(),
                self.mirror.repo.name
            )));
        }
        Ok(Some(commit))
    }

    /// A run of the schedule `name` on `branch`. With none given, that is the default branch, or else the schedule's only one.
    async fn scheduled(&self, name: &str, branch: &str) -> Result<NewRun> {
        let repo = self.mirror.repo;
        let pipeline = self.default_pipeline().await?;
        let all = pipeline.as_ref().map_or(&[][..], Pipeline::schedules);
        let Some(schedule) = all.iter().find(|schedule| schedule.name == name) else {
            let names = all.iter().map(|schedule| &schedule.name).collect_vec();
            return Err(Error::NotFound(match names.is_empty() {
                true => format!(
                    "the pipeline of {} has no `triggers.schedule`",
                    repo.default_branch
                ),
                false => format!(
                    "there is no schedule {name:?}; use {}",
                    text::list(&names, 10)
                ),
            }));
        };
        let branch = if !branch.is_empty() {
            branch
                .strip_prefix("refs/heads/")
                .unwrap_or(branch)
                .to_owned()
        } else if schedule.applies_to(&repo.default_branch, &repo.default_branch) {
            repo.default_branch.clone()
        } else {
            let branches = self.mirror.fetch_branches().await?.into_iter();
            let only = branches
                .filter(|(branch, _)| schedule.applies_to(branch, &repo.default_branch))
                .exactly_one();
            let unclear =
                || format!("say which branch to run: `weft run BRANCH --schedule {name}`");
            only.map_err(|_| Error::BadRequest(unclear()))?.0
        };
        if !schedule.applies_to(&branch, &repo.default_branch) {
            return Err(Error::BadRequest(format!(
                "the schedule {name} is not for {branch}; add that to its `branches`, or run it without `--schedule`"
            )));
        }
        let tip = self.mirror.fetch_named_branch(&branch).await?;
        Ok(schedules::new_run(repo.id, name, branch, tip, self.actor))
    }

    /// The pipeline at the default branch's tip as it is now.
    async fn default_pipeline(&self) -> Result<Option<Pipeline>> {
        let branch = &self.mirror.repo.default_branch;
        let Some(tip) = self.mirror.fetch_branch(branch).await? else {
            return Ok(None);
        };
        Ok(branch::pipeline_at(self.mirror, branch, &tip)
            .await?
            .and_then(Result::ok))
    }
}
