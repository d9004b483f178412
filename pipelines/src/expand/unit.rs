//! Targets, and cells before they are split into shards.

use std::sync::Arc;

use crate::pipeline::{
    Backend, Definition, ImageTemplate, Job, ListedArch, Need, Per, Placeholder, Settings,
    Template, VendorTargets,
};
use crate::selector::{self, Axes, Axis, Subject};
use crate::{CellId, Os, Selector, Variant, Version};

/// An architecture and a toolkit, as indices into what the file lists.
#[derive(Debug)]
pub(crate) struct Target {
    pub(crate) vendor: usize,
    pub(crate) arch: usize,
    pub(crate) toolkit: Option<usize>,
    /// Why the compiler refuses the pair.
    pub(crate) refusal: Option<String>,
    pub(crate) newest: bool,
    pub(crate) oldest: bool,
}

/// What a job has one cell for, before its matrix.
pub(crate) struct Place {
    pub(crate) vendor: Option<usize>,
    pub(crate) targets: Vec<usize>,
}

/// All the shards of a cell. Planning treats them as one.
#[derive(Debug)]
pub(crate) struct Unit {
    pub(crate) job: usize,
    pub(crate) id: String,
    /// None for `per: run`.
    pub(crate) vendor: Option<usize>,
    /// One, several for `per: toolkit`, or none for `per: vendor` and `per: run`.
    pub(crate) targets: Vec<usize>,
    /// Sorted by name.
    pub(crate) axes: Vec<(Arc<str>, Arc<str>)>,
    /// Those of its values, as `AXIS.FIELD`.
    pub(crate) fields: Vec<(Arc<str>, Arc<str>)>,
    pub(crate) overrides: Vec<usize>,
    pub(crate) gpus: u32,
    pub(crate) os: Os,
    pub(crate) shards: u32,
    /// The units that answer each of its needs.
    pub(crate) needs: Vec<Vec<usize>>,
}

impl Axes for Unit {
    fn axis(&self, name: &str) -> Axis<'_> {
        let found = self.values().find(|(axis, _)| *axis == name);
        found.map_or(Axis::Absent, |(_, value)| Axis::Is(value))
    }
}

impl Unit {
    /// Its axes, then their fields, each with its value.
    pub(crate) fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.axes
            .iter()
            .chain(&self.fields)
            .map(|(name, value)| (&**name, &**value))
    }

    /// The value of an axis or a field, which is empty in a row that lacks it.
    pub(crate) fn axis(&self, name: &str) -> &str {
        self.values()
            .find(|(axis, _)| *axis == name)
            .map_or("", |(_, value)| value)
    }

    /// The id of each shard of this variant of the unit.
    pub(crate) fn ids(&self, variant: Variant) -> Vec<CellId> {
        match self.shards {
            1 => vec![CellId::from_stem(&self.id, None, variant)],
            shards => (1..=shards)
                .map(|shard| CellId::from_stem(&self.id, Some(shard), variant))
                .collect(),
        }
    }
}

/// By vendor, architecture and toolkit, each in the order listed.
pub(super) fn targets(vendors: &[VendorTargets]) -> Vec<Target> {
    let mut targets = Vec::new();
    for (vendor, listed) in vendors.iter().enumerate() {
        for (
            arch,
            ListedArch {
                arch: name, like, ..
            },
        ) in listed.archs.iter().enumerate()
        {
            if listed.toolkits.is_empty() {
                targets.push(Target {
                    vendor,
                    arch,
                    toolkit: None,
                    refusal: None,
                    newest: true,
                    oldest: true,
                });
            }
            let judged: Vec<_> = listed
                .toolkits
                .iter()
                .map(|(_, it)| {
                    (
                        it,
                        name.as_ref()
                            .and_then(|name| name.refusal(like.as_ref(), it)),
                    )
                })
                .collect();
            let compiling = judged
                .iter()
                .filter(|(_, refusal)| refusal.is_none())
                .map(|(version, _)| *version);
            let (newest, oldest) = (compiling.clone().max(), compiling.min());
            targets.extend(
                judged
                    .into_iter()
                    .enumerate()
                    .map(|(toolkit, (version, refusal))| Target {
                        vendor,
                        arch,
                        toolkit: Some(toolkit),
                        refusal,
                        newest: newest == Some(version),
                        oldest: oldest == Some(version),
                    }),
            );
        }
    }
    targets
}

