//! What a release's notes need from a pipeline, and a plan does not say.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::Pipeline;
use crate::expand::{Terms, Unit};
use crate::glob::Globs;
use crate::text::some_of;
use crate::{Event, Os, Selector, SkipKind, Vendor, Version};

/// A listed architecture with a listed toolkit, on one system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BranchTarget {
    pub vendor: Vendor,
    pub arch: String,
    pub os: Os,
    pub toolkit: Option<Version>,
    /// Why one of its cells is ruled out on the branch, those that need a GPU first.
    pub ruled_out: Option<String>,
    /// That reason is the architecture's `build_only`.
    pub is_build_only: bool,
    /// What a rule takes from its tests on the branch, in the order of the jobs.
    pub gaps: Vec<Gap>,
}

/// A job that `unsupported` or a workaround drops on one target, or in which tests are expected to fail.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub job: String,
    pub why: String,
    /// It is about only some of the job's cells on that target.
    pub is_partial: bool,
}

/// An entry of `unsupported` or `workarounds`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BranchRule {
    pub cells: String,
    /// Its `reason`, or a workaround's `issue`.
    pub reason: String,
    pub is_workaround: bool,
    pub skips: bool,
    pub expect_failure: Vec<String>,
    pub until: Option<NaiveDate>,
}

/// A workaround past its `until`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expired {
    pub issue: String,
    pub cells: String,
    pub until: NaiveDate,
}

fn terms(branch: Option<&str>) -> Terms<'_> {
    Terms {
        branch,
        workarounds: true,
    }
}

impl Pipeline {
    /// In the order listed, less those of declared back ends. It includes those that a `per: toolkit` cell drops without a word.
    /// Each is there for every system that some cell of its vendor has, so that one which a system lacks shows as such.
    pub fn targets_on(&self, branch: Option<&str>) -> Vec<BranchTarget> {
        let definition = &self.0;
        let mut units = vec![Vec::new(); definition.targets.len()];
        for unit in &definition.units {
            unit.targets.iter().for_each(|at| units[*at].push(unit));
        }
        let mut systems = vec![BTreeSet::new(); definition.vendors.len()];
        for unit in definition
            .units
            .iter()
            .filter(|unit| !unit.targets.is_empty())
        {
            systems[definition.targets[unit.targets[0]].vendor].insert(unit.os.clone());
        }
        for (systems, listed) in systems
            .iter_mut()
            .zip(&definition.vendors)
            .filter(|(systems, _)| systems.is_empty())
        {
            systems.insert(Os::new(Os::usual_for(listed.vendor())));
        }
        let listed = |(target, os): (usize, &Os)| {
            let units: Vec<&Unit> = units[target]
                .iter()
                .copied()
                .filter(|unit: &&Unit| unit.os == *os)
                .collect();
            let (on_gpus, others): (Vec<&Unit>, Vec<&Unit>) =
                units.iter().partition(|unit| unit.gpus > 0);
            let mut rulings = on_gpus.into_iter().chain(others);
            let ruling =
                rulings.find_map(|unit| definition.ruling(unit, Some(target), terms(branch)));
            Some(BranchTarget {
                vendor: definition.vendor_of(target).vendor()?,
                arch: definition.arch_of(target).name.clone(),
                os: os.clone(),
                toolkit: definition.toolkit_of(target).cloned(),
                is_build_only: ruling
                    .as_ref()
                    .is_some_and(|ruling| ruling.kind == SkipKind::BuildOnly),
                ruled_out: ruling.map(|ruling| ruling.why),
                gaps: self.gaps(target, &units, branch),
            })
        };
        let mut places = Vec::new();
        for (index, target) in definition.targets.iter().enumerate() {
            places.extend(systems[target.vendor].iter().map(|os| (index, os)));
        }
        places.sort_by_key(|&(index, os)| {
            (
                definition.targets[index].vendor,
                definition.targets[index].arch,
                os,
            )
        });
        places.into_iter().filter_map(listed).collect()
    }

    fn gaps(&self, target: usize, units: &[&Unit], branch: Option<&str>) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for of_job in units.chunk_by(|one, next| one.job == next.job) {
            let reasons = of_job
                .iter()
                .map(|unit| self.why_not_covered(unit, target, branch));
            let reasons: Vec<Vec<String>> = reasons.collect();
            let distinct: BTreeSet<&String> = reasons.iter().flatten().collect();
            gaps.extend(distinct.into_iter().map(|why| Gap {
                job: self.0.jobs[of_job[0].job].name.clone(),
                is_partial: !reasons.iter().all(|own| own.contains(why)),
                why: why.clone(),
            }));
        }
        gaps
    }

    fn why_not_covered(&self, unit: &Unit, target: usize, branch: Option<&str>) -> Vec<String> {
        let definition = &self.0;
        match definition.ruling(unit, Some(target), terms(branch)) {
            Some(ruling) if matches!(ruling.kind, SkipKind::Unsupported | SkipKind::Workaround) => {
                vec![ruling.why]
            }
            Some(_) => Vec::new(),
            None => {
                // A job without `reports` has no test to excuse.
                let has_reports = definition.jobs[unit.job]
                    .all_settings()
                    .any(|it| it.reports.is_some());
                let excusing = definition.workarounds.iter().filter(|rule| {
                    has_reports
                        && !rule.expect_failure.is_empty()
                        && definition.matches(&rule.cells, unit, &[target])
                });
                let why = excusing.map(|rule| {
                    let tests = some_of(&rule.expect_failure);
                    format!("{tests} may fail, by the workaround for {}", rule.issue)
                });
                why.collect()
            }
        }
    }

    /// The entries of `unsupported` and `workarounds` that bear on a cell on this branch.
    pub fn rules_on(&self, branch: Option<&str>) -> Vec<BranchRule> {
        let definition = &self.0;
        let bears = |cells: &Selector| {
            let mut units = definition.units.iter();
            units.any(|unit| definition.matches(cells, unit, &unit.targets))
        };
        let unsupported = definition.unsupported.iter().filter(|rule| {
            let is_here = |globs: &Globs| branch.is_some_and(|branch| globs.matches(branch));
            rule.branches.as_ref().is_none_or(is_here) && bears(&rule.cells)
        });
        let unsupported = unsupported.map(|rule| BranchRule {
            cells: rule.cells.to_string(),
            reason: rule.reason.clone(),
            ..BranchRule::default()
        });
        let workarounds = definition.workarounds.iter();
        let workarounds = workarounds
            .filter(|rule| bears(&rule.cells))
            .map(|rule| BranchRule {
                cells: rule.cells.to_string(),
                reason: rule.issue.clone(),
                is_workaround: true,
                skips: rule.skip,
                expect_failure: rule.expect_failure.clone(),
                until: rule.until,
            });
        unsupported.chain(workarounds).collect()
    }

    /// Whether it runs on a push to any release branch, whichever those are.
    pub fn runs_on_push_to_releases(&self) -> bool {
        self.has_event(&Event::Push) && self.0.triggers.push_branches.is_none()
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
