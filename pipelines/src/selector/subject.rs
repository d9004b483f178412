//! A cell as a selector sees it: one architecture at a time.

use crate::catalog::{self, Arch, Capability};
use crate::planner::axis_variable;
use crate::{Cell, Vendor, Version};

#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) id: &'a str,
    pub(crate) job: &'a str,
    pub(crate) gpus: u32,
    /// None while it depends on an axis whose value is not chosen yet.
    pub(crate) os: Option<&'a str>,
    pub(crate) axes: &'a dyn Axes,
    /// A `per: vendor` cell has this, and no target.
    pub(crate) vendor: Option<Vendor>,
    pub(crate) target: Option<Target<'a>>,
    /// A declared back end's cell has this, and neither of those.
    pub(crate) backend: Option<Backend<'a>>,
}

impl Subject<'_> {
    pub(crate) const NOTHING: Self = Self {
        id: "",
        job: "",
        gpus: 0,
        os: None,
        axes: &(),
        vendor: None,
        target: None,
        backend: None,
    };
}

#[derive(Clone, Copy)]
pub(crate) struct Backend<'a> {
    pub(crate) name: &'a str,
    pub(crate) arch: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) arch: &'a Arch,
    pub(crate) like: Option<&'a Arch>,
    pub(crate) toolkit: Option<&'a Version>,
    pub(crate) newest: bool,
    pub(crate) oldest: bool,
}

impl Target<'_> {
    pub(super) fn ptx(&self) -> Option<&'static Version> {
        catalog::release(self.arch.vendor, self.toolkit?)?
            .ptx
            .as_ref()
    }

    /// With no toolkit listed, the architecture alone decides.
    pub(super) fn has(&self, capability: &'static Capability) -> bool {
        let new_enough =
            |needed| self.toolkit.is_none() || self.ptx().is_some_and(|ptx| ptx >= needed);
        self.arch.offers(self.like, capability)
            && self.arch.ptx_for(capability).is_none_or(new_enough)
    }
}

pub(crate) enum Axis<'a> {
    Absent,
    /// The cell will have this axis, but its value is not chosen yet.
    Open,
    Is(&'a str),
}

pub(crate) trait Axes {
    fn axis(&self, name: &str) -> Axis<'_>;

    /// Whether a value is still to be chosen, so that the id is not complete.
    fn is_open(&self) -> bool {
        false
    }
}

impl Axes for () {
    fn axis(&self, _: &str) -> Axis<'_> {
        Axis::Absent
    }
}

/// A stored cell has the fields of its values only as variables.
impl Axes for Cell {
    fn axis(&self, name: &str) -> Axis<'_> {
        let field = || {
            let (axis, _) = name.rsplit_once('.')?;
            self.matrix
                .get(axis)
                .and(self.spec.env.get(&axis_variable(name)))
        };
        self.matrix
            .get(name)
            .or_else(field)
            .map_or(Axis::Absent, |value| Axis::Is(value))
    }
}

impl<S: AsRef<str>> Axes for Vec<(S, S)> {
    fn axis(&self, name: &str) -> Axis<'_> {
        self.iter()
            .find(|(axis, _)| axis.as_ref() == name)
            .map_or(Axis::Absent, |(_, value)| Axis::Is(value.as_ref()))
    }
}
