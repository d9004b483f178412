//! Finds the build that compiles a repository's GPU code, and the files that belong to it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Survey;
use super::source::Source;
use crate::change::content::pattern;
use crate::change::paths::{Role, file_name, role};

/// Signs that a Python package drives the compilers itself.
static NATIVE_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?: CUDA | Cpp | Sycl | CMake ) Extension | scikit . build | skbuild | mesonpy | ["'] cmake ["'] \s* , \s* ["'] -"#,
    )
});
static PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b setup \s* \( | ^ \[ (?: build-system | project ) \]"));

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tool {
    CMake,
    Pip,
    Make,
}

pub(super) struct Project<'a> {
    pub(super) tool: Tool,
    pub(super) file: &'a Source,
    /// The build files that it may read, the shallowest first.
    pub(super) files: Vec<&'a Source>,
    /// The build file at the top, if that was passed over because it never reaches the GPU code.
    pub(super) passed_over: Option<&'a Source>,
}

impl<'a> Project<'a> {
    pub(super) fn find(survey: &'a Survey) -> Option<Self> {
        let top = build_in(survey, "");
        let inner = home_of_kernels(survey)
            .filter(|folder| top.is_none_or(|(_, top)| !reaches(survey, top, folder)))
            .and_then(|folder| build_in(survey, folder));
        let (tool, file) = inner.or(top)?;
        let folder = file.folder();
        let belongs = |other: &&Source| match role(&other.path) {
            // Modules are shared between folders.
            Role::CMake => other.path.starts_with(folder) || other.path.ends_with(".cmake"),
            _ if other.is_helper => tool == Tool::Pip && other.path.starts_with(folder),
            _ if other.path.ends_with(".mk") => tool == Tool::Make,
            _ => other.folder() == folder && (tool != Tool::CMake || other.path.ends_with(".json")),
        };
        Some(Self {
            tool,
            file,
            files: survey.build_files().filter(belongs).collect(),
            passed_over: inner.and(top).map(|(_, top)| top),
        })
    }

    /// Its folder, as a script names it.
    pub(super) fn place(&self) -> &str {
        self.file.folder().strip_suffix('/').unwrap_or(".")
    }

    /// One of its own files, by name.
    pub(super) fn own(&self, name: &str) -> Option<&'a Source> {
        let path = [self.file.folder(), name].concat();
        self.files.iter().copied().find(|file| file.path == path)
    }

    pub(super) fn says(&self, sign: &Regex) -> bool {
        self.files.iter().any(|file| sign.is_match(&file.text))
    }
}

/// Whether a path can go into a script unquoted.
pub(super) fn is_plain(path: &str) -> bool {
    !path.starts_with('-')
        && path
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"./_-".contains(&byte))
}

/// The build of a folder. For CMake, that may lie deeper.
fn build_in<'a>(survey: &'a Survey, folder: &str) -> Option<(Tool, &'a Source)> {
    let named = |names: [&str; 2], sign: Option<&Regex>| {
        survey.build_files().find(|file| {
            let name = file.path.strip_prefix(folder);
            name.is_some_and(|name| names.contains(&name))
                && sign.is_none_or(|sign| sign.is_match(&file.text))
        })
    };
    let package = |sign: &Regex| named(["setup.py", "pyproject.toml"], Some(sign));
    let projects = survey.build_files().filter(|file| {
        file.path.starts_with(folder)
            && is_plain(&file.path)
            && (file.path == "CMakeLists.txt" || file.declares_project())
    });
    let cmake = projects.min_by_key(|file| (file.path.matches('/').count(), file.uses.is_empty()));
    let candidates = [
        (Tool::Pip, package(&NATIVE_PACKAGE)),
        (Tool::CMake, cmake),
        (Tool::Pip, package(&PACKAGE)),
        (Tool::Make, named(["Makefile", "GNUmakefile"], None)),
    ];
    candidates
        .into_iter()
        .find_map(|(tool, file)| Some((tool, file?)))
}

/// The shallowest folder below the top that has a build of its own, and most of the kernels.
fn home_of_kernels(survey: &Survey) -> Option<&str> {
    let kernels = survey.kernels_in("");
    let builds = survey.build_files().filter(|file| {
        file.declares_project() || matches!(file_name(&file.path), "setup.py" | "pyproject.toml")
    });
    builds
        .map(Source::folder)
        .filter(|folder| !folder.is_empty() && is_plain(folder))
        .find(|folder| 2 * survey.kernels_in(folder) > kernels)
}

/// Whether the build in `top` may compile what is in `folder`.
fn reaches(survey: &Survey, top: &Source, folder: &str) -> bool {
    let name = folder.split('/').next().unwrap_or(folder);
    let is_in = |text: &str| {
        let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
        words.any(|word| word == name)
    };
    let mut beside = survey
        .build_files()
        .filter(|file| file.folder() == top.folder());
    let mut added = survey
        .build_files()
        .filter(|file| !file.path.starts_with(folder))
        .flat_map(|file| &file.commands)
        .filter(|command| command.name == "add_subdirectory");
    !top.uses.is_empty()
        || beside.any(|file| is_in(&String::from_utf8_lossy(&file.text)))
        || added.any(|command| is_in(command.first()))
}
