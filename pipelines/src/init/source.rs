//! The files that say how a project is built, and how far each can be trusted.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::commands::{self, Command};
use crate::CodeKind;
use crate::change::content::{self, pattern};
use crate::change::lexer::{self, Syntax};
use crate::change::paths::{self, Role, among, file_name, in_folder};

const BUILD_NAMES: &str =
    "cmakepresets.json gnumakefile makefile meson.build pyproject.toml setup.cfg setup.py";
const VENDORED_FOLDERS: &str =
    "3rdparty extern external node_modules site-packages third-party third_party thirdparty vendor";
const SIDE_FOLDERS: &str =
    "benchmark benchmarks doc docs example examples sample samples test tests";
const CI_FOLDERS: &str = ".buildkite .ci .circleci .gitlab ci workflows";

/// Lines that ask about a list, print it or take from it, and so do not say what is built.
static ASIDES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^ [\ \t]* (?i: if | elif | elseif | assert | echo | message | print | raise | list \s* \( \s* remove_item ) \b .*",
    )
});

static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ [\ \t]* (?: from | import ) [\ \t]+ ( [\w.]+ )"));

/// The most telling kind of file comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Build,
    Dockerfile,
    /// Scripts, another CI's settings, and the build files of examples and tests.
    Other,
}

pub(super) struct Source {
    pub(super) path: String,
    pub(super) rank: Rank,
    /// A Python module that a `setup.py` hands its work to.
    pub(super) is_helper: bool,
    /// Without comments.
    pub(super) code: Vec<u8>,
    /// Empty unless it is a CMake file.
    pub(super) commands: Vec<Command>,
    /// Without comments and asides.
    pub(super) text: Vec<u8>,
    pub(super) uses: Vec<CodeKind>,
}

impl Source {
    pub(super) fn read(path: &str, content: &[u8]) -> Option<Self> {
        let rank = rank(path)?;
        let syntax = match paths::role(path) {
            Role::CMake => Syntax::CMake,
            Role::Python => Syntax::Python,
            _ => Syntax::Script,
        };
        let content = lexer::decode(content);
        let uses = if rank == Rank::Build {
            content::uses(&content, syntax)
        } else {
            Vec::new()
        };
        let code = lexer::without_comments(&content, syntax);
        Some(Self {
            path: path.to_owned(),
            rank,
            is_helper: is_helper(path),
            commands: match syntax {
                Syntax::CMake => commands::parse(&code),
                _ => Vec::new(),
            },
            text: ASIDES.replace_all(&code, &b""[..]).into_owned(),
            code,
            uses: uses.into_iter().map(|(kind, _)| kind).collect(),
        })
    }

    /// Empty at the top, and else with a `/` at its end.
    pub(super) fn folder(&self) -> &str {
        &self.path[..self.path.len() - file_name(&self.path).len()]
    }

    pub(super) fn declares_project(&self) -> bool {
        file_name(&self.path) == "CMakeLists.txt"
            && self
                .commands
                .iter()
                .any(|command| command.name == "project")
    }

    pub(super) fn precedence(&self) -> (Rank, usize, &str) {
        (self.rank, self.path.matches('/').count(), &self.path)
    }
}

/// Whether a Python file is named as a build's helper is. Only `setup.py`'s imports tell whether it is one.
fn is_helper(path: &str) -> bool {
    path.ends_with(".py")
        && file_name(path) != "setup.py"
        && module_names(path).any(is_named_for_building)
        && !in_folder(path, SIDE_FOLDERS)
}

fn module_names(path: &str) -> impl Iterator<Item = &str> {
    path.trim_end_matches(".py").split('/')
}

fn is_named_for_building(name: &str) -> bool {
    name.split('_')
        .any(|word| among("build builder setup", word))
}

/// Keeps those helpers that a `setup.py` imports, alone or with their package.
pub(super) fn drop_unused_helpers(sources: &mut Vec<Source>) {
    let imported: HashSet<String> = sources
        .iter()
        .filter(|file| file_name(&file.path) == "setup.py")
        .flat_map(|file| IMPORT.captures_iter(&file.text))
        .flat_map(|found| found.extract::<1>().1[0].split(|byte| *byte == b'.'))
        .map(|name| String::from_utf8_lossy(name).into_owned())
        .filter(|name| is_named_for_building(name))
        .collect();
    sources.retain(|file| {
        !file.is_helper || module_names(&file.path).any(|name| imported.contains(name))
    });
}

/// Somebody else's code. A project's own `cmake/external` only says how to find that.
pub(super) fn is_vendored(path: &str) -> bool {
    in_folder(path, VENDORED_FOLDERS) && !path.starts_with("cmake/")
}

pub(super) fn rank(path: &str) -> Option<Rank> {
    let (name, role) = (file_name(path), paths::role(path));
    let is_build_file = role == Role::CMake || among(BUILD_NAMES, name) || name.ends_with(".mk");
    let is_yaml = name.ends_with(".yml") || name.ends_with(".yaml");
    match () {
        () if is_vendored(path) => None,
        () if is_build_file && !in_folder(path, SIDE_FOLDERS) => Some(Rank::Build),
        () if is_helper(path) => Some(Rank::Build),
        () if role == Role::Script && name.to_ascii_lowercase().contains("dockerfile") => {
            Some(Rank::Dockerfile)
        }
        () if is_build_file || role == Role::Script => Some(Rank::Other),
        () if is_yaml && (in_folder(path, CI_FOLDERS) || path == ".gitlab-ci.yml") => {
            Some(Rank::Other)
        }
        () => None,
    }
}
