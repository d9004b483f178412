//! A job as the file defines it.

use std::sync::Arc;

use super::{Env, Template, WhenId};
use crate::diagnostic::Mark;
use crate::yaml::Node;
use crate::{Reuse, Selector};

#[derive(Debug)]
pub(crate) struct Job {
    pub(crate) name: String,
    pub(crate) at: Mark,
    pub(crate) source: Node,
    pub(crate) per: Per,
    /// It acts on the world, and so runs only where its `when` holds.
    pub(crate) deploy: bool,
    pub(crate) only: Option<Selector>,
    pub(crate) except: Option<Selector>,
    /// A job with no `matrix` has one empty row.
    pub(crate) rows: Vec<Row>,
    pub(crate) settings: Settings,
    pub(crate) overrides: Vec<Override>,
    /// An error left its set of cells in doubt, so nothing should be concluded from them.
    pub(crate) in_doubt: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Per {
    Target,
    Toolkit,
    Vendor,
    Run,
}

impl Per {
    /// In the order of their numbers.
    pub(crate) const ALL: [Self; 4] = [Self::Target, Self::Toolkit, Self::Vendor, Self::Run];
}

#[derive(Debug, Default)]
pub(crate) struct Row {
    pub(crate) cells: Option<Selector>,
    /// Sorted by name.
    pub(crate) axes: Vec<(Arc<str>, Vec<AxisValue>)>,
}

#[derive(Debug)]
pub(crate) struct AxisValue {
    /// What stands in a cell's id.
    pub(crate) name: Arc<str>,
    /// Each by its full name, `AXIS.FIELD`.
    pub(crate) fields: Vec<(Arc<str>, Arc<str>)>,
}

#[derive(Debug)]
pub(crate) struct Override {
    pub(crate) cells: Selector,
    pub(crate) settings: Settings,
}

/// The keys that an override may change. None means that this layer is silent.
#[derive(Debug, Default)]
pub(crate) struct Settings {
    pub(crate) run: Option<Vec<Step>>,
    pub(crate) shell: Option<Template>,
    pub(crate) requires: Option<Selector>,
    pub(crate) gpus: Option<u32>,
    pub(crate) cpus: Option<u32>,
    pub(crate) memory_mib: Option<u64>,
    pub(crate) gpu_memory_mib: Option<u64>,
    pub(crate) always: Option<bool>,
    pub(crate) on_request: Option<bool>,
    pub(crate) needs: Option<Vec<Need>>,
    pub(crate) when: Option<WhenId>,
    pub(crate) shards: Option<u32>,
    pub(crate) split: Option<Template>,
    pub(crate) runs_on: Vec<Template>,
    pub(crate) os: Option<Template>,
    pub(crate) cpu: Option<Template>,
    pub(crate) image: Option<ImageTemplate>,
    pub(crate) own_toolkit: Option<bool>,
    pub(crate) env: Env,
    pub(crate) secrets: Option<Vec<Template>>,
    pub(crate) timeout_secs: Option<u64>,
    pub(crate) silence_secs: Option<u64>,
    pub(crate) retries: Option<u32>,
    pub(crate) reuse: Option<Reuse>,
    pub(crate) optional: Option<bool>,
    pub(crate) artifacts: Option<Vec<Template>>,
    pub(crate) reports: Option<Vec<Template>>,
    pub(crate) benchmarks: Option<Vec<Template>>,
    pub(crate) benchmark_budget_secs: Option<u64>,
    pub(crate) cache: Option<Vec<Template>>,
    pub(crate) binaries: Option<Vec<Template>>,
    /// The inner `None` is `checkout: false`.
    pub(crate) checkout: Option<Option<CheckoutTemplate>>,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) name: Option<Template>,
    pub(crate) script: Template,
}

#[derive(Debug, Default)]
pub(crate) struct CheckoutTemplate {
    /// Where `history: true` is written.
    pub(crate) history: Option<Mark>,
    pub(crate) submodules: bool,
    pub(crate) lfs: bool,
    pub(crate) paths: Option<Vec<Template>>,
}

#[derive(Debug)]
pub(crate) struct Need {
    pub(crate) at: Mark,
    pub(crate) job: String,
    pub(crate) cells: Option<Selector>,
    pub(crate) agreement: Agreement,
    /// Each cell's artifacts arrive in a folder of their own.
    pub(crate) apart: bool,
    /// The only ones of that job's artifacts that are wanted.
    pub(crate) artifacts: Option<Vec<Template>>,
}

/// What a cell and a cell that it needs must have in common. Of a target, only the parts that both have count.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Agreement {
    pub(crate) vendor: bool,
    pub(crate) toolkit: bool,
    pub(crate) arch: bool,
    /// Axes and their fields, which count even where a cell lacks them. None means every axis that both have.
    pub(crate) axes: Option<Vec<String>>,
}

impl Agreement {
    pub(crate) const FULL: Self = Self {
        vendor: true,
        toolkit: true,
        arch: true,
        axes: None,
    };
    pub(crate) const NONE: Self = Self {
        vendor: false,
        toolkit: false,
        arch: false,
        axes: Some(Vec::new()),
    };
}

#[derive(Debug)]
pub(crate) struct ImageTemplate {
    /// `name` is the path of an archive that a need leaves.
    pub(crate) is_artifact: bool,
    pub(crate) name: Template,
    pub(crate) options: Vec<Template>,
}

impl Row {
    pub(crate) const MAX_VALUE_BYTES: usize = 200;
}

impl Job {
    /// Where it gives the key, or else where it starts.
    pub(crate) fn place_of(&self, key: &str) -> Mark {
        self.source.get(key).map_or(self.at, |value| value.at)
    }

    /// The job's own settings, then those of each override.
    pub(crate) fn all_settings(&self) -> impl Iterator<Item = &Settings> {
        std::iter::once(&self.settings).chain(self.overrides.iter().map(|layer| &layer.settings))
    }

    /// Whether any of its cells may have `reuse: inputs`.
    pub(crate) fn reuses_by_inputs(&self) -> bool {
        self.all_settings()
            .any(|settings| settings.reuse == Some(Reuse::Inputs))
    }

    pub(crate) fn all_needs(&self) -> impl Iterator<Item = &Need> {
        self.all_settings()
            .flat_map(|settings| settings.needs.iter().flatten())
    }
}

impl PartialEq for Need {
    fn eq(&self, other: &Self) -> bool {
        (&self.job, &self.cells, &self.agreement) == (&other.job, &other.cells, &other.agreement)
    }
}
