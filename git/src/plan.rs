//! The one way from commits to a plan, so that the server and the CLI cannot disagree.

use weft_pipelines::change::Change;
use weft_pipelines::{Context, Diagnostics, Event, Plan};

use crate::{Error, PipelineFile, Repository, Sha};

#[derive(Clone, Debug)]
pub struct PlanRequest {
    /// The commit that the cells check out: `head` as merged into `base`, or `head` itself.
    pub tested: Sha,
    /// What `head` is merged into, or was pushed onto. Without one, nothing is left out for being unchanged.
    pub base: Option<Sha>,
    pub head: Sha,
    /// Stands for the pipeline on both sides. What it includes comes from `tested`.
    pub pipeline: Option<PipelineFile>,
    /// Stands for the pipeline of a commit that holds none. What it includes comes from that commit, unless it has
    /// brought its own.
    pub fallback: Option<PipelineFile>,
    pub context: Context,
}

#[derive(Clone, Debug)]
pub struct Planned {
    pub plan: Plan,
    /// The pipeline that the plan follows.
    pub pipeline: PipelineFile,
}

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("there is no .weft.yml at the top of the repository; `weft init` writes one")]
    NoPipeline,
    #[error(transparent)]
    Pipeline(#[from] Diagnostics),
    #[error(transparent)]
    Git(#[from] Error),
}

/// Plans a change. A diff that cannot be read is no error: everything runs, and the plan says why.
pub fn plan(repository: &Repository, request: &PlanRequest) -> Result<Planned, PlanError> {
    let mut objects = repository.objects()?;
    let chosen = request
        .pipeline
        .clone()
        .map(|file| repository.complete(file, &request.tested, &mut objects))
        .transpose()?;
    let mut pipeline_of = |commit: &Sha| match &chosen {
        Some(file) => Ok(Some(file.clone())),
        None => (objects.pipeline(commit)?)
            .or_else(|| request.fallback.clone())
            .map(|file| repository.complete(file, commit, &mut objects))
            .transpose(),
    };
    let file = pipeline_of(&request.tested)?.ok_or(PlanError::NoPipeline)?;
    let pipeline = file.parse()?;

    let base_file = match &request.base {
        // A base that is not here also makes the diff unreadable, which the plan reports.
        Some(base) => pipeline_of(base).or_else(|error| match error {
            Error::Missing(_) => Ok(Some(file.clone())),
            _ => Err(error),
        })?,
        None => Some(file.clone()),
    };
    let edited = base_file
        .as_ref()
        .filter(|base| !base.says_the_same_as(&file));
    let edited = edited.map(PipelineFile::parse);
    let base = match &edited {
        Some(parsed) => parsed.as_ref().ok(),
        None => base_file.is_some().then_some(&pipeline),
    };

    let change = match (&request.base, &request.context.event) {
        (Some(base), _) => repository.change(&mut objects, base, &request.head, &request.tested),
        (None, Event::Manual | Event::Tag | Event::Schedule(_)) => Change::default(),
        (None, _) => Change::unreadable("there is no earlier commit to compare with"),
    };
    let mut plan = weft_pipelines::plan(&pipeline, base, &change, &request.context);
    if let Some(Err(problems)) = &edited {
        plan.warnings.push(format!(
            "the base's pipeline is broken, so its guards do not apply: {}",
            problems.summary()
        ));
        plan.facts.guard_warning = true;
    }
    Ok(Planned {
        plan,
        pipeline: file,
    })
}
