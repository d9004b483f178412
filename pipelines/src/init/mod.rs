//! Drafts a first pipeline from a repository's build files.

mod recipe;
mod render;
mod source;
mod targets;
#[cfg(test)]
mod tests;

use serde::Serialize;

use self::recipe::Recipe;
use self::source::Source;
pub use self::targets::FoundTarget;

/// What has been seen of a repository.
#[derive(Default)]
pub struct Survey {
    paths: Vec<String>,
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
        if !source::is_vendored(path) {
            self.paths.push(path.to_owned());
        }
    }

    pub fn draft(mut self) -> Draft {
        self.sources
            .sort_by(|one, other| one.precedence().cmp(&other.precedence()));
        let (targets, recipe) = (targets::find(&self), Recipe::find(&self));
        let guessed = targets.iter().filter(|target| target.archs_from.is_none());
        let mut notes: Vec<String> = guessed
            .map(|target| {
                format!(
                    "no list of {} architectures was found; list your own",
                    target.vendor.title()
                )
            })
            .collect();
        // A build that quietly ignored its vendor would pass without compiling anything for it.
        for target in targets
            .iter()
            .skip(1)
            .filter(|target| recipe.selection(target.vendor).is_none())
        {
            let vendor = target.vendor.title();
            notes.push(format!(
                "no option that selects {vendor} was found; see that its cells really build for it"
            ));
        }
        notes.extend(recipe.own_lists().iter().map(|(name, file)| {
            format!("{file} takes architectures from {name}; set that from $WEFT_ARCH, or all cells may build the same")
        }));
        if targets.is_empty() {
            notes.push("no GPU code was found; add `targets` when there is some".to_owned());
        }
        match recipe.file() {
            None => notes.push(
                "no build file was found; the build job fails until you give it a script"
                    .to_owned(),
            ),
            Some(_) if recipe.test().is_none() => {
                notes.push("no tests were found; add a `test` job".to_owned())
            }
            Some(_) => {}
        }
        let pipeline = render::pipeline(&self, &targets, &recipe);
        Draft {
            build_file: recipe.file().map(str::to_owned),
            targets,
            notes,
            pipeline,
        }
    }

    /// The project's own build files, the shallowest first.
    fn build_files(&self) -> impl Iterator<Item = &Source> + Clone {
        self.sources
            .iter()
            .filter(|source| source.rank == source::Rank::Build)
    }
}
