//! The one way from commits to a plan, so that the server and the CLI cannot disagree.

use weft_pipelines::change::Change;
use weft_pipelines::{Context, Diagnostics, Event, Pipeline, Plan};

use crate::objects::Objects;
use crate::{Error, PipelineFile, Repository, Sha};

#[derive(Clone, Debug)]
pub struct PlanRequest {
    /// The commit that the cells check out: `head` as merged into `base`, or `head` itself.
    pub tested: Sha,
    /// What `head` is merged into, or was pushed onto. Without one, nothing is left out for being unchanged.
    pub base: Option<Sha>,
    pub head: Sha,
    /// Stands for the pipeline on both sides.
    pub pipeline: Option<PipelineFile>,
    /// Stands for the pipeline of a commit that holds none.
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
    let file = request
        .pipeline_of(&request.tested, &mut objects)?
        .ok_or(PlanError::NoPipeline)?;
    let pipeline = Pipeline::parse(&file.name, &file.bytes)?;

    let base_file = match &request.base {
        // A base that is not here also makes the diff unreadable, which the plan reports.
        Some(base) => request
            .pipeline_of(base, &mut objects)
            .or_else(|error| match error {
                Error::Missing(_) => Ok(Some(file.clone())),
                _ => Err(error),
            })?,
        None => Some(file.clone()),
    };
    let edited = base_file.as_ref().filter(|base| base.bytes != file.bytes);
    let edited = edited.map(|base| Pipeline::parse(&base.name, &base.bytes));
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

impl PlanRequest {
    fn pipeline_of(
        &self,
        commit: &Sha,
        objects: &mut Objects,
    ) -> Result<Option<PipelineFile>, Error> {
        if self.pipeline.is_some() {
            return Ok(self.pipeline.clone());
        }
        Ok(objects.pipeline(commit)?.or_else(|| self.fallback.clone()))
    }
}
