//! Makes the command that runs a job's scripts: on the host, in the sandbox or in a container.

use std::fs;
use std::path::{Path, PathBuf};

use weft_model::{outputs, split};
use weft_pipelines::{Image, RUN_VARIABLES};

use super::env::{self, Env, Fence};
use super::pauses::Pauses;
use super::search_paths::SearchPath;
use super::steps::Steps;
use super::workspace::Workspace;
use super::{Execution, Fault, Origin, Slot, script, shell};
use crate::container::{Container, Engine};
use crate::health::Sickness;
use crate::keeper::{Launch, REAL_WORKSPACE_VARIABLE, WORKSPACE_VARIABLE};
use crate::report::Excuses;
use crate::{blocking, files, platform, sandbox};

const OUTPUT_FILE: &str = "output";

/// What one launch of a job runs.
#[derive(Clone, Copy)]
pub(super) enum Phase<'a> {
    /// The command of its `split`.
    Listing,
    /// Its scripts, with its share if it has `split`.
    Scripts(Option<&'a [String]>),
}

pub(super) struct Prepared {
    pub launch: Launch,
    /// Appears once a confined job has started, which tells its own failure from that of its confinement.
    pub started: Option<PathBuf>,
    /// For a job whose later scripts may run after a failure.
    pub pauses: Option<Pauses>,
}

