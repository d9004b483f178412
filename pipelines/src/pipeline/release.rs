//! What a release's notes need from a pipeline, and a plan does not say.

use chrono::NaiveDate;

use super::Pipeline;
use crate::expand::Terms;
use crate::{SkipKind, Vendor, Version};

/// A listed architecture with a listed toolkit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BranchTarget {
    pub vendor: Vendor,
    pub arch: String,
    pub toolkit: Option<Version>,
    /// Why one of its cells is ruled out on the branch, those that need a GPU first.
    pub ruled_out: Option<String>,
    /// That reason is the architecture's `build_only`.
    pub is_build_only: bool,
}

/// A workaround past its `until`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expired {
    pub issue: String,
    pub cells: String,
    pub until: NaiveDate,
}

impl Pipeline {
    /// In the order listed, less those of declared back ends. It includes those that a `per: toolkit` cell drops without a word.
    pub fn targets_on(&self, branch: &str) -> Vec<BranchTarget> {
        let definition = &self.0;
        let listed = |target| {
            Some(BranchTarget {
                vendor: definition.vendor_of(target).vendor()?,
                arch: definition.arch_of(target).name.clone(),
                toolkit: definition.toolkit_of(target).cloned(),
                ruled_out: None,
                is_build_only: false,
            })
        };
        let mut targets: Vec<Option<BranchTarget>> =
            (0..definition.targets.len()).map(listed).collect();
        let (on_gpus, others): (Vec<_>, Vec<_>) =
            definition.units.iter().partition(|unit| unit.gpus > 0);
        for unit in on_gpus.into_iter().chain(others) {
            for &target in &unit.targets {
                let terms = Terms {
                    branch: Some(branch),
                    workarounds: true,
                };
                if let Some(listed) = &mut targets[target]
                    && listed.ruled_out.is_none()
                    && let Some(ruling) = definition.ruling(unit, Some(target), terms)
                {
                    listed.is_build_only = ruling.kind == SkipKind::BuildOnly;
                    listed.ruled_out = Some(ruling.why);
                }
            }
        }
        targets.into_iter().flatten().collect()
    }

    pub fn expired_workarounds(&self, today: NaiveDate) -> Vec<Expired> {
        let expired = self
            .0
            .workarounds
            .iter()
            .filter_map(|rule| Some((rule, rule.until.filter(|until| *until < today)?)));
        expired
            .map(|(rule, until)| Expired {
                issue: rule.issue.clone(),
                cells: rule.cells.to_string(),
                until,
            })
            .collect()
    }
}