impl Definition {
    pub(crate) fn places(&self, per: Per) -> Vec<Place> {
        let mut all: Vec<usize> = (0..self.targets.len()).collect();
        let toolkit =
            |target: &usize| (self.targets[*target].vendor, self.targets[*target].toolkit);
        let of_targets = |targets: &[usize]| Place {
            vendor: targets.first().map(|it| self.targets[*it].vendor),
            targets: targets.to_vec(),
        };
        let of_vendor = |vendor| Place {
            vendor,
            targets: Vec::new(),
        };
        match per {
            Per::Run => vec![of_vendor(None)],
            Per::Vendor => (0..self.vendors.len()).map(Some).map(of_vendor).collect(),
            Per::Target => all.chunks(1).map(of_targets).collect(),
            Per::Toolkit => {
                all.sort_by_key(toolkit);
                all.chunk_by(|a, b| toolkit(a) == toolkit(b))
                    .map(of_targets)
                    .collect()
            }
        }
    }

    /// A cell's id up to its axes.
    pub(crate) fn id_stem(&self, job: &Job, place: &Place) -> String {
        let Some(listed) = place.vendor.map(|vendor| &self.vendors[vendor]) else {
            return job.name.clone();
        };
        let target = place.targets.first().copied();
        let arch = target
            .filter(|_| job.per == Per::Target)
            .map(|target| self.arch_of(target).name.as_str());
        let toolkit = listed
            .vendor()
            .zip(target.and_then(|target| self.toolkit_of(target)));
        let toolkit =
            toolkit.map(|(vendor, version)| format!("{}-{version}", vendor.toolkit_name()));
        match (arch, toolkit) {
            (Some(arch), Some(toolkit)) => format!("{}/{arch}/{toolkit}", job.name),
            (None, Some(toolkit)) => format!("{}/{toolkit}", job.name),
            (arch, None) => format!("{}/{}", job.name, arch.unwrap_or(listed.name())),
        }
    }

    /// The system that a job's `os` names for a cell at `place`, or the usual one.
    pub(super) fn os_at(&self, place: &Place, axes: &dyn Axes, written: Option<&Template>) -> Os {
        let (listed, target) = (
            place.vendor.map(|vendor| &self.vendors[vendor]),
            place.targets.first(),
        );
        let rendered = written.map(|template| {
            template.render(|placeholder| match placeholder {
                Placeholder::Axis(name) if let Axis::Is(value) = axes.axis(name) => value,
                Placeholder::Vendor => listed.map_or("", VendorTargets::name),
                Placeholder::Arch => target.map_or("", |it| &self.arch_of(*it).name),
                Placeholder::Toolkit => target
                    .and_then(|it| self.toolkit_of(*it))
                    .map_or("", Version::as_str),
                _ => "",
            })
        });
        match rendered.as_deref() {
            None | Some("") => Os::new(Os::usual_for(listed.and_then(VendorTargets::vendor))),
            Some(name) => Os::new(name),
        }
    }

    pub(crate) fn backend_of(&self, unit: &Unit) -> Option<&Backend> {
        self.vendor_of_unit(unit)?.backend()
    }

    pub(crate) fn vendor_of(&self, target: usize) -> &VendorTargets {
        &self.vendors[self.targets[target].vendor]
    }

    pub(crate) fn vendor_of_unit(&self, unit: &Unit) -> Option<&VendorTargets> {
        unit.vendor.map(|vendor| &self.vendors[vendor])
    }

    pub(crate) fn arch_of(&self, target: usize) -> &ListedArch {
        &self.vendor_of(target).archs[self.targets[target].arch]
    }

