//! A pipeline that has been read, checked and expanded.

mod inputs;
mod job;
mod release;
mod rules;
mod template;
mod triggers;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use chrono::NaiveDate;
pub use inputs::ManualInput;
pub(crate) use job::{
    Agreement, CheckoutTemplate, ImageTemplate, Job, Need, Override, Per, Row, Settings, Step,
};
pub use release::{BranchTarget, Expired};
pub(crate) use rules::{Clause, Feature, Guard, Unsupported, When, WhenId, WorkaroundRule};
pub(crate) use template::{Env, Placeholder, Template};
pub use triggers::Schedule;
pub(crate) use triggers::{Cover, Releases, Trigger, Triggers};

use crate::catalog::Arch;
use crate::diagnostic::Mark;
use crate::expand::{Target, Unit};
use crate::glob::Globs;
use crate::selector::Vocabulary;
use crate::yaml::Node;
use crate::{CodeKind, Diagnostics, Event, Selector, Vendor, Version, Workaround, lint, read};

/// A valid pipeline file. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Pipeline(pub(crate) Arc<Definition>);

#[derive(Debug)]
pub(crate) struct Definition {
    pub(crate) source: Node,
    pub(crate) vendors: Vec<VendorTargets>,
    /// A job comes after those that it needs.
    pub(crate) jobs: Vec<Job>,
    pub(crate) env: Env,
    pub(crate) ignore: Globs,
    pub(crate) code: BTreeMap<CodeKind, Globs>,
    pub(crate) triggers: Triggers,
    pub(crate) releases: Releases,
    pub(crate) features: Vec<Feature>,
    pub(crate) unsupported: Vec<Unsupported>,
    pub(crate) workarounds: Vec<WorkaroundRule>,
    pub(crate) guards: Vec<Guard>,
    pub(crate) whens: Vec<When>,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) path_patterns: Vec<(Mark, String)>,
    pub(crate) targets: Vec<Target>,
    /// In the order of the jobs.
    pub(crate) units: Vec<Unit>,
    pub(crate) report: Diagnostics,
}

#[derive(Debug)]
pub(crate) struct VendorTargets {
    pub(crate) vendor: Vendor,
    pub(crate) archs: Vec<ListedArch>,
    pub(crate) toolkits: Vec<(Mark, Version)>,
    pub(crate) when: Option<WhenId>,
    pub(crate) env: Env,
    pub(crate) image: Option<ImageTemplate>,
    pub(crate) runs_on: Vec<Template>,
}

#[derive(Debug)]
pub(crate) struct ListedArch {
    pub(crate) at: Mark,
    pub(crate) arch: Arch,
    pub(crate) like: Option<Arch>,
    pub(crate) build_only: bool,
    pub(crate) output: CudaOutput,
}

/// What nvcc is to make for an architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CudaOutput {
    MachineCode,
    Ptx,
    Both,
}

impl CudaOutput {
    /// Reads CMake's `80-virtual` and PyTorch's `8.0+PTX`.
    pub(crate) fn of(spelling: &str) -> Self {
        match spelling.trim().to_ascii_lowercase() {
            text if text.ends_with("-virtual") => Self::Ptx,
            text if text.ends_with("+ptx") => Self::Both,
            _ => Self::MachineCode,
        }
    }
}

impl Pipeline {
    pub const MAX_BYTES: usize = 1 << 20;

    /// Reads a pipeline file. `name` is what errors and warnings call it.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Diagnostics> {
        match read::definition(name, bytes)? {
            definition if definition.report.errors_raised() > 0 => Err(definition.report),
            definition => Ok(Self(Arc::new(definition))),
        }
    }

    /// Every error and warning of a file. Given the repository's files, it also finds stale path patterns.
    pub fn check(
        name: &str,
        bytes: &[u8],
        files: Option<&[String]>,
        today: NaiveDate,
    ) -> Diagnostics {
        let definition = match read::definition(name, bytes) {
            Ok(definition) => definition,
            Err(report) => return report,
        };
        let mut report = definition.report.clone();
        lint::expired_workarounds(&definition, today, &mut report);
        lint::guard_on_gpus(&definition, &mut report);
        lint::unproved_guards(&definition, &mut report);
        lint::reuse_by_inputs(&definition, &mut report);
        lint::lenient_shells(&definition, &mut report);
        lint::undeclared_deploys(&definition, &mut report);
        lint::unexpanded_variables(&definition, &mut report);
        lint::systems_without_workers(&definition, &mut report);
        if let Some(files) = files {
            lint::paths(&definition, files, &mut report);
        }
        report
    }

    /// The cells of the full matrix, those that are ruled out included.
    pub fn cell_count(&self) -> usize {
        self.0.units.iter().map(|unit| unit.shards as usize).sum()
    }

    /// Whether the event's trigger is on, or its schedule exists.
    pub fn has_event(&self, event: &Event) -> bool {
        self.0.triggers.of(event).is_some()
    }

    pub fn runs_on_push(&self, branch: &str, default_branch: &str) -> bool {
        self.has_event(&Event::Push) && self.0.watches_pushes_to(branch, default_branch)
    }

    pub fn runs_on_tag(&self, name: &str) -> bool {
        let names = self.0.triggers.tag_names.as_ref();
        self.has_event(&Event::Tag) && names.is_none_or(|names| names.matches(name))
    }

    pub fn has_deploy_jobs(&self) -> bool {
        self.0.jobs.iter().any(|job| job.deploy)
    }

    pub fn schedules(&self) -> &[Schedule] {
        &self.0.triggers.schedules
    }

    /// Each with the cells that it is for.
    pub fn workarounds(&self) -> impl Iterator<Item = (&Selector, Workaround)> {
        self.0
            .workarounds
            .iter()
            .map(|rule| (&rule.cells, rule.workaround()))
    }

    pub fn is_release_branch(&self, branch: &str) -> bool {
        self.0.releases.branches.matches(branch)
    }

    /// The label that asks for a pull request to be picked onto a release branch.
    pub fn release_label(&self, branch: &str) -> Option<String> {
        self.0.releases.label_of(branch)
    }

    pub fn blocker_label(&self) -> Option<&str> {
        self.0.releases.blocker_label.as_deref()
    }
}

impl Definition {
    /// For each job, whether one with `reuse: inputs` needs it, directly or through others.
    pub(crate) fn repeatable_jobs(&self) -> Vec<bool> {
        let mut needed: HashSet<&str> = HashSet::new();
        // A job comes after its needs, so one pass from the end reaches them all.
        for job in self.jobs.iter().rev() {
            if job.reuses_by_inputs() || needed.contains(job.name.as_str()) {
                needed.extend(job.all_needs().map(|need| need.job.as_str()));
            }
        }
        let jobs = self.jobs.iter();
        jobs.map(|job| needed.contains(job.name.as_str())).collect()
    }

    pub(crate) fn watches_pushes_to(&self, branch: &str, default_branch: &str) -> bool {
        match &self.triggers.push_branches {
            Some(branches) => branches.matches(branch),
            None => branch == default_branch || self.releases.branches.matches(branch),
        }
    }
}
