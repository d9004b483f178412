//! Makes the command that runs a job's scripts: on the host, in the sandbox or in a container.

use std::fs;
use std::path::{Path, PathBuf};

use nix::unistd::Uid;
use weft_pipelines::Reuse;

use super::env::{self, Env, Fence};
use super::pauses::Pauses;
use super::workspace::Workspace;
use super::{Execution, Fault, Origin, Slot, script};
use crate::container::Container;
use crate::keeper::{Launch, REAL_WORKSPACE_VARIABLE, WORKSPACE_VARIABLE};
use crate::report::Excuses;
use crate::{blocking, files, sandbox};

pub(super) struct Prepared {
    pub launch: Launch,
    /// Appears once a confined job has started, which tells its own failure from that of its confinement.
    pub started: Option<PathBuf>,
    /// For a job whose later scripts may run after a failure.
    pub pauses: Option<Pauses>,
}

impl<O: Origin> Execution<'_, O> {
    pub(super) async fn prepare_launch(
        &self,
        workspace: &Workspace,
        slot: &Slot,
    ) -> Result<Prepared, Fault> {
        let (job, spec, folder) = (self.job, &self.job.cell.spec, workspace.folder.clone());
        let at_fixed_path = workspace.seen_as != folder;
        let needs_pauses = spec.run.len() > 1 && Excuses::apply_to(&job.cell);
        let pauses_in = |folder: &Path| needs_pauses.then(|| Pauses::open(folder)).transpose();
        if spec.image.is_none() && !job.fork {
            let pauses = pauses_in(&slot.folder)?;
            let argv = script::chain(script::write(spec, &slot.folder)?, pauses.as_ref());
            let mut env = self.environment(workspace, Fence::Variables);
            env.extend(job.secrets.clone());
            return Ok(Prepared {
                launch: Launch {
                    argv,
                    env,
                    folder,
                    at_fixed_path,
                    remote: None,
                },
                started: None,
                pauses,
            });
        }
        let control = slot.folder.join("control");
        fs::create_dir(&control)?;
        let started = control.join("started");
        let pauses = pauses_in(&control)?;
        let command = format!(
            ": > {} && {}",
            script::quote(&files::text(&started)),
            script::line(&script::write(spec, &control)?, pauses.as_ref())
        );
        let launch = if let Some(image) = &spec.image {
            let engine = self
                .host
                .engine
                .as_ref()
                .ok_or_else(|| lacking("a container engine for its `image`"))?;
            if let Some(option) = image
                .options
                .iter()
                .find(|option| !self.host.config.image_options.contains(option))
            {
                return Err(lacking(&format!(
                    "leave to use the container option {option}; see --allow-image-option"
                )));
            }
            let (env, read) = (
                self.environment(workspace, Fence::Container),
                workspace.borrowed(),
            );
            engine.wrap(&Container {
                image,
                command,
                env,
                secrets: &job.secrets,
                workspace: &folder,
                seen_as: &workspace.seen_as,
                control: &control,
                read,
                gpus: &job.gpus,
                fork: job.fork,
            })
        } else {
            let sandbox = self
                .host
                .sandbox
                .clone()
                .ok_or_else(|| lacking("a sandbox for a fork's job"))?;
            let env = self.environment(workspace, Fence::Sandbox);
            let launch = Launch {
                argv: vec!["/bin/sh".into(), "-c".into(), command],
                env,
                folder,
                at_fixed_path,
                remote: None,
            };
            let (scratch, gpus) = (slot.folder.clone(), job.gpus.clone());
            let needs = sandbox::Needs {
                scratch,
                control,
                read: workspace.borrowed(),
                gpus,
            };
            blocking(move || sandbox.wrap(launch, needs)).await?
        };
        Ok(Prepared {
            launch,
            started: Some(started),
            pauses,
        })
    }

    /// Whether the job is to see its workspace at the fixed path: it should, and this machine can show it there.
    pub(super) async fn gets_fixed_path(&self) -> bool {
        let spec = &self.job.cell.spec;
        // A test finds what it was built with, such as a library or a data file, at the path of its build.
        let should = self.host.config.fixed_path && spec.fixed_path;
        match (&spec.image, self.job.fork) {
            _ if !should => false,
            (Some(_), _) => true,
            (None, true) => self.has_sandbox_of_namespaces(),
            (None, false) => self.host.offers_fixed_path().await,
        }
    }

    fn has_sandbox_of_namespaces(&self) -> bool {
        let sandbox = self.host.sandbox.as_ref();
        sandbox.is_some_and(|sandbox| sandbox.method == sandbox::Method::Namespaces)
    }

    /// All but the secrets.
    fn environment(&self, workspace: &Workspace, fence: Fence) -> Env {
        let (job, own) = (self.job, &self.job.cell.spec.env);
        let inherits = |name: &str| match fence {
            // A secret that the job is not given must not come from the worker's own variables instead.
            _ if job.cell.spec.secrets.iter().any(|secret| secret == name) => false,
            Fence::Variables => true,
            Fence::Sandbox => env::suits_forks(name) || job.placed && env::shows_gpus(name),
            Fence::Container => false,
        };
        let mut env: Env = self
            .host
            .inherited
            .iter()
            .filter(|(name, _)| inherits(name))
            .cloned()
            .collect();
        if fence == Fence::Container {
            // The checkout belongs to the worker's user, and the container's is root.
            let trust = [
                ("GIT_CONFIG_COUNT", "1"),
                ("GIT_CONFIG_KEY_0", "safe.directory"),
                ("GIT_CONFIG_VALUE_0", "*"),
            ];
            env.extend(trust.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
        env.extend(own.clone());
        if !job.cell.spec.gets_only_files() {
            env.extend(job.env.clone());
        }
        env.insert(
            WORKSPACE_VARIABLE.to_owned(),
            files::text(&workspace.seen_as),
        );
        if workspace.seen_as != workspace.folder {
            env.insert(
                REAL_WORKSPACE_VARIABLE.to_owned(),
                files::text(&workspace.folder),
            );
        }
        let may_write_to_dev = match fence {
            Fence::Variables => Uid::effective().is_root(),
            Fence::Sandbox => self.has_sandbox_of_namespaces(),
            Fence::Container => true,
        };
        if job.cell.spec.repeatable && may_write_to_dev {
            env::make_nvcc_repeat(&mut env, &job.cell.spec);
        }
        if let Some(toolkit) = self.toolkit() {
            env::use_toolkit(&mut env, own, toolkit);
        }
        if !job.placed || job.cell.spec.gpus == 0 {
            env::show_gpus(&mut env, &job.gpus, &self.host.inventory.devices, fence);
        }
        env
    }
}

fn lacking(what: &str) -> Fault {
    Fault::Runner(format!("this machine lacks {what}"))
}