impl<O: Origin> Execution<'_, O> {
    /// `image` is the cell's, by the name that the engine knows it by.
    pub(super) async fn prepare_launch(
        &self,
        workspace: &Workspace,
        slot: &Slot,
        image: Option<&Image>,
        steps: &Steps,
        phase: Phase<'_>,
    ) -> Result<Prepared, Fault> {
        let (job, spec, folder) = (self.job, &self.job.cell.spec, workspace.folder.clone());
        let at_fixed_path = workspace.seen_as != folder;
        let scratch = scratch_folder(slot, phase);
        if let Phase::Listing = phase {
            files::make_folder(&scratch, job.fork)?;
        }
        let control = self.control_folder(&scratch);
        if self.is_confined() {
            fs::create_dir(&control)?;
        }
        let mut pauses = None;
        let commands = match phase {
            Phase::Listing => vec![platform::scripts::write_listing(
                spec,
                &control,
                &self.list_file(slot),
            )?],
            Phase::Scripts(_) if job.shell.is_some() => vec![shell::command()],
            Phase::Scripts(_) => {
                if spec.run.len() > 1 && Excuses::apply_to(&job.cell) {
                    pauses = Some(Pauses::open(&control)?);
                }
                platform::scripts::write(spec, &control)?
            }
        };
        let mut own_files = Env::new();
        if !spec.keeps_own(outputs::VARIABLE) {
            own_files.insert(
                outputs::VARIABLE.to_owned(),
                files::text(&control.join(OUTPUT_FILE)),
            );
        }
        if let Phase::Scripts(Some(share)) = phase {
            let file = control.join("tests");
            fs::write(
                &file,
                String::from_iter(share.iter().flat_map(|item| [item, "\n"])),
            )?;
            own_files.insert(split::VARIABLE.to_owned(), files::text(&file));
        }
        let environment = |fence| self.environment(workspace, own_files, fence);
        if !self.is_confined() {
            let argv = platform::scripts::chain(commands, steps, pauses.as_ref());
            let mut env = environment(Fence::Variables);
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
        let started = control.join("started");
        let command = format!(
            ": > {} && {}",
            script::quote(&files::text(&started)),
            script::line(&commands, steps, pauses.as_ref())
        );
        let launch = if let Some(image) = image {
            let engine = self.engine_for(image)?;
            let search_paths = SearchPath::all_in(spec, &job.env);
            engine.wrap(&Container {
                image,
                command: String::from_iter(search_paths.iter().map(SearchPath::export)) + &command,
                env: environment(Fence::Container),
                secrets: &job.secrets,
                workspace: &folder,
                seen_as: &workspace.seen_as,
                control: &control,
                read: workspace.borrowed(),
                gpus: &job.gpus,
                reservation: engine.reservation(spec.resources).await,
                shared_memory_mib: self.host.memory_mib.map(|all| all / 2),
                fork: job.fork,
                shell: job.shell,
            })
        } else {
            let sandbox = self
                .host
                .sandbox
                .clone()
                .ok_or_else(|| lacking("a sandbox for a fork's job"))?;
            let env = environment(Fence::Sandbox(sandbox.method));
            let launch = Launch {
                argv: vec!["/bin/sh".into(), "-c".into(), command],
                env,
                folder,
                at_fixed_path,
                remote: None,
            };
            let gpus = job.gpus.clone();
            let needs = sandbox::Needs {
                scratch,
                control,
                read: workspace.borrowed(),
                gpus,
                amd_nodes: self.host.inventory.amd_nodes.clone(),
            };
            blocking(move || sandbox.wrap(launch, needs)).await?
        };
        Ok(Prepared {
            launch,
            started: Some(started),
            pauses,
        })
    }

    fn is_confined(&self) -> bool {
        self.job.cell.spec.image.is_some() || self.job.fork
    }

    /// Where the job finds its scripts. It may write there, and the folder is emptied before another job has it.
    fn control_folder(&self, scratch: &Path) -> PathBuf {
        match self.is_confined() {
            true => scratch.join("control"),
            false => scratch.to_owned(),
        }
    }

    /// `$WEFT_OUTPUT`. The job's first write makes it, so a job with no outputs pays for no file.
    pub(super) fn output_file(&self, slot: &Slot) -> PathBuf {
        self.control_folder(&slot.folder).join(OUTPUT_FILE)
    }

    /// Holds what the command of `split` printed.
    pub(super) fn list_file(&self, slot: &Slot) -> PathBuf {
        self.control_folder(&scratch_folder(slot, Phase::Listing))
            .join("list")
    }

    /// The engine, if this machine may run the image as it asks.
    pub(super) fn engine_for(&self, image: &Image) -> Result<&Engine, Fault> {
        let engine = self.host.engine.as_ref();
        let engine = engine.ok_or_else(|| lacking("a container engine for its `image`"))?;
        let allowed = &self.host.config.image_options;
        match image
            .options
            .iter()
            .find(|option| !allowed.contains(option))
        {
            Some(option) => Err(lacking(&format!(
                "leave to use the container option {option}; see --allow-image-option"
            ))),
            None => Ok(engine),
        }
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

    /// The variables that the cell and its run set.
    fn own_variables(&self) -> Env {
        let (job, spec) = (self.job, &self.job.cell.spec);
        let mut own = env::respelled(spec.env.clone());
        let is_withheld = |name: &str| {
            spec.keeps_own(name) || (spec.gets_only_files() && RUN_VARIABLES.contains(&name))
        };
        let of_run = job.env.iter().filter(|(name, _)| !is_withheld(name));
        own.extend(env::respelled(
            of_run.map(|(name, value)| (name.clone(), value.clone())),
        ));
        env::describe_machine(&mut own, &job.cell, &job.gpus);
        own
    }

    /// All but the secrets, and in a container the search paths that extend the image's.
    fn environment(&self, workspace: &Workspace, own_files: Env, fence: Fence) -> Env {
        let (job, mut own) = (self.job, self.own_variables());
        let search_paths = SearchPath::all_in(&job.cell.spec, &job.env);
        for path in &search_paths {
            own.remove(&path.name);
        }
        let inherits = |name: &str| match fence {
            // A secret that the job is not given must not come from the worker's own variables instead.
            _ if job
                .cell
                .spec
                .secrets
                .iter()
                .any(|secret| platform::variable_name(secret) == name) =>
            {
                false
            }
            Fence::Variables => true,
            Fence::Sandbox(_) => env::suits_forks(name) || job.placed && env::shows_gpus(name),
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
        env.extend(own_files);
        env.extend(job.shell.and_then(shell::Input::variable));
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
            Fence::Variables => platform::is_root(),
            Fence::Sandbox(method) => method == sandbox::Method::Namespaces,
            Fence::Container => true,
        };
        if job.cell.spec.repeatable && may_write_to_dev {
            env::make_nvcc_repeat(&mut env, &job.cell.spec);
        }
        if let Some(toolkit) = self.toolkit() {
            env::use_toolkit(&mut env, &own, toolkit);
        }
        for path in search_paths.iter().filter(|_| fence != Fence::Container) {
            let value = env.entry(path.name.clone()).or_default();
            *value = path.value(value);
        }
        self.show_gpus(&mut env, fence);
        platform::adapt_variables(&mut env);
        env
    }

    fn show_gpus(&self, env: &mut Env, fence: Fence) {
        let (job, host, inventory) = (self.job, self.host, &self.host.inventory);
        // A cluster's numbers count the node's GPUs, and a confined job sees only its own.
        let are_counted_afresh = fence != Fence::Variables && !inventory.declared;
        if job.placed && job.cell.spec.gpus > 0 && (job.gpus.is_empty() || !are_counted_afresh) {
            return env::correct_for_amd(env, &job.gpus);
        }
        env::show_gpus(env, &job.gpus, &inventory.devices, fence);
        // CUDA's numbers shift when a card is lost, and a job would then run on another's.
        let is_sound = |(_, sickness): &(String, Sickness)| sickness.only_occupied;
        if host.config.gpus_by_number
            && fence == Fence::Variables
            && !inventory.has_mig
            && host.sick(&inventory.devices).iter().all(is_sound)
        {
            env::show_by_number(env, &job.gpus);
        }
    }
}

/// Each phase has a folder of its own, so that the worker never writes where a fork's code could have put a link.
fn scratch_folder(slot: &Slot, phase: Phase) -> PathBuf {
    match phase {
        Phase::Listing => slot.folder.join("listing"),
        Phase::Scripts(_) => slot.folder.clone(),
    }
}

fn lacking(what: &str) -> Fault {
    Fault::Runner(format!("this machine lacks {what}"))
}
