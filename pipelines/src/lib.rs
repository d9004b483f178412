//! The GPU catalog, pipeline format and planner of Weft.
//!
//! Nothing here does I/O, and the same inputs always give the same plan.

pub mod catalog;
pub mod change;
pub mod glob;
pub mod init;
pub mod text;

mod cell;
mod cell_id;
mod context;
mod diagnostic;
mod expand;
mod facts;
mod include;
mod lint;
mod os;
mod outcome;
mod pipeline;
mod planner;
mod read;
mod selector;
mod shell;
mod vendor;
mod version;
mod yaml;

pub use cell::{
    ArchFacts, Cell, Checkout, FromOutputs, Image, RUN_VARIABLES, Resources, Reuse, Spec, TextPart,
    Workaround, ctest_name,
};
pub use cell_id::{CellId, CellKey, Variant};
pub use change::{Code, CodeKind};
pub use context::{Context, Event};
pub use diagnostic::{Diagnostic, Diagnostics};
pub use facts::{Description, PlanFacts, Reads};
pub use include::{IncludedFile, Includes};
pub use os::Os;
pub use outcome::{Plan, SkipKind, Skipped};
pub use pipeline::{BranchTarget, Expired, ManualInput, Pipeline, Schedule};
pub use planner::{gpu_variables, plan};
pub use selector::{CellResult, InvalidSelector, Names, Selector};
pub use vendor::{Cpu, Vendor};
pub use version::{InvalidVersion, Version};
pub use yaml::{check_yaml_size, parse_switch, yaml_problems};

/// Recorded with every run, so that an old plan can be told from what today's planner would make.
pub const PLANNER_VERSION: &str = env!("CARGO_PKG_VERSION");
