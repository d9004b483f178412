//! The one language that names sets of cells, in the file, labels, comments, the CLI and the dashboard.

mod parse;
mod requirement;
mod subject;
mod term;
#[cfg(test)]
mod tests;
mod typed;

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
pub use parse::InvalidSelector;
pub(crate) use parse::{Vocabulary, yields_to_own_names};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub(crate) use subject::{Axes, Axis, Backend, Subject, Target};
use term::Term;
pub use typed::{CellResult, Names};
use utoipa::ToSchema;

use crate::catalog::{self, Arch};
use crate::{ArchFacts, Cell, CellKey, Os, Skipped, Version};

/// Terms that must all hold, such as `nvidia sm>=80 not job=lint`; `or` separates alternatives.
#[derive(Clone, Debug, ToSchema)]
#[schema(value_type = String)]
pub struct Selector(Vec<Vec<Term>>);

impl Selector {
    /// A cell with several architectures matches if one of them does.
    pub fn matches(&self, cell: &Cell) -> bool {
        self.matches_by(cell, cell)
    }

    fn matches_by(&self, cell: &Cell, axes: &dyn Axes) -> bool {
        let subject = Subject {
            id: cell.id.as_str(),
            job: &cell.job,
            gpus: cell.spec.gpus,
            os: Some(&cell.spec.os),
            axes,
            vendor: cell.vendor,
            target: None,
            backend: cell
                .backend
                .as_deref()
                .map(|name| Backend { name, arch: None }),
        };
        self.matches_stored(
            subject,
            &cell.archs,
            &cell.arch_facts,
            cell.toolkit.as_ref(),
        )
    }

    /// Judges a skipped cell by what a plan records of it, which is neither `like` nor `toolkit=newest`.
    ///
    /// Its status is `skipped`.
    pub fn matches_skipped(&self, cell: &Skipped) -> bool {
        let CellKey {
            mut axes, shard, ..
        } = cell.id.key();
        axes.extend(shard.map(|shard| ("shard".to_owned(), shard.to_string())));
        axes.push((typed::STATUS.to_owned(), CellResult::SKIPPED.to_owned()));
        let subject = Subject {
            id: cell.id.as_str(),
            job: &cell.job,
            gpus: cell.gpus,
            os: Some(cell.os.as_str()),
            axes: &axes,
            vendor: cell.vendor,
            target: None,
            backend: cell
                .backend
                .as_deref()
                .map(|name| Backend { name, arch: None }),
        };
        self.matches_stored(subject, &cell.archs, &[], cell.toolkit.as_ref())
    }

    /// Whether [`Self::matches_skipped`] can be relied on: no term asks for a toolkit by its age, or for a value's field.
    pub fn can_judge_skipped(&self) -> bool {
        let mut keys = self.0.iter().flatten().filter_map(|term| term.key.as_ref());
        !keys.any(|(key, _)| key == "toolkit" || key.contains('.'))
    }

    /// Whether the architecture matches, under some suffix and with some known toolkit that compiles it.
    pub fn matches_architecture(&self, entry: &catalog::Architecture) -> bool {
        let suffixes = std::iter::once("").chain(entry.suffixes.keys().map(String::as_str));
        suffixes
            .filter_map(|suffix| Arch::parse(&format!("{}{suffix}", entry.name)))
            .any(|arch| {
                let known = catalog::toolkits(entry.vendor)
                    .iter()
                    .map(|toolkit| &toolkit.version);
                let mut toolkits: Vec<_> = known
                    .filter(|it| arch.refusal(None, it).is_none())
                    .map(Some)
                    .collect();
                if toolkits.is_empty() {
                    toolkits.push(None);
                }
                toolkits.into_iter().any(|toolkit| {
                    let target = Target {
                        arch: &arch,
                        like: None,
                        toolkit,
                        newest: true,
                        oldest: true,
                    };
                    self.holds(&Subject {
                        vendor: Some(entry.vendor),
                        os: Some(Os::usual_for(Some(entry.vendor))),
                        target: Some(target),
                        ..Subject::NOTHING
                    })
                })
            })
    }

    /// One selector that matches where any of these does.
    pub fn any_of(selectors: impl IntoIterator<Item = Selector>) -> Self {
        Self(
            selectors
                .into_iter()
                .flat_map(|selector| selector.0)
                .collect(),
        )
    }

    /// The alternatives that name a job or a cell's id.
    pub fn by_name_only(&self) -> Self {
        let naming = self
            .0
            .iter()
            .filter(|terms| terms.iter().any(Term::is_a_name));
        Self(naming.cloned().collect())
    }

    fn matches_stored(
        &self,
        subject: Subject<'_>,
        archs: &[String],
        facts: &[ArchFacts],
        toolkit: Option<&Version>,
    ) -> bool {
        if let Some(backend) = subject.backend.filter(|_| !archs.is_empty()) {
            return archs.iter().any(|arch| {
                let backend = Some(Backend {
                    arch: Some(arch),
                    ..backend
                });
                self.holds(&Subject { backend, ..subject })
            });
        }
        let Some(vendor) = subject.vendor.filter(|_| !archs.is_empty()) else {
            return self.holds(&subject);
        };
        archs.iter().enumerate().any(|(index, name)| {
            let Some(arch) = Arch::parse_for(vendor, name) else {
                return false;
            };
            let facts = facts.get(index).cloned().unwrap_or_default();
            let like = facts.like.and_then(|like| Arch::parse_for(vendor, &like));
            let (newest, oldest) = (facts.newest_toolkit, facts.oldest_toolkit);
            let target = Target {
                arch: &arch,
                like: like.as_ref(),
                toolkit,
                newest,
                oldest,
            };
            self.holds(&Subject {
                target: Some(target),
                ..subject
            })
        })
    }

    pub(crate) fn holds(&self, subject: &Subject<'_>) -> bool {
        self.judge(subject) == Some(true)
    }

    /// None while the answer depends on an axis that is still open.
    pub(crate) fn judge(&self, subject: &Subject<'_>) -> Option<bool> {
        let alternatives = self
            .0
            .iter()
            .map(|terms| settle(terms.iter().map(|term| term.judge(subject)), false));
        settle(alternatives, true)
    }

    pub(crate) fn asks_for_os(&self) -> bool {
        let mut tests = self.0.iter().flatten().flat_map(|term| &term.tests);
        tests.any(|test| matches!(test, term::Test::Os))
    }

    pub(crate) fn term_count(&self) -> usize {
        self.0.iter().flatten().map(|term| term.values.len()).sum()
    }
}

/// Three-valued "any" (if `decisive` is true) or "all" (if it is false).
fn settle(answers: impl Iterator<Item = Option<bool>>, decisive: bool) -> Option<bool> {
    let mut result = Some(!decisive);
    for answer in answers {
        match answer {
            Some(answer) if answer == decisive => return Some(decisive),
            Some(_) => {}
            None => result = None,
        }
    }
    result
}

impl FromStr for Selector {
    type Err = InvalidSelector;

    fn from_str(text: &str) -> Result<Self, InvalidSelector> {
        Self::parse(text, None)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = |terms: &Vec<Term>| terms.iter().join(" ");
        f.write_str(&self.0.iter().map(written).join(" or "))
    }
}

impl PartialEq for Selector {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl Serialize for Selector {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Selector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}
