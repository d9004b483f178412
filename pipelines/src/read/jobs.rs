//! Reads `jobs`.

use super::{Reader, Scope, matrix, order, settings};
use crate::Reuse;
use crate::diagnostic::Mark;
use crate::pipeline::{Job, Override, Per, Row};
use crate::text::quoted;
use crate::yaml::{Entry, Node};

/// The keys that decide which cells exist, and which an override therefore cannot change.
pub(super) const SHAPE_KEYS: [&str; 6] = ["per", "only", "except", "matrix", "overrides", "deploy"];
const MAX_JOBS: usize = 10_000;
pub(super) const MAX_NAME_BYTES: usize = 100;

/// The keys of a job, and of a template.
pub(super) fn keys() -> Vec<&'static str> {
    [&settings::KEYS[..], &SHAPE_KEYS, &["extends"]].concat()
}

impl Reader {
    /// The jobs, each after those that it needs, and whether some are missing or out of order.
    pub(super) fn jobs(
        &mut self,
        root: &Node,
        no_targets: bool,
        targets_in_doubt: bool,
    ) -> (Vec<Job>, bool) {
        let example = "jobs: {build: {run: make}}";
        let (entries, misshapen) =
            self.doubting(|reader| reader.named(root.get("jobs"), "`jobs`", example));
        if entries.is_empty() && !misshapen {
            self.error(
                root.get("jobs").unwrap_or(root).at,
                "a pipeline needs `jobs`",
                format!("add `{example}`"),
            );
        }
        if let Some(beyond) = entries.get(MAX_JOBS) {
            self.error(
                beyond.at,
                "there are more than the limit of 10,000 jobs, and of 10,000 cells",
                "use fewer",
            );
            return (Vec::new(), true);
        }
        let jobs: Vec<Job> = entries.iter().map(|entry| self.job(entry)).collect();
        self.axes = self.vocabulary.axes.clone();
        if let Some(job) = jobs
            .iter()
            .find(|job| job.per != Per::Run)
            .filter(|_| no_targets && !targets_in_doubt)
        {
            let message = format!(
                "job {} expands over targets, but there are none",
                quoted(&job.name)
            );
            self.error(
                job.at,
                message,
                "add `targets: {nvidia: {archs: [sm_80]}}`, or give the job `per: run`",
            );
            return (order::by_needs(jobs, &mut self.report), true);
        }
        let (jobs, disordered) = self.doubting(|reader| order::by_needs(jobs, &mut reader.report));
        (jobs, disordered || entries.is_empty())
    }

    /// Names appear in cell ids and selectors, so they cannot hold what separates the parts of those.
    pub(super) fn check_name(&mut self, name: &str, at: Mark, what: &str) {
        let allowed = |c: char| c.is_alphanumeric() || "_-.+".contains(c);
        if name.len() > MAX_NAME_BYTES {
            self.error(
                at,
                format!("the name of {what} is limited to {MAX_NAME_BYTES} bytes"),
                "use a shorter one",
            );
        } else if !name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
            || !name.chars().all(allowed)
        {
            let help = "use letters, digits and `_-.+`, and start with a letter, a digit or `_`";
            self.error(
                at,
                format!("{} cannot be the name of {what}", quoted(name)),
                help,
            );
        }
    }

    fn job(&mut self, entry: &Entry) -> Job {
        let (name, node) = (entry.key.to_string(), &entry.value);
        self.check_name(&name, entry.at, "a job");
        self.axes = matrix::axis_names(node).collect();
        let is_map = self.map(node, "a job", &keys());
        if is_map && node.get("run").is_none() {
            self.error(
                entry.at,
                format!("job {} needs `run`", quoted(&name)),
                "add a script, as in `run: make`",
            );
        }
        let settings = self.settings(node, &name);
        let ((per, [only, except], rows, overrides), in_doubt) = self.doubting(|reader| {
            let choices = [
                ("target", Per::Target),
                ("toolkit", Per::Toolkit),
                ("vendor", Per::Vendor),
                ("run", Per::Run),
            ];
            let per = node
                .get("per")
                .and_then(|per| reader.choice(per, "per", &choices))
                .unwrap_or(Per::Target);
            let bounds = ["only", "except"]
                .map(|key| reader.selector(node.get(key)?, Scope::Candidates(name.clone())));
            let rows = node
                .get("matrix")
                .map_or_else(|| vec![Row::default()], |rows| reader.matrix(rows, &name));
            let overrides = node.get("overrides").map_or(&[][..], Node::items).iter();
            (
                per,
                bounds,
                rows,
                overrides
                    .filter_map(|item| reader.job_override(item, &name))
                    .collect::<Vec<_>>(),
            )
        });
        let source = node.clone();
        let job = Job {
            name,
            at: entry.at,
            source,
            per,
            deploy: self.flag(node, "deploy").unwrap_or(false),
            only,
            except,
            rows,
            settings,
            overrides,
            in_doubt: in_doubt || !is_map,
        };
        self.check_gpu_memory(&job);
        if job.deploy {
            self.check_deploy(&job);
        }
        job
    }

    fn check_gpu_memory(&mut self, job: &Job) {
        let has_gpus = job
            .all_settings()
            .any(|it| it.gpus.is_some_and(|gpus| gpus > 0));
        if !has_gpus && job.all_settings().any(|it| it.gpu_memory_mib.is_some()) {
            self.error(
                job.place_of("gpu_memory"),
                format!(
                    "job {} asks for `gpu_memory`, but for no GPU",
                    quoted(&job.name)
                ),
                "add `gpus: 1`",
            );
        }
    }

    /// A job that acts on the world must say on which events, and must not run twice or be passed over.
    fn check_deploy(&mut self, job: &Job) {
        let name = quoted(&job.name);
        let mut whens = job.all_settings().filter_map(|settings| settings.when);
        if job.settings.when.is_none() || !whens.all(|when| self.whens[when.0].names_its_events()) {
            self.error(
                job.place_of("when"),
                format!(
                    "job {name} has `deploy: true`, so each condition of its `when` needs `events`"
                ),
                "say where it runs, as in `when: {events: [push], branches: [main]}`",
            );
        }

        if job
            .all_settings()
            .any(|it| it.retries.is_some_and(|retries| retries > 0))
        {
            self.error(
                job.place_of("retries"),
                format!("job {name} has `deploy: true`, so only a person can start it again"),
                "remove `retries`",
            );
        }
        if job
            .all_settings()
            .any(|it| it.reuse.is_some_and(|reuse| reuse != Reuse::Never))
        {
            self.error(
                job.place_of("reuse"),
                format!("job {name} has `deploy: true`, so it is never reused"),
                "remove `reuse`",
            );
        }
    }

    fn job_override(&mut self, node: &Node, job: &str) -> Option<Override> {
        self.map(
            node,
            "an override",
            &[&["cells"][..], &settings::KEYS, &SHAPE_KEYS].concat(),
        )
        .then_some(())?;
        for entry in node
            .entries()
            .filter(|entry| SHAPE_KEYS.contains(&&*entry.key))
        {
            self.error(
                entry.at,
                format!("an override cannot change `{}`", entry.key),
                "set it on the job itself",
            );
        }
        let settings = self.settings(node, job);
        let cells = self.required(node, "an override", "cells", "SELECTOR")?;
        Some(Override {
            cells: self.selector(cells, Scope::Job(job.to_owned()))?,
            settings,
        })
    }
}
