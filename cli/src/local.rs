//! The clone that holds the current folder: its commits, and its pipeline.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use weft_git::{Error, PipelineFile, PlanError, Repository, Sha};
use weft_pipelines::Pipeline;

use crate::exit::Failure;

/// The clone that holds the current folder. Whatever is made in it leaves no trace.
pub(crate) fn repository() -> Result<Repository, Failure> {
    match Repository::discover(std::env::current_dir()?) {
        Ok(repository) => Ok(repository.with_scratch_objects()?),
        Err(error @ Error::NotARepository(_)) => Err(Failure::usage(error)),
        Err(error) => Err(error.into()),
    }
}

/// The commit that `name` stands for. A branch that only `origin` has will do, as in a CI system's checkout.
pub(crate) fn revision(repository: &Repository, name: &str) -> Result<Sha, Failure> {
    let found = match repository.resolve(name)? {
        None => repository.resolve(&format!("refs/remotes/origin/{name}"))?,
        found => found,
    };
    found.ok_or_else(|| {
        Failure::usage(format_args!(
            "`{name}` names no commit in this clone; check it, or fetch it"
        ))
    })
}

/// The working tree as a commit, or `HEAD` in a bare clone.
pub(crate) fn present_state(repository: &Repository) -> Result<Sha, Failure> {
    if repository.work_tree().is_some() {
        Ok(repository.snapshot_work_tree()?)
    } else {
        revision(repository, "HEAD")
    }
}

/// The file at `path`, else the working tree's pipeline, else that of `commit`.
pub(crate) fn pipeline_file(
    repository: &Repository,
    path: Option<&Path>,
    commit: &Sha,
) -> Result<PipelineFile, Failure> {
    if let Some(path) = path {
        return read_pipeline(path);
    }
    match repository
        .work_tree()
        .map(pipeline_in)
        .transpose()?
        .flatten()
    {
        Some(file) => Ok(file),
        None => repository
            .read_pipeline(commit)?
            .ok_or_else(|| failure(PlanError::NoPipeline)),
    }
}

pub(crate) fn pipeline_in(folder: &Path) -> Result<Option<PipelineFile>, Failure> {
    let Some(name) = PipelineFile::NAMES
        .into_iter()
        .find(|name| folder.join(name).is_file())
    else {
        return Ok(None);
    };
    Ok(Some(PipelineFile {
        name: name.to_owned(),
        ..read_pipeline(&folder.join(name))?
    }))
}

/// Reads one byte beyond the limit, so that the parser can refuse the file by name.
pub(crate) fn read_pipeline(path: &Path) -> Result<PipelineFile, Failure> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| {
        file.take(Pipeline::MAX_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
    });
    read.map_err(|error| {
        Failure::usage(format_args!(
            "cannot read the pipeline {}: {error}",
            path.display()
        ))
    })?;
    Ok(PipelineFile {
        name: path.display().to_string(),
        bytes,
    })
}

pub(crate) fn failure(error: PlanError) -> Failure {
    match error {
        PlanError::NoPipeline => Failure::usage(error),
        PlanError::Pipeline(problems) => {
            Failure::usage(format_args!("the pipeline is not valid\n\n{problems}"))
        }
        PlanError::Git(error) => error.into(),
    }
}
