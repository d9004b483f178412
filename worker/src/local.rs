//! Runs cells with no server, for `weft exec`: the same executor, fed from a clone.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Context;
use weft_git::{History, Repository, Sha};
use weft_model::outputs::{self, Outputs};
use weft_pipelines::{Cell, CellId};
use weft_protocol::TestResult;
use weft_protocol::caches::{CacheOffer, CacheSearch};
use weft_protocol::worker::Outcome;

use crate::detect::Device;
use crate::files::{Place, unpacking};
use crate::host::{FolderInUse, Host};
use crate::job::{Execution, Fault, Job, Origin, Wanted, base_in, shell};
use crate::report::Reach;
use crate::{HostConfig, Stop, blocking, files, gpu_choice};

pub struct LocalSource {
    pub repository: Repository,
    pub commit: Sha,
    /// `WEFT_EVENT` and the other variables that only a run knows.
    pub env: BTreeMap<String, String>,
}

pub struct LocalRun {
    host: Host,
    source: LocalSource,
    /// The archives of the cells that have run.
    artifacts: BTreeMap<CellId, PathBuf>,
    outputs: BTreeMap<CellId, Outputs>,
}

pub struct LocalResult {
    pub outcome: Outcome,
    pub tests: Vec<TestResult>,
    pub benchmarks: Vec<weft_protocol::Measurement>,
}

/// What a cell needs and this machine lacks.
pub enum Lack {
    /// How many, and of what kind, in words.
    Gpus(String),
    ContainerEngine,
}

impl LocalRun {
    /// Workspaces and caches stay in `data_dir` for the next time.
    pub async fn open(
        config: HostConfig,
        data_dir: &Path,
        source: LocalSource,
    ) -> anyhow::Result<Self> {
        // Each of several runs at once has a folder of its own.
        let mut number = 0;
        let host = loop {
            match Host::open(config.clone(), &data_dir.join(number.to_string())).await {
                Err(error) if error.is::<FolderInUse>() => number += 1,
                opened => break opened?,
            }
        };
        host.prune().await;
        Ok(Self {
            host,
            source,
            artifacts: BTreeMap::new(),
            outputs: BTreeMap::new(),
        })
    }

    /// The GPUs and toolkits were declared, not detected.
    pub fn is_declared(&self) -> bool {
        self.host.inventory.declared
    }

    /// What the cell cannot run without, and this machine lacks.
    pub fn lack(&self, cell: &Cell) -> Option<Lack> {
        let spec = &cell.spec;
        if self.gpus_for(cell).is_none() {
            let noun = if spec.gpus == 1 { "GPU" } else { "GPUs" };
            return Some(Lack::Gpus(format!(
                "{} healthy {} {noun}{}",
                spec.gpus,
                gpu_choice::kind(cell),
                gpu_choice::with_memory(cell)
            )));
        }
        (spec.image.is_some() && self.host.engine.is_none()).then_some(Lack::ContainerEngine)
    }

    /// The toolkit that a runner would need for the cell, if it is not here.
    pub fn missing_toolkit(&self, cell: &Cell) -> Option<String> {
        let needs_one = !cell.spec.own_toolkit && cell.spec.image.is_none();
        let (vendor, version) = cell
            .vendor
            .zip(cell.toolkit.as_ref())
            .filter(|_| needs_one)?;
        let has = self
            .host
            .inventory
            .toolkits
            .iter()
            .any(|kit| kit.vendor == vendor && kit.version.starts_with(version));
        (!has).then(|| format!("{} {version}", vendor.toolkit_title()))
    }

    fn gpus_for(&self, cell: &Cell) -> Option<Vec<Device>> {
        let is_healthy = |device: &&Device| self.host.sick(std::slice::from_ref(device)).is_empty();
        gpu_choice::choose(cell, self.host.inventory.devices.iter().filter(is_healthy))
    }

    /// Run a cell's needs before it. `show` gets the output, masked as a server would.
    pub async fn run(
        &mut self,
        cell: &Cell,
        secrets: BTreeMap<String, String>,
        stop: &Stop,
        show: impl FnMut(&[u8]),
    ) -> anyhow::Result<LocalResult> {
        match self.job_of(cell, secrets) {
            Ok(job) => self.execute(&job, stop, show).await,
            Err(why) => Ok(LocalResult {
                outcome: Fault::Job(why).outcome(),
                tests: Vec::new(),
                benchmarks: Vec::new(),
            }),
        }
    }

    /// Runs a shell in place of the cell's scripts, on this process's input and output, and gives its exit code. `show`
    /// gets Weft's own warnings.
    pub async fn shell(
        &mut self,
        cell: &Cell,
        secrets: BTreeMap<String, String>,
        stop: &Stop,
        show: impl FnMut(&[u8]),
    ) -> anyhow::Result<i32> {
        let mut job = self.job_of(cell, secrets).map_err(anyhow::Error::msg)?;
        job.shell = Some(shell::Input::of_this_process());
        job.cell.spec.step_names.clear();
        let Outcome { exit_code, why, .. } = self.execute(&job, stop, show).await?.outcome;
        exit_code.with_context(|| format!("no shell in {}: {}", cell.id, why.unwrap_or_default()))
    }

