//! Plans a change in this clone, as the server would.

use std::path::PathBuf;

use weft_git::{Error, Merge, PlanRequest, Repository, Sha};
use weft_pipelines::text::{nearest, some_of};
use weft_pipelines::{Context, Event, Pipeline, Plan};

use crate::exit::Failure;
use crate::local::{self, failure, present_state, read_pipeline, repository, revision};
use crate::values::name_and_value;

/// The change to plan, and the event to plan it for.
#[derive(clap::Args)]
pub(super) struct Change {
    /// What the change is merged into [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The change [default: the working tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// A file that stands for the pipeline of both the base and the head
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    /// pull_request, merge_group, push, tag, pick, manual, schedule, or a schedule's name
    #[arg(long, default_value = "pull_request")]
    event: String,
    /// The branch merged into, or pushed to [default: the name of the base]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The pull request's title
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// A label of the pull request; may be repeated
    #[arg(long = "label", value_name = "NAME")]
    labels: Vec<String>,
    /// The pull request is a draft
    #[arg(long)]
    draft: bool,
    /// A value for one of the pipeline's manual inputs; may be repeated
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = name_and_value)]
    inputs: Vec<(String, String)>,
}

impl Change {
    pub(super) fn plan(&self) -> Result<(Plan, Context), Failure> {
        self.plan_on(Event::from_name(&self.event))
    }

    fn plan_on(&self, event: Event) -> Result<(Plan, Context), Failure> {
        let repository = repository()?;
        let default = repository.default_branch()?;
        let default_branch = default.as_ref().map_or("main", |(name, _)| name).to_owned();
        let (base, branch) = match &self.base {
            Some(base) => (
                Some(revision(&repository, base)?),
                branch_of(&repository, base)?,
            ),
            None => (default.as_ref().map(|(_, tip)| tip.clone()), None),
        };
        let head = match &self.head {
            Some(head) => revision(&repository, head)?,
            None => present_state(&repository)?,
        };
        let base =
            base.filter(|_| !matches!(event, Event::Manual | Event::Tag | Event::Schedule(_)));
        let (tested, warning) = match &base {
            Some(base) if event != Event::Push => merged(&repository, base, &head)?,
            _ => (head.clone(), None),
        };
        let branch = self
            .branch
            .clone()
            .or(branch)
            .unwrap_or_else(|| default_branch.clone());
        let context = Context {
            default_branch,
            commit: head.to_string(),
            title: self.title.clone().unwrap_or_default(),
            labels: self.labels.clone(),
            draft: self.draft,
            inputs: self.inputs.iter().cloned().collect(),
            ..local::context(event, &branch)
        };
        let pipeline = self.pipeline.as_deref().map(read_pipeline).transpose()?;
        let fallback = match &default {
            Some((_, tip)) if pipeline.is_none() => repository.read_pipeline(tip)?,
            _ => None,
        };
        let request = PlanRequest {
            tested,
            base,
            head,
            pipeline,
            fallback,
            context,
        };
        let mut planned = weft_git::plan(&repository, &request).map_err(failure)?;
        let context = &request.context;
        if matches!(context.event, Event::Tag | Event::Schedule(Some(_)))
            || !context.inputs.is_empty()
        {
            let file = &planned.pipeline;
            let pipeline = file.parse().map_err(|problems| failure(problems.into()))?;
            // A schedule may be called `tag` in a pipeline that lacks that trigger.
            let schedule = Event::Schedule(Some(self.event.clone()));
            if context.event == Event::Tag && pipeline.has_event(&schedule) {
                return self.plan_on(schedule);
            }
            check_event(&context.event, &pipeline)?;
            if !context.inputs.is_empty() {
                pipeline
                    .check_inputs(&context.inputs)
                    .map_err(Failure::usage)?;
            }
        }
        planned.plan.warnings.splice(..0, warning);
        Ok((planned.plan, request.context))
    }
}

/// The head as merged into the base, or else the head alone and a warning.
fn merged(
    repository: &Repository,
    base: &Sha,
    head: &Sha,
) -> Result<(Sha, Option<String>), Failure> {
    let obstacle = match repository.merge(base, head) {
        Ok(Merge::Clean { commit, .. }) => return Ok((commit, None)),
        Ok(Merge::Conflict { files }) if files.is_empty() => {
            "the head conflicts with the base".to_owned()
        }
        Ok(Merge::Conflict { files }) => {
            format!("the head conflicts with the base in {}", some_of(files))
        }
        Err(error @ (Error::Unrelated(..) | Error::Failed { .. } | Error::Missing(_))) => {
            error.to_string()
        }
        Err(error) => return Err(error.into()),
    };
    Ok((
        head.clone(),
        Some(format!(
            "the head is planned alone, not as merged: {obstacle}"
        )),
    ))
}

/// The branch that a revision such as `origin/rel-1.2~3` starts from, if it does from one.
fn branch_of(repository: &Repository, revision: &str) -> Result<Option<String>, Failure> {
    let name = revision.split(['~', '^']).next().unwrap_or(revision);
    let name = ["refs/heads/", "refs/remotes/"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name);
    if matches!(name, "HEAD" | "@") {
        return Ok(repository.current_branch()?);
    }
    let on_remote = name.split_once('/').map_or(name, |(_, branch)| branch);
    for (folder, branch) in [
        ("heads", name),
        ("remotes", on_remote),
        ("remotes/origin", name),
        ("tags", name),
    ] {
        if branch != "HEAD"
            && repository
                .resolve(&format!("refs/{folder}/{name}"))?
                .is_some()
        {
            return Ok(Some(branch.to_owned()));
        }
    }
    Ok(None)
}

/// Any name that is no trigger's was taken for a schedule's, which only the pipeline can confirm.
fn check_event(event: &Event, pipeline: &Pipeline) -> Result<(), Failure> {
    let Event::Schedule(Some(name)) = event else {
        return Ok(());
    };
    if pipeline.has_event(event) {
        return Ok(());
    }
    let schedules = pipeline
        .schedules()
        .iter()
        .map(|schedule| schedule.name.as_str());
    let known: Vec<&str> = Event::ALL
        .iter()
        .map(|event| event.trigger())
        .chain(schedules)
        .collect();
    let help = match nearest(name, known.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("use one of: {}", known.join(", ")),
    };
    Err(Failure::usage(format_args!(
        "unknown event `{name}`; {help}"
    )))
}
