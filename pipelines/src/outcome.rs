//! A plan: the cells that run, and a reason for each that does not.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};
use utoipa::ToSchema;

use crate::change::Code;
use crate::{Cell, CellId, Os, PlanFacts, Vendor, Version};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Plan {
    pub code: Code,
    /// Needs come before their dependants.
    pub cells: Vec<Cell>,
    pub skipped: Vec<Skipped>,
    pub warnings: Vec<String>,
    #[serde(default)]
    pub facts: PlanFacts,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Skipped {
    pub id: CellId,
    pub job: String,
    pub vendor: Option<Vendor>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
    pub arch: Option<String>,
    #[serde(default)]
    pub archs: Vec<String>,
    pub toolkit: Option<Version>,
    #[serde(default)]
    pub gpus: u32,
    #[serde(default, skip_serializing_if = "Os::is_linux")]
    pub os: Os,
    /// Its job has `deploy: true`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deploy: bool,
    pub kind: SkipKind,
    pub why: String,
}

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
    Display,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SkipKind {
    Incompatible,
    Unsupported,
    BuildOnly,
    Workaround,
    Needs,
    NotSelected,
    NotSampled,
}

impl Skipped {
    /// A cell that could have run, and is left out of its plan.
    pub fn not_selected(cell: Cell, why: &str) -> Self {
        Self {
            deploy: cell.spec.deploy,
            os: cell.os(),
            id: cell.id,
            job: cell.job,
            vendor: cell.vendor,
            backend: cell.backend,
            arch: cell.arch,
            archs: cell.archs,
            toolkit: cell.toolkit,
            gpus: cell.spec.gpus,
            kind: SkipKind::NotSelected,
            why: why.to_owned(),
        }
    }
}

impl SkipKind {
    /// Whether no label, guard or change can bring the cell back.
    pub fn is_ruled_out(self) -> bool {
        !matches!(self, Self::NotSelected | Self::NotSampled)
    }
}

impl Plan {
    /// Keeps these cells and their needs; the rest become `not_selected`.
    pub fn keep(&mut self, keep: impl Fn(&Cell) -> bool) {
        let mut kept = HashSet::new();
        for cell in self.cells.iter().rev() {
            if keep(cell) || kept.contains(&cell.id) {
                kept.insert(cell.id.clone());
                kept.extend(cell.needs.iter().cloned());
            }
        }
        let dropped = self.cells.extract_if(.., |cell| !kept.contains(&cell.id));
        self.skipped.extend(
            dropped.map(|cell| Skipped::not_selected(cell, "not among the cells asked for")),
        );
    }
}