    pub(crate) fn toolkit_of(&self, target: usize) -> Option<&Version> {
        self.targets[target]
            .toolkit
            .map(|toolkit| &self.vendor_of(target).toolkits[toolkit].1)
    }

    /// The job's settings, then those of the overrides that match.
    pub(crate) fn layers<'a>(
        &'a self,
        unit: &Unit,
    ) -> impl DoubleEndedIterator<Item = &'a Settings> {
        let job = &self.jobs[unit.job];
        std::iter::once(&job.settings).chain(
            unit.overrides
                .iter()
                .map(|layer| &job.overrides[*layer].settings),
        )
    }

    /// What the last layer to set a key says.
    pub(crate) fn setting<'a, T>(
        &'a self,
        unit: &Unit,
        key: impl Fn(&'a Settings) -> Option<T>,
    ) -> Option<T> {
        self.layers(unit).rev().find_map(key)
    }

    pub(crate) fn needs_of(&self, unit: &Unit) -> &[Need] {
        self.setting(unit, |settings| settings.needs.as_deref())
            .unwrap_or_default()
    }

    pub(crate) fn is_optional(&self, unit: &Unit) -> bool {
        self.setting(unit, |settings| settings.optional)
            .unwrap_or(false)
    }

    pub(crate) fn is_deploy(&self, unit: &Unit) -> bool {
        self.jobs[unit.job].deploy
    }

    /// Whether it runs whatever its needs did, and so also without them.
    pub(crate) fn runs_always(&self, unit: &Unit) -> bool {
        self.setting(unit, |settings| settings.always)
            .unwrap_or(false)
    }

    pub(crate) fn is_on_request(&self, unit: &Unit) -> bool {
        self.setting(unit, |settings| settings.on_request)
            .unwrap_or(false)
    }

    /// The job's image, or else the vendor's.
    pub(crate) fn image_of(&self, unit: &Unit) -> Option<&ImageTemplate> {
        self.setting(unit, |settings| settings.image.as_ref())
            .or_else(|| self.vendor_of_unit(unit)?.image.as_ref())
    }

    fn view(&self, target: usize) -> Option<selector::Target<'_>> {
        let (listed, Target { newest, oldest, .. }) = (self.arch_of(target), &self.targets[target]);
        Some(selector::Target {
            arch: listed.arch.as_ref()?,
            like: listed.like.as_ref(),
            toolkit: self.toolkit_of(target),
            newest: *newest,
            oldest: *oldest,
        })
    }

    /// What a selector sees of a cell's vendor and one of its targets, with nothing of its job.
    pub(super) fn subject_on(&self, vendor: Option<usize>, target: Option<usize>) -> Subject<'_> {
        let listed = vendor.map(|vendor| &self.vendors[vendor]);
        let backend = listed
            .and_then(VendorTargets::backend)
            .map(|backend| selector::Backend {
                name: &backend.name,
                arch: target.map(|target| self.arch_of(target).name.as_str()),
            });
        Subject {
            vendor: listed.and_then(VendorTargets::vendor),
            backend,
            target: target.and_then(|target| self.view(target)),
            ..Subject::NOTHING
        }
    }

    pub(crate) fn subject<'a>(&'a self, unit: &'a Unit, target: Option<usize>) -> Subject<'a> {
        Subject {
            id: &unit.id,
            job: &self.jobs[unit.job].name,
            gpus: unit.gpus,
            os: Some(unit.os.as_str()),
            axes: unit,
            ..self.subject_on(unit.vendor, target)
        }
    }

    /// Whether the selector matches the unit on one of these targets.
    pub(crate) fn matches(&self, selector: &Selector, unit: &Unit, targets: &[usize]) -> bool {
        each_or_none(targets).any(|target| selector.holds(&self.subject(unit, target)))
    }
}

/// Each target, or just none for a cell that has no target.
pub(crate) fn each_or_none(targets: &[usize]) -> impl Iterator<Item = Option<usize>> {
    targets
        .iter()
        .copied()
        .map(Some)
        .chain(targets.is_empty().then_some(None))
}
