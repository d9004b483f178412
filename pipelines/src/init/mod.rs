//! Drafts a first pipeline from a repository's build files.

mod backend;
mod cmake;
mod commands;
mod environment;
mod notes;
mod project;
mod python;
mod recipe;
mod releases;
mod render;
mod source;
mod suite;
mod targets;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::Serialize;

use self::project::Project;
use self::recipe::Recipe;
use self::source::Source;
pub use self::targets::FoundTarget;
use crate::change::paths::file_name;

/// What has been seen of a repository.
#[derive(Default)]
pub struct Survey {
    /// The project's own files.
    paths: Vec<String>,
    /// Every GPU source, vendored ones too.
    gpu_sources: Vec<String>,
    /// The project's own that a compiler is run on, sorted once the survey is complete.
    kernels: Vec<String>,
    branches: BTreeSet<String>,
    tags: BTreeSet<String>,
    sources: Vec<Source>,
    has_submodules: bool,
}

/// A pipeline, and what it rests on.
#[derive(Clone, Debug, Serialize)]
pub struct Draft {
    /// The file that the `build` job builds from, if there is one.
    pub build_file: Option<String>,
    pub targets: Vec<FoundTarget>,
    /// What could not be found out, and must be filled in.
    pub notes: Vec<String>,
    pub pipeline: String,
}

impl Survey {
    /// How much of a file is worth reading.
    pub const READ_LIMIT: usize = 1 << 20;

    /// Whether [`Survey::add`] has a use for the file's content.
    pub fn reads(path: &str) -> bool {
        path == ".gitmodules" || source::rank(path).is_some()
    }

    /// Adds a file of the repository. The order does not matter.
    pub fn add(&mut self, path: &str, content: &[u8]) {
        self.has_submodules |= path == ".gitmodules" && !content.trim_ascii().is_empty();
        self.sources.extend(Source::read(path, content));
        let extension = file_name(path).rsplit_once('.').map(|(_, end)| end);
        if matches!(extension, Some("cu" | "cuh" | "hip")) {
            self.gpu_sources.push(path.to_owned());
        }
        if !source::is_vendored(path) {
            self.paths.push(path.to_owned());
            if matches!(extension, Some("cu" | "hip" | "sycl")) {
                self.kernels.push(path.to_owned());
            }
        }
    }

    /// Adds a branch, without the name of its remote.
    pub fn add_branch(&mut self, name: &str) {
        self.branches.insert(name.to_owned());
    }

    pub fn add_tag(&mut self, name: &str) {
        self.tags.insert(name.to_owned());
    }

    pub fn draft(mut self) -> Draft {
        source::drop_unused_helpers(&mut self.sources);
        self.sources
            .sort_by(|one, other| one.precedence().cmp(&other.precedence()));
        self.kernels.sort_unstable();
        let (targets, project) = (targets::find(&self), Project::find(&self));
        let recipe = project.as_ref().map(|project| Recipe::of(&self, project));
        let suite = project.as_ref().and_then(|it| suite::find(&self, it));

        let mut notes = notes::on_targets(&self, &targets, recipe.as_ref());
        notes.extend(recipe.iter().flat_map(|it| notes::on_build(&targets, it)));
        notes.extend(match (&recipe, &suite) {
            (None, _) => Some(
                "no build file was found; the build job fails until you give it a script"
                    .to_owned(),
            ),
            (_, None) => Some("no tests were found; add a `test` job".to_owned()),
            (_, Some(suite)) => suite.note.clone(),
        });
        Draft {
            build_file: project.as_ref().map(|project| project.file.path.clone()),
            pipeline: render::pipeline(&self, &targets, recipe.as_ref(), suite.as_ref()),
            targets,
            notes,
        }
    }

    /// How many kernel files lie under a folder, which is empty or ends in `/`.
    fn kernels_in(&self, folder: &str) -> usize {
        let from = self.kernels.partition_point(|path| path.as_str() < folder);
        self.kernels[from..].partition_point(|path| path.starts_with(folder))
    }

    /// The project's own build files, the shallowest first.
    fn build_files(&self) -> impl Iterator<Item = &Source> + Clone {
        self.sources
            .iter()
            .filter(|source| source.rank == source::Rank::Build)
    }
}
