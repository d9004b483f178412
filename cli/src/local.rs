//! The clone that holds the current folder: its commits, and its pipeline.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use chrono::Utc;
use weft_git::{Error, PipelineFile, PlanError, Repository, Sha};
use weft_pipelines::{Context, Event, Includes, Pipeline};

use crate::exit::Failure;

const MOST_FILES_OUTSIDE_A_CLONE: usize = 200_000;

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

/// The file at `path`, else the working tree's pipeline, else that of `commit`. The first two include files of the
/// working tree.
pub(crate) fn pipeline_file(
    repository: &Repository,
    path: Option<&Path>,
    commit: &Sha,
) -> Result<PipelineFile, Failure> {
    let on_disk = match path {
        Some(path) => Some(read_pipeline(path)?),
        None => repository
            .work_tree()
            .map(pipeline_in)
            .transpose()?
            .flatten(),
    };
    match on_disk {
        Some(file) if Includes::of(&file.bytes).is_none() => Ok(file),
        Some(file) => Ok(repository.with_includes(file, &present_state(repository)?)?),
        None => repository
            .read_pipeline(commit)?
            .ok_or_else(|| failure(PlanError::NoPipeline)),
    }
}

/// Outside a clone, gives a pipeline the files below the current folder that it includes.
pub(crate) fn with_includes_from_here(file: PipelineFile) -> Result<PipelineFile, Failure> {
    let Some(includes) = Includes::of(&file.bytes) else {
        return Ok(file);
    };
    let (mut paths, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        // What cannot be listed matches no glob, and the parser says so.
        for entry in Path::new(".")
            .join(&folder)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
        {
            let path = folder.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                folders.push(path.clone());
            }
            paths.push(path);
        }
        if paths.len() > MOST_FILES_OUTSIDE_A_CLONE {
            return Err(Failure::usage(format_args!(
                "this folder holds more than {MOST_FILES_OUTSIDE_A_CLONE} files to search for `include`; run this in a clone"
            )));
        }
    }
    let files = paths
        .iter()
        .filter(|path| path.is_file())
        .filter_map(|path| path.to_str());
    let files = files
        .filter(|path| !PipelineFile::NAMES.contains(path))
        .map(str::to_owned);
    let included = includes.collect(files, |path, _| {
        read_pipeline(Path::new(path)).map(|it| it.bytes)
    })?;
    Ok(PipelineFile { included, ..file })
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
    Ok(PipelineFile::new(path.display().to_string(), bytes))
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

/// The context of a plan for `event` today. For a tag, `branch` is the one that it was made on.
pub(crate) fn context(event: Event, branch: &str) -> Context {
    let today = Utc::now().date_naive();
    match event {
        Event::Tag => Context {
            tag_branch: Some(branch.to_owned()),
            ..Context::new(event, "", today)
        },
        _ => Context::new(event, branch, today),
    }
}
