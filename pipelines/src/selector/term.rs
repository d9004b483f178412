//! One term of a selector, and when it holds.

use std::cmp::Ordering;
use std::fmt;

use globset::GlobSet;
use wildmatch::WildMatch;

use super::{Axis, Subject, Target};
use crate::catalog::{Arch, Capability};
use crate::{Vendor, Version};

#[derive(Clone, Debug)]
pub(super) struct Term {
    /// As written, less `not`.
    pub(super) text: String,
    pub(super) negated: bool,
    /// The left side of a comparison, which a matrix axis of that name answers first.
    pub(super) key: Option<(String, Operator)>,
    /// The alternatives of `a|b`.
    pub(super) values: Vec<Value>,
    /// The built-in meaning of each value; none for a term that only an axis can answer.
    pub(super) tests: Vec<Test>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Equal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Debug)]
pub(super) struct Value {
    pub(super) text: String,
    pub(super) version: Option<Version>,
    /// Compiled only for classes and braces, which `wildcard` lacks.
    pub(super) glob: Option<GlobSet>,
    /// The text as a pattern of `*` and `?`, prepared once because a plan may try it millions of times.
    pub(super) wildcard: WildMatch,
}

#[derive(Clone, Debug)]
pub(super) enum Test {
    All,
    Id,
    Job,
    Gpus,
    Os,
    Vendor(Vendor),
    /// A declared back end, or one of its architectures.
    Backend,
    Arch(Arch),
    Family(Vendor, &'static str),
    /// The bound as major and perhaps minor; none for a glob.
    Sm(Option<(u32, Option<u32>)>),
    Toolkit(Vendor),
    Ptx,
    Newest,
    Oldest,
    Has(Vendor, &'static Capability),
}

impl Term {
    pub(super) fn judge(&self, subject: &Subject<'_>) -> Option<bool> {
        let operator = self.operator();
        let holds = match self.axis(subject) {
            Axis::Open => return None,
            Axis::Absent if self.tests.iter().any(|test| test.is_open(subject)) => {
                return None;
            }
            Axis::Is(found) => self
                .values
                .iter()
                .any(|value| value.admits_text(operator, found)),
            Axis::Absent => self
                .tests
                .iter()
                .zip(&self.values)
                .any(|(test, value)| test.holds(operator, value, subject)),
        };
        Some(holds != self.negated)
    }

    pub(super) fn axis<'a>(&self, subject: &Subject<'a>) -> Axis<'a> {
        self.key
            .as_ref()
            .map_or(Axis::Absent, |(key, _)| subject.axes.axis(key))
    }

    /// Whether it picks cells by their job's name or their id.
    pub(super) fn is_a_name(&self) -> bool {
        !self.negated
            && self
                .tests
                .iter()
                .any(|test| matches!(test, Test::Job | Test::Id))
    }

    pub(super) fn operator(&self) -> Operator {
        self.key
            .as_ref()
            .map_or(Operator::Equal, |(_, operator)| *operator)
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.negated { "not " } else { "" }, self.text)
    }
}

impl Operator {
    pub(super) fn admits(self, found: Ordering) -> bool {
        match self {
            Self::Equal => found.is_eq(),
            Self::Less => found.is_lt(),
            Self::AtMost => found.is_le(),
            Self::Greater => found.is_gt(),
            Self::AtLeast => found.is_ge(),
        }
    }
}

impl Value {
    pub(super) fn globs(&self, found: &str) -> bool {
        found == self.text
            || self
                .glob
                .as_ref()
                .map_or_else(|| self.wildcard.matches(found), |glob| glob.is_match(found))
    }

    fn admits_text(&self, operator: Operator, found: &str) -> bool {
        match operator {
            Operator::Equal => self.globs(found),
            _ => found
                .parse()
                .is_ok_and(|found| self.admits_version(operator, &found)),
        }
    }

    pub(super) fn admits_version(&self, operator: Operator, found: &Version) -> bool {
        match &self.version {
            Some(bound) => operator.admits(found.cmp_written(bound)),
            None => self.globs(found.as_str()),
        }
    }

    fn admits_number(&self, operator: Operator, found: u32) -> bool {
        match self.version.as_ref().map(Version::components) {
            Some([bound]) => operator.admits(found.cmp(bound)),
            _ => self.globs(&found.to_string()),
        }
    }
}

impl Test {
    /// Whether its answer depends on an axis whose value is not chosen yet.
    fn is_open(&self, subject: &Subject<'_>) -> bool {
        match self {
            Self::Id => subject.axes.is_open(),
            Self::Os => subject.os.is_none(),
            _ => false,
        }
    }

    fn holds(&self, operator: Operator, value: &Value, subject: &Subject<'_>) -> bool {
        match self {
            Self::All => true,
            Self::Id => {
                value.globs(subject.id)
                    || subject
                        .id
                        .rsplit_once("/shard=")
                        .is_some_and(|(id, shard)| !shard.contains('/') && value.globs(id))
            }
            Self::Job => value.globs(subject.job),
            Self::Backend => subject.backend.is_some_and(|it| {
                value.globs(it.name) || it.arch.is_some_and(|arch| value.globs(arch))
            }),
            // As with a vendor that lists no toolkits, there is just the one.
            Self::Newest | Self::Oldest if subject.backend.is_some() => true,
            Self::Vendor(vendor) => subject.vendor == Some(*vendor),
            Self::Gpus => value.admits_number(operator, subject.gpus),
            Self::Os => subject.os.is_some_and(|os| {
                operator == Operator::Equal
                    && (value.text.eq_ignore_ascii_case(os) || value.globs(os))
            }),
            _ => subject.target.is_some_and(|target| {
                self.vendor()
                    .is_none_or(|vendor| vendor == target.arch.vendor)
                    && self.holds_on(operator, value, &target)
            }),
        }
    }

    fn holds_on(&self, operator: Operator, value: &Value, target: &Target<'_>) -> bool {
        match self {
            Self::Arch(arch) => {
                arch.names(target.arch) || target.like.is_some_and(|like| arch.names(like))
            }
            Self::Family(_, family) => target
                .arch
                .entry_or(target.like)
                .is_some_and(|entry| entry.families.iter().any(|it| it == family)),
            Self::Sm(bound) => target.arch.sm().is_some_and(|sm| match *bound {
                Some((major, Some(minor))) => {
                    operator.admits((sm / 10, sm % 10).cmp(&(major, minor)))
                }
                Some((major, None)) => operator.admits((sm / 10).cmp(&major)),
                None => value.globs(&sm.to_string()),
            }),
            Self::Toolkit(_) => target
                .toolkit
                .is_some_and(|toolkit| value.admits_version(operator, toolkit)),
            Self::Ptx => target
                .ptx()
                .is_some_and(|ptx| value.admits_version(operator, ptx)),
            Self::Newest => target.newest,
            Self::Oldest => target.oldest,
            Self::Has(_, capability) => target.has(capability),
            Self::All
            | Self::Id
            | Self::Job
            | Self::Gpus
            | Self::Os
            | Self::Vendor(_)
            | Self::Backend => false,
        }
    }

    /// The one vendor whose architectures or toolkits this test is about.
    pub(super) fn vendor(&self) -> Option<Vendor> {
        match self {
            Self::Arch(arch) => Some(arch.vendor),
            Self::Family(vendor, _) | Self::Toolkit(vendor) | Self::Has(vendor, _) => Some(*vendor),
            Self::Sm(_) | Self::Ptx => Some(Vendor::Nvidia),
            _ => None,
        }
    }
}
