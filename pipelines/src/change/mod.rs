//! What a change touches: its files, which of them are GPU or build code, and the architectures that it names.

mod classify;
mod code;
pub(crate) mod content;
mod files;
mod includes;
mod kernels;
pub(crate) mod lexer;
mod mentions;
mod patch;
pub(crate) mod paths;
mod scan;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use code::{Code, CodeFile, CodeKind};
pub use files::{Edit, File, Files, SCANNER_VERSION, Side};
pub use mentions::Mention;
pub(crate) use mentions::architectures_in;
pub use scan::Scan;

/// The difference between a merge base and a head, as far as planning needs it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    files: Vec<ChangedFile>,
    mentions: Vec<Mention>,
    unreadable: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
struct ChangedFile {
    path: String,
    role: paths::Role,
    /// What the built-in rules found, with the reason for each kind.
    kinds: BTreeMap<CodeKind, String>,
}

impl Change {
    /// A change that could not be read. Everything must run.
    pub fn unreadable(because: impl Into<String>) -> Self {
        Self {
            unreadable: Some(because.into()),
            ..Self::default()
        }
    }

    pub fn why_unreadable(&self) -> Option<&str> {
        self.unreadable.as_deref()
    }

    /// Every added, edited and deleted path, with both names of a rename, in order.
    pub fn paths(&self) -> impl Iterator<Item = &str> + Clone {
        self.files.iter().map(|file| file.path.as_str())
    }

    /// The same, less documentation, which is never code.
    pub(crate) fn paths_of_code(&self) -> impl Iterator<Item = &str> {
        let files = self
            .files
            .iter()
            .filter(|file| file.role != paths::Role::Documentation);
        files.map(|file| file.path.as_str())
    }

    /// The architectures that changed paths and changed lines of code name, each once.
    pub fn mentions(&self) -> &[Mention] {
        &self.mentions
    }

    /// The changed files by kind of code.
    ///
    /// `overrides` answers for a pipeline's `code:` globs: `Some(true)` if they name the path, `Some(false)` if a
    /// negated one does, and `None` if none matches.
    pub fn code(&self, overrides: impl Fn(CodeKind, &str) -> Option<bool>) -> Code {
        let mut code = Code::default();
        for file in self
            .files
            .iter()
            .filter(|file| file.role != paths::Role::Documentation)
        {
            for kind in CodeKind::ALL {
                let found = file.kinds.get(&kind).cloned();
                let why = match overrides(kind, &file.path) {
                    Some(true) => {
                        found.or_else(|| Some(format!("named by code.{kind} in the pipeline")))
                    }
                    Some(false) => None,
                    None => found,
                };
                if let Some(why) = why {
                    code.of_mut(kind).push(CodeFile {
                        path: file.path.clone(),
                        why,
                    });
                }
            }
        }
        code
    }
}
