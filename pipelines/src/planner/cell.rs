//! Writes a unit out as a cell, with all that a runner needs.

use std::fmt::Write;

use itertools::Itertools;

use super::{Runnable, environment};
use crate::cell::DEFAULT_TIMEOUT_SECS;
use crate::expand::Unit;
use crate::pipeline::{
    CheckoutTemplate, CudaOutput, Per, Placeholder, Settings, Template, VendorTargets,
};
use crate::text::some_of;
use crate::{
    ArchFacts, Cell, CellId, Checkout, FromOutputs, Image, Resources, Reuse, SkipKind, Skipped,
    Spec, Vendor,
};

/// What the placeholders stand for in one cell.
struct Values<'a> {
    vendor: &'a str,
    arch: &'a str,
    toolkit: &'a str,
    commit: &'a str,
    unit: &'a Unit,
}

impl Values<'_> {
    fn of<'a>(&'a self, placeholder: &'a Placeholder) -> &'a str {
        match placeholder {
            Placeholder::Vendor => self.vendor,
            Placeholder::Arch => self.arch,
            Placeholder::Toolkit => self.toolkit,
            Placeholder::Commit => self.commit,
            Placeholder::Axis(axis) => self.unit.axis(axis),
            Placeholder::Output { shown, .. } => shown,
            Placeholder::Version => "",
        }
    }
}

