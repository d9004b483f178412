use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A kind of code that `when.code` and guards can ask about.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum CodeKind {
    Cuda,
    Hip,
    Sycl,
    Build,
}

impl CodeKind {
    pub const ALL: [Self; 4] = [Self::Cuda, Self::Hip, Self::Sycl, Self::Build];

    pub(super) const GPU: [Self; 3] = [Self::Cuda, Self::Hip, Self::Sycl];

    /// The name in a sentence such as "ops/conv.h is CUDA code".
    pub fn title(self) -> &'static str {
        match self {
            Self::Cuda => "CUDA",
            Self::Hip => "HIP",
            Self::Sycl => "SYCL",
            Self::Build => "build",
        }
    }
}

/// A changed file, and why it counts as a kind of code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CodeFile {
    pub path: String,
    pub why: String,
}

/// The changed files by kind of code, in order of path. One file can be of several kinds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Code {
    pub cuda: Vec<CodeFile>,
    pub hip: Vec<CodeFile>,
    pub sycl: Vec<CodeFile>,
    pub build: Vec<CodeFile>,
}

impl Code {
    pub fn of(&self, kind: CodeKind) -> &[CodeFile] {
        match kind {
            CodeKind::Cuda => &self.cuda,
            CodeKind::Hip => &self.hip,
            CodeKind::Sycl => &self.sycl,
            CodeKind::Build => &self.build,
        }
    }

    pub(super) fn of_mut(&mut self, kind: CodeKind) -> &mut Vec<CodeFile> {
        match kind {
            CodeKind::Cuda => &mut self.cuda,
            CodeKind::Hip => &mut self.hip,
            CodeKind::Sycl => &mut self.sycl,
            CodeKind::Build => &mut self.build,
        }
    }
}
