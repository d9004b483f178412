//! Makes the command that runs a job's scripts: on the host, in the sandbox or in a container.

use std::fs;
use std::path::{Path, PathBuf};

use super::env::{self, Env, Fence};
use super::pauses::Pauses;
use super::workspace::Workspace;
use super::{Execution, Fault, Origin, Slot, script};
use crate::container::Container;
use crate::keeper::{Launch, WORKSPACE_VARIABLE};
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
        let needs_pauses = spec.run.len() > 1 && Excuses::apply_to(&job.cell);
        let pauses_in = |folder: &Path| needs_pauses.then(|| Pauses::open(folder)).transpose();
        if spec.image.is_none() && !job.fork {
            let pauses = pauses_in(&slot.folder)?;
            let argv = script::chain(script::write(spec, &slot.folder)?, pauses.as_ref());
            let mut env = self.environment(&folder, Fence::Variables);
            env.extend(job.secrets.clone());
            return Ok(Prepared {
                launch: Launch {
                    argv,
                    env,
                    folder,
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
                self.environment(&folder, Fence::Container),
                workspace.borrowed(),
            );
            let (secrets, gpus, workspace, control) = (&job.secrets, &job.gpus, &folder, &control);
            engine.wrap(&Container {
                image,
                command,
                env,
                secrets,
                workspace,
                control,
                read,
                gpus,
                fork: job.fork,
            })
        } else {
            let sandbox = self
                .host
                .sandbox
                .clone()
                .ok_or_else(|| lacking("a sandbox for a fork's job"))?;
            let env = self.environment(&folder, Fence::Sandbox);
            let launch = Launch {
                argv: vec!["/bin/sh".into(), "-c".into(), command],
                env,
                folder,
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

    /// All but the secrets.
    fn environment(&self, workspace: &Path, fence: Fence) -> Env {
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
        env.extend(own.clone().into_iter().chain(job.env.clone()));
        env.insert(WORKSPACE_VARIABLE.to_owned(), files::text(workspace));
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