impl Runnable<'_> {
    /// A required, unguarded cell that still lacks its id and shard.
    pub(super) fn cell(&self, index: usize, why: String, needs: Vec<CellId>) -> Cell {
        let (definition, state) = (self.definition, &self.states[index]);
        let unit = &definition.units[index];
        let (job, target) = (&definition.jobs[unit.job], unit.targets.first().copied());
        let archs: Vec<String> = self.archs(index).map(str::to_owned).collect();
        let facts = |&target: &usize| ArchFacts {
            like: definition
                .arch_of(target)
                .like
                .as_ref()
                .map(|like| like.name.clone()),
            build_only: definition.arch_of(target).build_only,
            newest_toolkit: definition.targets[target].newest,
            oldest_toolkit: definition.targets[target].oldest,
            ptx_only: definition.arch_of(target).output == CudaOutput::Ptx,
        };
        let workarounds = state
            .workarounds
            .iter()
            .map(|rule| definition.workarounds[*rule].workaround());
        Cell {
            id: String::new().into(),
            job: job.name.clone(),
            vendor: definition
                .vendor_of_unit(unit)
                .and_then(VendorTargets::vendor),
            backend: definition
                .backend_of(unit)
                .map(|backend| backend.name.clone()),
            arch: archs.first().filter(|_| job.per == Per::Target).cloned(),
            archs,
            toolkit: target
                .and_then(|target| definition.toolkit_of(target))
                .cloned(),
            matrix: unit
                .axes
                .iter()
                .map(|(axis, value)| (axis.to_string(), value.to_string()))
                .collect(),
            shard: None,
            required: true,
            guard: None,
            needs,
            why: self.annotate(index, why),
            workarounds: workarounds.collect(),
            probe_of: None,
            arch_facts: state.targets.iter().map(facts).collect(),
            spec: self.spec(index),
        }
    }

    pub(super) fn skipped(&self, index: usize, id: &CellId, kind: SkipKind, why: &str) -> Skipped {
        let (definition, unit) = (self.definition, &self.definition.units[index]);
        let (job, target) = (&definition.jobs[unit.job], unit.targets.first().copied());
        let targets = if self.is_live(index) {
            &self.states[index].targets
        } else {
            &unit.targets
        };
        let archs: Vec<String> = targets
            .iter()
            .map(|target| definition.arch_of(*target).name.clone())
            .collect();
        Skipped {
            id: id.clone(),
            deploy: job.deploy,
            os: unit.os.clone(),
            job: job.name.clone(),
            vendor: definition
                .vendor_of_unit(unit)
                .and_then(VendorTargets::vendor),
            backend: definition
                .backend_of(unit)
                .map(|backend| backend.name.clone()),
            arch: archs.first().filter(|_| job.per == Per::Target).cloned(),
            archs,
            toolkit: target
                .and_then(|target| definition.toolkit_of(target))
                .cloned(),
            gpus: unit.gpus,
            kind,
            why: why.to_owned(),
        }
    }

    /// Adds to a reason what sets this cell apart from the job's others.
    fn annotate(&self, index: usize, mut why: String) -> String {
        let (definition, state) = (self.definition, &self.states[index]);
        if !state.features.is_empty() {
            let names = state
                .features
                .iter()
                .map(|feature| &definition.features[*feature].name);
            _ = write!(why, "; has the feature {}", some_of(names));
        }
        if !state.dropped.is_empty() {
            let dropped = state.dropped.iter().filter_map(|(target, ruling)| {
                Some(format!(
                    "{} ({})",
                    definition.arch_of((*target)?).name,
                    ruling.why
                ))
            });
            _ = write!(why, "; leaves out {}", some_of(dropped));
        }
        why
    }

    fn spec(&self, index: usize) -> Spec {
        let (definition, state) = (self.definition, &self.states[index]);
        let unit = &definition.units[index];
        let target = unit.targets.first().copied();
        let (vendor, toolkit) = (
            definition.vendor_of_unit(unit),
            target.and_then(|it| definition.toolkit_of(it)),
        );
        let listed = state
            .targets
            .iter()
            .map(|target| definition.arch_of(*target));
        let archs = listed.map(|listed| match &listed.arch {
            Some(arch) => (arch.name_in(toolkit), listed.output),
            None => (listed.name.clone(), listed.output),
        });
        let archs: Vec<_> = archs.unique_by(|(name, _)| name.clone()).collect();
        let arch = archs.iter().map(|(name, _)| name).join(";");
        let values = Values {
            vendor: vendor.map_or("", VendorTargets::name),
            arch: &arch,
            toolkit: toolkit.map_or("", |toolkit| toolkit.as_str()),
            commit: &self.context.commit,
            unit,
        };
        let render = |template: &Template| template.render(|it| values.of(it));
        let parts = |template: &Template| template.around_outputs(|it| values.of(it));
        // A placeholder that the cell lacks leaves an empty string, which is no tag, path or name.
        let filled = |template: &Template| Some(render(template)).filter(|text| !text.is_empty());
        let one = |key: fn(&Settings) -> Option<&Template>| {
            definition.setting(unit, key).and_then(filled)
        };
        let all_filled =
            |templates: &Vec<Template>| templates.iter().filter_map(filled).collect_vec();
        let list = |key: fn(&Settings) -> Option<&Vec<Template>>| {
            definition
                .setting(unit, key)
                .map(all_filled)
                .unwrap_or_default()
        };
        let checkout = |written: &CheckoutTemplate| Checkout {
            submodules: written.submodules,
            lfs: written.lfs,
            history: written.history.is_some(),
            paths: written.paths.as_ref().map(all_filled),
        };
        let need_artifacts = definition
            .needs_of(unit)
            .iter()
            .filter_map(|need| Some((need.job.clone(), all_filled(need.artifacts.as_ref()?))));

        let mut env = environment::of_cell(
            &definition.jobs[unit.job].name,
            vendor,
            &archs,
            toolkit,
            unit,
        );
        let layers = std::iter::once(&definition.env)
            .chain(vendor.map(|listed| &listed.env))
            .chain(definition.layers(unit).map(|layer| &layer.env))
            .chain(
                state
                    .features
                    .iter()
                    .map(|feature| &definition.features[*feature].env),
            )
            .chain(
                state
                    .workarounds
                    .iter()
                    .map(|rule| &definition.workarounds[*rule].env),
            );
        let mut from_outputs = FromOutputs::default();
        for (name, value) in layers.flatten() {
            env.insert(name.clone(), render(value));
            match parts(value) {
                Some(parts) => from_outputs.env.insert(name.clone(), parts),
                None => from_outputs.env.remove(name),
            };
        }
        for input in &definition.triggers.inputs {
            if let Some(value) = input.value_in(self.context) {
                from_outputs.env.remove(&input.variable());
                env.insert(input.variable(), value.clone());
            }
        }
        let tags = vendor
            .into_iter()
            .flat_map(|it| &it.runs_on)
            .chain(definition.layers(unit).flat_map(|it| &it.runs_on));
        let image = definition.image_of(unit);
        from_outputs.image = image.and_then(|image| parts(&image.name));
        let steps = definition
            .setting(unit, |it| it.run.as_ref())
            .into_iter()
            .flatten();
        let (mut run, mut step_names): (Vec<String>, Vec<String>) = steps
            .filter_map(|step| {
                Some((
                    filled(&step.script)?,
                    step.name.as_ref().map(render).unwrap_or_default(),
                ))
            })
            .unzip();
        if step_names.iter().all(String::is_empty) {
            step_names = Vec::new();
        }
        // A plan holds up to 10,000 of these.
        run.shrink_to_fit();
        let backend = definition.backend_of(unit);
        // Weft cannot detect a back end, so a runner says with a tag that its GPUs have one.
        let on_gpus = backend.filter(|_| unit.gpus > 0);
        let deploy = definition.is_deploy(unit);
        let apart = definition.needs_of(unit).iter().filter(|need| need.apart);
        let split = one(|it| it.split.as_ref());
        let artifacts = list(|it| it.artifacts.as_ref());
        Spec {
            run,
            shell: one(|it| it.shell.as_ref()),
            retries_whole_share: split.is_some() && !artifacts.is_empty() && self.is_needed(unit),
            split,
            gpus: unit.gpus,
            runs_on: tags
                .filter_map(filled)
                .chain(on_gpus.map(|it| it.name.clone()))
                .unique()
                .collect(),
            os: unit.os.as_str().to_owned(),
            cpu: one(|it| it.cpu.as_ref()).and_then(|cpu| cpu.parse().ok()),
            image: image.and_then(|image| {
                Some(Image {
                    name: filled(&image.name)?,
                    is_artifact: image.is_artifact,
                    options: image.options.iter().filter_map(filled).collect(),
                })
            }),
            own_toolkit: definition
                .setting(unit, |it| it.own_toolkit)
                .unwrap_or(false),
            env,
            secrets: list(|it| it.secrets.as_ref()),
            timeout_secs: definition
                .setting(unit, |it| it.timeout_secs)
                .unwrap_or(DEFAULT_TIMEOUT_SECS),
            silence_secs: definition.setting(unit, |it| it.silence_secs),
            retries: definition.setting(unit, |it| it.retries).unwrap_or(0),
            reuse: definition
                .setting(unit, |settings| settings.reuse)
                .or(deploy.then_some(Reuse::Never))
                .unwrap_or_default(),
            artifacts,
            reports: list(|it| it.reports.as_ref()),
            benchmark_files: list(|it| it.benchmarks.as_ref()),
            benchmark_budget_secs: definition.setting(unit, |it| it.benchmark_budget_secs),
            compared_with: None,
            cache: list(|it| it.cache.as_ref()),
            checkout: match definition.setting(unit, |settings| settings.checkout.as_ref()) {
                Some(written) => written.as_ref().map(checkout),
                None => Some(Checkout::default()),
            },
            binary_paths: match backend {
                // Its binaries hold no kernel that Weft can read.
                Some(_) => Some(Vec::new()),
                None if vendor.and_then(VendorTargets::vendor) == Some(Vendor::Apple) => {
                    Some(Vec::new())
                }
                None => definition
                    .setting(unit, |settings| settings.binaries.as_ref())
                    .map(all_filled),
            },
            need_artifacts: need_artifacts.collect(),
            repeatable: self.repeatable_jobs[unit.job],
            fixed_path: self.fixed_path_jobs[unit.job],
            deploy,
            always: definition.runs_always(unit),
            step_names,
            needs_apart: apart.map(|need| need.job.clone()).collect(),
            from_outputs,
            resources: self.resources(unit),
            gpu_vendors: on_gpus.map(|it| it.gpu_vendors.clone()).unwrap_or_default(),
        }
    }

    /// Whether any job of the pipeline needs this one's, in this plan or not.
    fn is_needed(&self, unit: &Unit) -> bool {
        let jobs = &self.definition.jobs;
        let settings = jobs.iter().flat_map(|job| job.all_settings());
        let mut needs = settings.flat_map(|settings| settings.needs.iter().flatten());
        needs.any(|need| need.job == jobs[unit.job].name)
    }

    fn resources(&self, unit: &Unit) -> Resources {
        let definition = self.definition;
        let gpu_memory = definition.setting(unit, |it| it.gpu_memory_mib);
        Resources {
            cpus: definition.setting(unit, |it| it.cpus).unwrap_or(0),
            memory_mib: definition.setting(unit, |it| it.memory_mib).unwrap_or(0),
            gpu_memory_mib: gpu_memory.filter(|_| unit.gpus > 0).unwrap_or(0),
        }
    }
}