    /// Fails if its needs have not given the outputs that it uses.
    fn job_of(&self, cell: &Cell, secrets: BTreeMap<String, String>) -> Result<Job, String> {
        let given = |need: &CellId| Some((need.clone(), self.outputs.get(need)?.clone()));
        let resolved = outputs::resolve(
            &cell.spec,
            &Vec::from_iter(cell.needs.iter().filter_map(given)),
        )?;
        let mut filled = cell.clone();
        if let Some((image, name)) = filled.spec.image.as_mut().zip(resolved.image) {
            image.name = name;
        }
        Ok(Job {
            cell: filled,
            repo: files::name_for([self.source.repository.git_dir().to_string_lossy().as_ref()]),
            commit: self.source.commit.clone(),
            gpus: self
                .gpus_for(cell)
                .ok_or("one of its GPUs has been quarantined")?,
            placed: false,
            time_runs_out: None,
            shell: None,
            env: self
                .source
                .env
                .clone()
                .into_iter()
                .chain(resolved.env)
                .collect(),
            secrets,
            fork: false,
            reach: Reach::of(cell, false),
            cache_scope: "local".to_owned(),
            needs: cell
                .needs
                .iter()
                .filter(|need| self.artifacts.contains_key(need))
                .cloned()
                .collect(),
        })
    }

    async fn execute(
        &mut self,
        job: &Job,
        stop: &Stop,
        show: impl FnMut(&[u8]),
    ) -> anyhow::Result<LocalResult> {
        let cell = &job.cell;
        let mut slot = self.host.slots.take(false)?;
        let execution = Execution {
            host: &self.host,
            job,
            origin: self,
            stop: &stop.at_once,
        };
        let done = execution.run_showing(&mut slot, show).await?;
        if let Some(packed) = done.artifacts {
            let kept = slot
                .folder
                .with_file_name(files::name_for([cell.id.as_str()]));
            fs::rename(packed.archive, &kept)?;
            self.artifacts.insert(cell.id.clone(), kept);
        }
        self.outputs
            .insert(cell.id.clone(), done.outcome.outputs.clone());
        self.host.slots.give_back(slot, &self.host.storage).await;
        Ok(LocalResult {
            outcome: done.outcome,
            tests: done.tests,
            benchmarks: done.benchmarks,
        })
    }

    /// Later cells' files replace those of earlier ones.
    pub fn unpack_artifacts<'a>(
        &self,
        cells: impl Iterator<Item = &'a CellId>,
        folder: &Path,
    ) -> anyhow::Result<()> {
        let unpack = |archive: &PathBuf| {
            fs::create_dir_all(folder)?;
            unpacking::unpack(
                archive,
                Place::at(&crate::platform::real_path(folder)?),
                None,
                &mut Default::default(),
            )
            .map(drop)
        };
        let unpacked = cells
            .filter_map(|cell| self.artifacts.get(cell))
            .try_for_each(unpack);
        unpacked.with_context(|| format!("cannot unpack the artifacts in {}", folder.display()))
    }
}

impl Drop for LocalRun {
    fn drop(&mut self) {
        self.artifacts
            .values()
            .for_each(|archive| drop(fs::remove_file(archive)));
    }
}

impl Origin for LocalRun {
    async fn find_caches(&self, _: &CacheSearch) -> Result<Option<CacheOffer>, Fault> {
        Ok(None)
    }

    async fn fetch(&self, wanted: &Wanted, to: &Path) -> Result<(), Fault> {
        let (git, commit, to) = (
            self.source.repository.clone(),
            self.source.commit.clone(),
            to.to_owned(),
        );
        match wanted {
            Wanted::Artifacts(cell) => Ok(self
                .artifacts
                .get(cell)
                .map_or(Ok(()), |kept| fs::hard_link(kept, to))?),
            Wanted::Snapshot { path, have } => {
                let (path, have) = (path.clone(), have.clone());
                blocking(move || {
                    let (git, commit, _) = descend(git, commit, &path)?;
                    Ok(git.write_snapshot(&commit, &have, &mut File::create(to)?)?)
                })
                .await
            }
            Wanted::History { .. } if git.lacks_history() => Err(Fault::Runner(
                "this clone is shallow, and the job wants history; run `git fetch --unshallow --tags`".to_owned(),
            )),
            Wanted::History { have } => {
                let history = History {
                    commit,
                    base: base_in(&self.source.env),
                    tag: None,
                };
                let have = have.clone();
                blocking(move || Ok(git.write_history(&history, &have, &mut File::create(to)?)?)).await
            }
            Wanted::Cache { .. } => Err(Fault::Runner("a clone stores no caches".to_owned())),
            Wanted::Lfs { path } => {
                let path = path.clone();
                blocking(move || {
                    let (git, commit, inner) = descend(git, commit, &path)?;
                    let object = git
                        .lfs_pointer(&commit, inner)?
                        .map(|pointer| git.lfs_object(&pointer));
                    let missing = || {
                        Fault::Runner(format!(
                            "this clone lacks the LFS file {path}; run `git lfs pull`"
                        ))
                    };
                    Ok(fs::copy(
                        object
                            .filter(|object| object.exists())
                            .ok_or_else(missing)?,
                        to,
                    )
                    .map(drop)?)
                })
                .await
            }
        }
    }
}

/// The innermost repository that holds `path`, its commit, and the rest of the path.
fn descend(
    mut git: Repository,
    mut commit: Sha,
    mut path: &str,
) -> Result<(Repository, Sha, &str), Fault> {
    while let Some(submodule) = git.submodule_holding(&commit, path)? {
        let folder = git
            .work_tree()
            .map(|top| top.join(&submodule.path))
            .filter(|folder| folder.join(".git").exists());
        let missing = format!(
            "this clone lacks {}; run `git submodule update --init --recursive`",
            submodule.path
        );
        git = Repository::discover(folder.ok_or(Fault::Runner(missing))?)?;
        (commit, path) = (
            submodule.commit,
            path[submodule.path.len()..].trim_start_matches('/'),
        );
    }
    Ok((git, commit, path))
}
