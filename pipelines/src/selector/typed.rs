//! Selectors as people type them about a pipeline or a run, where they may name a job bare, or ask how a cell ended.

use std::collections::BTreeSet;

use super::parse::{AXIS_ONLY, invalid, needs_a_run, yields_to_own_names};
use super::term::{Operator, Term};
use super::{Axes, Axis, InvalidSelector, Selector};
use crate::text::{quoted, suggest};
use crate::{Cell, CellId, Pipeline};

pub(super) const STATUS: &str = "status";
const FINDING: &str = "finding";
/// The keys that only a run can answer. A matrix axis of the same name hides one.
pub(super) const RESULT_KEYS: [&str; 2] = [STATUS, FINDING];

/// The names that give a typed selector its meaning. By default they are not known, and any word may be a job's name.
#[derive(Clone, Debug, Default)]
pub struct Names {
    jobs: BTreeSet<String>,
    axes: BTreeSet<String>,
}

impl Names {
    pub fn of_pipeline(pipeline: &Pipeline) -> Self {
        let vocabulary = &pipeline.0.vocabulary;
        Self {
            jobs: vocabulary.jobs.clone(),
            axes: vocabulary.axes.clone(),
        }
    }

    pub fn of_cells<'a>(ids: impl IntoIterator<Item = &'a CellId>) -> Self {
        let mut names = Self::default();
        for key in ids.into_iter().map(CellId::key) {
            names.jobs.insert(key.job);
            names
                .axes
                .extend(key.axes.into_iter().map(|(axis, _)| axis));
        }
        names
    }

    fn has_job(&self, word: &str) -> bool {
        if !self.jobs.is_empty() {
            return self.jobs.contains(word);
        }
        let fits_a_name = |c: char| c.is_alphanumeric() || "_-.+".contains(c);
        !word.is_empty() && word.chars().all(fits_a_name) && !word.eq_ignore_ascii_case("and")
    }
}

/// How a cell of a run stands, in the words that `status=` and `finding=` take.
#[derive(Clone, Copy, Debug)]
pub struct CellResult<'a> {
    pub status: &'a str,
    pub finding: Option<&'a str>,
}

impl CellResult<'_> {
    /// The status of a cell that the plan left out.
    pub const SKIPPED: &'static str = "skipped";
}

impl Axes for (&Cell, CellResult<'_>) {
    fn axis(&self, name: &str) -> Axis<'_> {
        let (cell, result) = self;
        match (cell.axis(name), name) {
            (Axis::Absent, STATUS) => Axis::Is(result.status),
            (Axis::Absent, FINDING) => result.finding.map_or(Axis::Absent, Axis::Is),
            (own, _) => own,
        }
    }
}

impl Selector {
    /// Reads a selector of cells that are still to be planned.
    pub fn for_plan(text: &str, names: &Names) -> Result<Self, InvalidSelector> {
        let selector = Self::typed(text, names)?;
        selector.require_no_result(names)?;
        Ok(selector)
    }

    /// Reads a selector of a run's cells, whose `statuses` and `findings` can be these.
    pub fn for_run(
        text: &str,
        names: &Names,
        statuses: &[&str],
        findings: &[&str],
    ) -> Result<Self, InvalidSelector> {
        let selector = Self::typed(text, names)?;
        for (key, term) in selector.result_terms(names) {
            let words = if key == STATUS { statuses } else { findings };
            let unknown = term.values.iter().find(|value| {
                term.operator() != Operator::Equal || !words.iter().any(|word| value.globs(word))
            });
            if let Some(value) = unknown {
                let cause = format!("no cell has the {key} {}", quoted(&value.text));
                return Err(invalid(cause, suggest(&value.text, words.iter().copied())));
            }
        }
        Ok(selector)
    }

    /// Refuses a selector that asks how a cell ended.
    pub fn require_no_result(&self, names: &Names) -> Result<(), InvalidSelector> {
        match self.result_terms(names).next() {
            Some((_, term)) => Err(needs_a_run(&term.text)),
            None => Ok(()),
        }
    }

    pub fn matches_result(&self, cell: &Cell, result: CellResult<'_>) -> bool {
        self.matches_by(cell, &(cell, result))
    }

    /// Whether it has a term `finding=`.
    pub fn asks_for_findings(&self, names: &Names) -> bool {
        self.result_terms(names).any(|(key, _)| key == FINDING)
    }

    /// The alternatives that spell out this cell's id, or this status.
    pub fn spelling_out(&self, id: &CellId, status: &str) -> Self {
        let spells_out = |term: &Term| {
            let wanted = match &term.key {
                None => id.as_str(),
                Some((key, _)) if key == "job" => id.as_str(),
                Some((key, _)) if key == STATUS => status,
                Some(_) => return false,
            };
            !term.negated && term.values.iter().any(|value| value.text == wanted)
        };
        let alternatives = self.0.iter().filter(|terms| terms.iter().any(spells_out));
        Self(alternatives.cloned().collect())
    }

    /// The text that selects one cell. An id that is only a job's name could be read as a vendor or as `all`.
    pub fn text_for(id: &CellId) -> String {
        if id.as_str().contains('/') {
            id.to_string()
        } else {
            format!("job={id}")
        }
    }

    fn typed(text: &str, names: &Names) -> Result<Self, InvalidSelector> {
        let mut selector = Self::parse_terms(text, None, &|word| names.has_job(word))
            .map_err(|mut errors| errors.swap_remove(0))?;
        for term in selector.0.iter_mut().flatten() {
            if term
                .key
                .as_ref()
                .is_some_and(|(key, _)| names.axes.contains(key) && yields_to_own_names(key))
            {
                term.tests.clear();
                term.text = format!("{AXIS_ONLY}{}", term.text.trim_start_matches(AXIS_ONLY));
            }
        }
        Ok(selector)
    }

    fn result_terms(&self, names: &Names) -> impl Iterator<Item = (&str, &Term)> {
        let terms = self.0.iter().flatten();
        terms
            .filter_map(|term| Some((term.key.as_ref()?.0.as_str(), term)))
            .filter(|(key, _)| RESULT_KEYS.contains(key) && !names.axes.contains(*key))
    }
}
