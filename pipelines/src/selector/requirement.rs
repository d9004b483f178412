//! A selector read as a job's `requires`, and the reason when a cell fails it.

use itertools::Itertools;

use super::term::{Operator, Term, Test, Value};
use super::{Axis, Selector, Subject, Target};
use crate::catalog;

impl Selector {
    /// What the cell lacks, if it fails the requirement. Terms about other vendors leave it alone.
    pub(crate) fn shortfall(&self, subject: &Subject<'_>) -> Option<String> {
        let mut alternatives = Vec::new();
        for terms in &self.0 {
            let mut relevant = terms
                .iter()
                .filter(|term| term.bears_on(subject))
                .peekable();
            // In `[sm>=80, rocm>=6]`, the alternative about ROCm must not excuse sm_75.
            if relevant.peek().is_none() {
                continue;
            }
            let failed = relevant.filter(|term| term.judge(subject) == Some(false));
            let failed: Vec<String> = failed.map(|term| term.explain(subject)).collect();
            if failed.is_empty() {
                return None;
            }
            alternatives.push(failed.join(" and "));
        }
        (!alternatives.is_empty()).then(|| alternatives.join(", or "))
    }
}

impl Term {
    fn bears_on(&self, subject: &Subject<'_>) -> bool {
        let concerns = |test: &Test| match (test.vendor(), subject.target) {
            (None, _) => true,
            (Some(_), None) => false,
            // With no toolkit listed, nothing is known against the one that the runner has.
            (Some(vendor), Some(target)) => {
                vendor == target.arch.vendor
                    && (target.toolkit.is_some() || !matches!(test, Test::Toolkit(_) | Test::Ptx))
            }
        };
        !matches!(self.axis(subject), Axis::Absent)
            || self.tests.is_empty()
            || self.tests.iter().any(concerns)
    }

    fn explain(&self, subject: &Subject<'_>) -> String {
        let minimum = match (&self.tests[..], subject.target, self.axis(subject)) {
            ([test], Some(target), Axis::Absent) if !self.negated => {
                minimum(test, self.operator(), &self.values[0], &target)
            }
            _ => None,
        };
        minimum.map_or_else(|| self.to_string(), |minimum| format!("{self} ({minimum})"))
    }
}

fn minimum(test: &Test, operator: Operator, value: &Value, target: &Target<'_>) -> Option<String> {
    match (test, operator) {
        (Test::Sm(Some((major, minor))), Operator::AtLeast) => {
            Some(format!("sm_{major}{} or higher", minor.unwrap_or(0)))
        }
        (Test::Toolkit(vendor), Operator::AtLeast) => Some(format!(
            "{} {} or newer",
            vendor.toolkit_title(),
            value.text
        )),
        (Test::Ptx, Operator::AtLeast | Operator::Greater | Operator::Equal) => {
            let first = catalog::first_cuda_with(|ptx| value.admits_version(operator, ptx))?;
            Some(format!(
                "CUDA {first}{}",
                if operator == Operator::Equal {
                    ""
                } else {
                    " or newer"
                }
            ))
        }
        (Test::Has(_, capability), _) => {
            let archs = (!target.arch.offers(target.like, capability))
                .then(|| catalog::architectures_with(target.arch.vendor, capability));
            let needed = target.arch.ptx_for(capability);
            let toolkit = needed.and_then(|needed| catalog::first_cuda_with(|ptx| ptx >= needed));
            let mut parts = archs
                .into_iter()
                .chain(toolkit.map(|toolkit| format!("CUDA {toolkit} or newer")));
            Some(parts.join(", with "))
        }
        _ => None,
    }
}
