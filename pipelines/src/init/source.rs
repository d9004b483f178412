//! The files that say how a project is built, and how far each can be trusted.

use std::sync::LazyLock;

use regex::bytes::Regex;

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
        let text = ASIDES
            .replace_all(&lexer::without_comments(&content, syntax), &b""[..])
            .into_owned();
        Some(Self {
            path: path.to_owned(),
            rank,
            text,
            uses: uses.into_iter().map(|(kind, _)| kind).collect(),
        })
    }

    pub(super) fn precedence(&self) -> (Rank, usize, &str) {
        (self.rank, self.path.matches('/').count(), &self.path)
    }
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
