//! A pipeline that has been read, checked and expanded.

mod inputs;
mod job;
mod release;
mod rules;
mod targets;
mod template;
mod triggers;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use chrono::NaiveDate;
pub use inputs::ManualInput;
pub(crate) use job::{
    Agreement, AxisValue, CheckoutTemplate, ImageTemplate, Job, Need, Override, Per, Row, Settings,
    Step,
};
pub use release::{BranchTarget, Expired};
pub(crate) use rules::{Clause, Feature, Guard, Kind, Unsupported, When, WhenId, WorkaroundRule};
pub(crate) use targets::{Backend, CudaOutput, ListedArch, Platform, VendorTargets};
pub(crate) use template::{Env, Placeholder, Template};
pub use triggers::Schedule;
pub(crate) use triggers::{Cover, Releases, Trigger, Triggers};

use crate::diagnostic::Mark;
use crate::expand::{Target, Unit};
use crate::glob::Globs;
use crate::selector::Vocabulary;
use crate::yaml::Node;
use crate::{
    CodeKind, Diagnostics, Event, IncludedFile, Includes, Selector, Workaround, lint, read,
};

/// A valid pipeline file. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Pipeline(pub(crate) Arc<Definition>);

#[derive(Debug)]
pub(crate) struct Definition {
    /// With its included files joined, and its templates written out.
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

impl Pipeline {
    pub const MAX_BYTES: usize = 1 << 20;

    /// Reads a pipeline of one file. `name` is what errors and warnings call it.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Diagnostics> {
        Self::parse_with(name, bytes, &[])
    }

    /// Reads a pipeline with the files that its [`Includes`] name.
    pub fn parse_with(
        name: &str,
        bytes: &[u8],
        included: &[IncludedFile],
    ) -> Result<Self, Diagnostics> {
        match read::definition(name, bytes, included)? {
            definition if definition.report.errors_raised() > 0 => Err(definition.report),
            definition => Ok(Self(Arc::new(definition))),
        }
    }

    /// Checks a file that belongs to no commit yet. Of one with `include`, only the YAML and its top level can be judged.
    pub fn check_alone(name: &str, bytes: &[u8]) -> Result<(), Diagnostics> {
        if Includes::of(bytes).is_none() {
            return Self::parse(name, bytes).map(drop);
        }
        let report = read::outline(name, bytes);
        if report.errors_raised() > 0 {
            Err(report)
        } else {
            Ok(())
        }
    }

    /// Every error and warning of a pipeline of one file. Given the repository's files, it also finds stale path patterns.
    pub fn check(
        name: &str,
        bytes: &[u8],
        files: Option<&[String]>,
        today: NaiveDate,
    ) -> Diagnostics {
        Self::check_with(name, bytes, &[], files, today)
    }

    /// [`Self::check`], with the files that the pipeline includes.
    pub fn check_with(
        name: &str,
        bytes: &[u8],
        included: &[IncludedFile],
        files: Option<&[String]>,
        today: NaiveDate,
    ) -> Diagnostics {
        let definition = match read::definition(name, bytes, included) {
            Ok(definition) => definition,
            Err(report) => return report,
        };
        let mut report = definition.report.clone();
        lint::expired_workarounds(&definition, today, &mut report);
        lint::guard_on_gpus(&definition, &mut report);
        lint::unproved_guards(&definition, &mut report);
        lint::reuse_by_inputs(&definition, &mut report);
        lint::lenient_shells(&definition, &mut report);
        lint::splits_without_reports(&definition, &mut report);
        lint::undeclared_deploys(&definition, &mut report);
        lint::idle_deploys(&definition, &mut report);
        lint::idle_benchmarks(&definition, &mut report);
        lint::unexpanded_variables(&definition, &mut report);
        lint::systems_without_workers(&definition, &mut report);
        lint::needs_across_systems(&definition, &mut report);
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

    /// For each job, whether needs link it to one with `reuse: inputs`, in either direction. A program finds its libraries at
    /// the path of its build, so jobs that hand files on must agree on that path.
    pub(crate) fn fixed_path_jobs(&self) -> Vec<bool> {
        let mut links: HashMap<&str, Vec<&str>> = HashMap::new();
        for job in &self.jobs {
            for need in job.all_needs() {
                links.entry(&job.name).or_default().push(&need.job);
                links.entry(&need.job).or_default().push(&job.name);
            }
        }
        let reusing = self.jobs.iter().filter(|job| job.reuses_by_inputs());
        let mut to_visit: Vec<&str> = reusing.map(|job| job.name.as_str()).collect();
        let mut linked = HashSet::new();
        while let Some(job) = to_visit.pop() {
            linked.insert(job);
            to_visit.extend(links.remove(job).unwrap_or_default());
        }
        let jobs = self.jobs.iter();
        jobs.map(|job| linked.contains(job.name.as_str())).collect()
    }

    pub(crate) fn backends(&self) -> impl Iterator<Item = &Backend> {
        self.vendors.iter().filter_map(VendorTargets::backend)
    }

    pub(crate) fn watches_pushes_to(&self, branch: &str, default_branch: &str) -> bool {
        match &self.triggers.push_branches {
            Some(branches) => branches.matches(branch),
            None => branch == default_branch || self.releases.branches.matches(branch),
        }
    }
}
