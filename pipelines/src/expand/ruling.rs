//! Whether one architecture of a cell is ruled out, and why.

use super::Unit;
use crate::SkipKind;
use crate::glob::Globs;
use crate::pipeline::Definition;
use crate::text::clipped;

#[derive(Clone, Debug)]
pub(crate) struct RuledOut {
    pub(crate) kind: SkipKind,
    pub(crate) why: String,
}

/// What a ruling depends on besides the cell.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    /// With none, only what holds on every branch.
    pub(crate) branch: Option<&'a str>,
    pub(crate) workarounds: bool,
}

impl Terms<'_> {
    pub(crate) const ALWAYS: Self = Self {
        branch: None,
        workarounds: true,
    };
}

impl Definition {
    /// The first that applies of `incompatible`, `unsupported`, `build_only` and `workaround`.
    pub(crate) fn ruling(
        &self,
        unit: &Unit,
        target: Option<usize>,
        terms: Terms<'_>,
    ) -> Option<RuledOut> {
        let ruled = |kind, why| Some(RuledOut { kind, why });
        if let Some(why) = self.incompatibility(unit, target) {
            return ruled(SkipKind::Incompatible, why);
        }
        let subject = self.subject(unit, target);
        let mut unsupported = self
            .unsupported
            .iter()
            .filter(|rule| rule.cells.holds(&subject));
        let here = |branches: &Globs| terms.branch.is_some_and(|branch| branches.matches(branch));
        if let Some(rule) = unsupported.find(|rule| rule.branches.as_ref().is_none_or(here)) {
            return ruled(SkipKind::Unsupported, rule.reason.clone());
        }
        if let Some(listed) = target
            .map(|target| self.arch_of(target))
            .filter(|it| it.build_only && unit.gpus > 0)
        {
            return ruled(
                SkipKind::BuildOnly,
                format!("{} is build_only: built, not run", listed.name),
            );
        }
        let rule = self
            .workarounds
            .iter()
            .find(|rule| terms.workarounds && rule.skip && rule.cells.holds(&subject))?;
        ruled(
            SkipKind::Workaround,
            format!("skipped by the workaround for {}", rule.issue),
        )
    }

    pub(super) fn incompatibility(&self, unit: &Unit, target: Option<usize>) -> Option<String> {
        target
            .and_then(|target| self.targets[target].refusal.clone())
            .or_else(|| {
                let shortfall = self
                    .setting(unit, |it| it.requires.as_ref())?
                    .shortfall(&self.subject(unit, target))?;
                Some(clipped(format!(
                    "{} requires {shortfall}",
                    self.jobs[unit.job].name
                )))
            })
    }
}
