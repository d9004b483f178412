//! The rules that select cells, rule them out or change them.

use chrono::NaiveDate;

use super::Env;
use crate::diagnostic::Mark;
use crate::glob::Globs;
use crate::{CodeKind, Selector, Workaround};

/// An index into the pipeline's conditions, so that a plan evaluates each of them once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WhenId(pub(crate) usize);

/// Holds if one of its clauses does.
#[derive(Debug)]
pub(crate) struct When(pub(crate) Vec<Clause>);

/// Holds if all the keys that it has do.
#[derive(Debug, Default)]
pub(crate) struct Clause {
    pub(crate) paths: Option<Globs>,
    pub(crate) code: Option<Vec<Kind>>,
    pub(crate) labels: Option<Vec<String>>,
    pub(crate) branches: Option<Globs>,
    pub(crate) events: Option<Vec<String>>,
    /// Inputs by name, each with the values of which it must have one.
    pub(crate) inputs: Option<Vec<(String, Vec<String>)>>,
    pub(crate) unless: Option<When>,
}

/// A kind of code that `when.code` names.
#[derive(Debug, PartialEq)]
pub(crate) enum Kind {
    BuiltIn(CodeKind),
    Backend(String),
}

impl Kind {
    pub(crate) fn title(&self) -> &str {
        match self {
            Self::BuiltIn(kind) => kind.title(),
            Self::Backend(name) => name,
        }
    }
}

impl When {
    /// Its clauses, and those under their `unless`.
    pub(crate) fn clauses_at_any_depth(&self) -> Vec<&Clause> {
        let nested = self.0.iter().flat_map(|clause| &clause.unless);
        self.0
            .iter()
            .chain(nested.flat_map(Self::clauses_at_any_depth))
            .collect()
    }

    /// Whether it can hold only on events that it names.
    pub(crate) fn names_its_events(&self) -> bool {
        self.0.iter().all(|clause| clause.events.is_some())
    }
}

#[derive(Debug)]
pub(crate) struct Guard {
    pub(crate) name: String,
    pub(crate) when: Option<WhenId>,
    pub(crate) require: Selector,
    /// What is required if no cell matches `require`.
    pub(crate) fallback: Option<Selector>,
}

impl Guard {
    pub(crate) const AMD: &str = "amd";

    pub(crate) fn title(&self) -> String {
        if self.name == Self::AMD {
            "AMD guard".to_owned()
        } else {
            format!("guard {}", self.name)
        }
    }
}

#[derive(Debug)]
pub(crate) struct Feature {
    pub(crate) name: String,
    pub(crate) one_of: Selector,
    pub(crate) env: Env,
}

#[derive(Debug)]
pub(crate) struct Unsupported {
    pub(crate) cells: Selector,
    pub(crate) reason: String,
    pub(crate) branches: Option<Globs>,
}

#[derive(Debug)]
pub(crate) struct WorkaroundRule {
    pub(crate) at: Mark,
    pub(crate) cells: Selector,
    pub(crate) issue: String,
    pub(crate) until: Option<NaiveDate>,
    pub(crate) env: Env,
    pub(crate) expect_failure: Vec<String>,
    pub(crate) skip: bool,
}

impl WorkaroundRule {
    pub(crate) fn workaround(&self) -> Workaround {
        Workaround {
            issue: self.issue.clone(),
            until: self.until,
            expect_failure: self.expect_failure.clone(),
        }
    }
}
