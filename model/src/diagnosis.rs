//! The first error in a log, as a worker reports it.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

crate::words! {
    /// The nearest of four to an [`ErrorKind`], for programs that know only these.
    Cause {
        Compiler,
        Linker,
        /// The toolkit, the driver or the binary does not fit the architecture. Trying again will not help.
        Mismatch,
        /// A kernel did something illegal, which looks like a hardware fault and is not one.
        Kernel,
    }

    /// What kind of error a job stopped at. Later releases may add kinds.
    ErrorKind {
        Compiler,
        Linker,
        /// The toolkit, the driver or the binary does not fit the architecture.
        Mismatch,
        Kernel,
        /// A compiler was killed, or says that it ran out of memory.
        OutOfMemory,
        /// An error of Bazel, ninja or make itself, or a step of theirs that failed.
        BuildTool,
        /// An exception that nothing caught.
        Python,
        /// NCCL or RCCL failed or timed out.
        Collective,
        #[serde(other)]
        Other,
    }
}

impl ErrorKind {
    pub fn cause(self) -> Cause {
        match self {
            Self::Linker => Cause::Linker,
            Self::Mismatch => Cause::Mismatch,
            Self::Kernel | Self::Collective => Cause::Kernel,
            Self::Compiler | Self::OutOfMemory | Self::BuildTool | Self::Python | Self::Other => {
                Cause::Compiler
            }
        }
    }
}

/// The first error in a failed attempt's log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    pub cause: Cause,
    /// An older worker gives only `cause`.
    #[serde(default)]
    pub kind: Option<ErrorKind>,
    /// From the repository's root, unless the file lies outside it.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    /// In the tool's own words.
    pub message: String,
    /// What it means and what to do, in plain words.
    pub explanation: Option<String>,
    /// Where it is in the log, counted from 1.
    pub log_line: u64,
}

/// "ops/conv.cu:12: identifier "x" is undefined".
impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: {}", self.message),
            (Some(file), None) => write!(f, "{file}: {}", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}
