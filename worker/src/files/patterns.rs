//! Reads the lists that `artifacts` and `reports` take: paths, globs, and exclusions that start with `!`.

use std::path::{Path, PathBuf};

use weft_pipelines::glob::{Globs, InvalidGlob};

use super::paths::with_slashes;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

pub(crate) struct Patterns<'a> {
    pub wanted: Vec<Pattern<'a>>,
    excluded: Globs,
}

pub(crate) struct Pattern<'a> {
    pub text: &'a str,
    /// The part before any wildcard, where a search starts.
    pub fixed: PathBuf,
    /// `None` for a plain path, even one with brackets in its name.
    pub glob: Option<Globs>,
}

impl<'a> Patterns<'a> {
    pub(crate) fn new(workspace: &Path, written: &'a [String]) -> Result<Self, InvalidGlob> {
        let wanted = written
            .iter()
            .filter(|text| !text.starts_with('!'))
            .map(|text| {
                let text = tidy(text);
                let is_glob = text.contains(WILDCARDS) && !workspace.join(text).exists();
                // On Windows a backslash separates folders, and escapes nothing.
                let path = with_slashes(text.as_ref());
                let fixed: Vec<&str> = path
                    .split('/')
                    .take_while(|part| !is_glob || !part.contains(WILDCARDS))
                    .collect();
                Ok(Pattern {
                    text,
                    fixed: fixed.join("/").into(),
                    glob: is_glob.then(|| Globs::new([&path])).transpose()?,
                })
            });
        let excluded = Globs::new(
            written
                .iter()
                .filter_map(|text| text.strip_prefix('!'))
                .map(|text| with_slashes(tidy(text).as_ref())),
        )?;
        Ok(Self {
            wanted: wanted.collect::<Result<_, _>>()?,
            excluded,
        })
    }

    pub(crate) fn excludes(&self, name: &Path) -> bool {
        covers(&self.excluded, name)
    }
}

/// Whether the globs name the file, or a folder that holds it.
pub(super) fn covers(globs: &Globs, name: &Path) -> bool {
    name.ancestors()
        .any(|part| globs.matches(&part.to_string_lossy()))
}

/// `build` for `./build/`.
pub(crate) fn tidy(path: &str) -> &str {
    path.trim_start_matches("./").trim_end_matches('/')
}
