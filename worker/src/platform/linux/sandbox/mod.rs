//! Confines a fork's job that has no image. It needs no other program: only the kernel's namespaces or, where those are
//! forbidden, Landlock. The job reads the system's software, writes to its workspace, and sees nothing else.

mod landlock;
mod namespaces;
mod view;

use std::fs;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use anyhow::Context;
use nix::unistd::{Gid, Pid, Uid};
use serde::{Deserialize, Serialize};
use weft_pipelines::Vendor;

use crate::config::{HostConfig, SandboxChoice};
use crate::detect::{Device, InstalledToolkit, Problem};
use crate::fixed_path::FIXED_PATH;
use crate::keeper::{Launch, WORKSPACE_VARIABLE};
pub(crate) use crate::platform::confinement::{FLAG, Method, Needs};
use crate::{files, platform, tool};

/// The user and group of a sandboxed job that root starts.
const NOBODY: u32 = 65534;

#[derive(Clone)]
pub(crate) struct Sandbox {
    pub method: Method,
    readable: Vec<PathBuf>,
}

/// What the helper process is told. The job's environment is in here, and not the helper's own, because it is hostile.
#[derive(Serialize, Deserialize)]
struct Plan {
    method: Method,
    launch: Launch,
    /// The workspace, if it is to be mounted at the fixed path too.
    at_fixed_path: Option<PathBuf>,
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
    devices: Vec<PathBuf>,
    has_nvidia_gpu: bool,
    temporary: PathBuf,
    new_root: PathBuf,
}

impl Sandbox {
    /// The first allowed method with which a trial job starts.
    pub(crate) async fn find(
        config: &HostConfig,
        toolkits: &[InstalledToolkit],
        data_dir: &Path,
    ) -> Result<Option<Self>, Problem> {
        let methods: &[Method] = match config.sandbox {
            SandboxChoice::Auto => &[Method::Namespaces, Method::Landlock],
            SandboxChoice::Namespaces => &[Method::Namespaces],
            SandboxChoice::Landlock => &[Method::Landlock],
            SandboxChoice::None => return Ok(None),
        };
        let roots = toolkits.iter().flat_map(|toolkit| {
            toolkit
                .root
                .iter()
                .cloned()
                .chain(toolkit.companion_libraries())
        });
        let hidden = config
            .private_files
            .iter()
            .map(PathBuf::as_path)
            .chain([data_dir]);
        let readable = view::readable(roots.chain(config.sandbox_read.iter().cloned()), hidden);
        let mut failures = Vec::new();
        for &method in methods {
            let sandbox = Self {
                method,
                readable: readable.clone(),
            };
            let folder = files::Layout(data_dir).slots().join("trial");
            let trial = sandbox.try_out(&config.program, &folder).await;
            files::remove(&folder).ok();
            match trial {
                Ok(()) => return Ok(Some(sandbox)),
                Err(error) => failures.push(format!("{method}: {error:#}")),
            }
        }
        let what = format!(
            "no sandbox works, so forks' jobs run here only with an image ({})",
            failures.join("; ")
        );
        let fix = "allow user namespaces, or use Linux 6.2 or later and a --data-dir that other users can enter";
        Err(Problem::new(
            what,
            fix,
            config.sandbox != SandboxChoice::Auto,
        ))
    }

    async fn try_out(&self, program: &Path, folder: &Path) -> anyhow::Result<()> {
        let work = folder.join("work");
        fs::create_dir_all(&work)?;
        let argv = ["/bin/sh", "-c", r#": > "$PWD/trial""#]
            .map(String::from)
            .into();
        let needs = Needs {
            scratch: folder.into(),
            control: work.clone(),
            read: Vec::new(),
            gpus: Vec::new(),
            amd_nodes: Vec::new(),
        };
        let wrapped = self.wrap(
            Launch {
                argv,
                folder: work,
                ..Launch::default()
            },
            needs,
        )?;
        let args: Vec<&str> = wrapped.argv[1..].iter().map(String::as_str).collect();
        let answer = tool::ask(program, &args)
            .await
            .context("the worker's own program is gone")?;
        anyhow::ensure!(
            answer.ok,
            "{}",
            answer.complaint().trim_start_matches("weft: ")
        );
        Ok(())
    }

    /// The command that runs `launch` in the sandbox. Blocks.
    pub(crate) fn wrap(&self, mut launch: Launch, needs: Needs) -> std::io::Result<Launch> {
        let [temporary, new_root, plan_file] =
            ["tmp", "root", "sandbox.json"].map(|name| needs.scratch.join(name));
        fs::create_dir(&temporary)?;
        fs::create_dir(&new_root)?;
        let seen_as = if self.method == Method::Namespaces {
            "/tmp".to_owned()
        } else {
            files::text(&temporary)
        };
        launch.env.extend([
            ("HOME".to_owned(), seen_as.clone()),
            ("TMPDIR".to_owned(), seen_as),
        ]);
        // The system's git settings are hidden, and git gives up on a file that exists and cannot be read.
        launch
            .env
            .insert("GIT_CONFIG_NOSYSTEM".to_owned(), "1".to_owned());
        if let Some(path) = launch.env.get_mut("PATH") {
            let workspace = if launch.at_fixed_path {
                Path::new(FIXED_PATH)
            } else {
                &launch.folder
            };
            *path = view::usable_path(path, &self.readable, workspace);
        }
        let write = vec![launch.folder.clone(), needs.control];
        if Uid::effective().is_root() {
            let entries = write
                .iter()
                .chain([&temporary])
                .flat_map(|top| walkdir::WalkDir::new(top).follow_root_links(false));
            for entry in entries {
                lchown(entry?.path(), Some(NOBODY), Some(NOBODY))?;
            }
        }
        let outer = Launch {
            argv: vec![
                files::text(&platform::own_program()),
                FLAG.to_owned(),
                files::text(&plan_file),
            ],
            env: [(WORKSPACE_VARIABLE.to_owned(), files::text(&launch.folder))].into(),
            folder: needs.scratch,
            ..Launch::default()
        };
        let read = self.readable.iter().cloned().chain(needs.read).collect();
        let has_gpu_of = |vendor| needs.gpus.iter().any(|device| device.gpu.vendor == vendor);
        // ROCm passes over a GPU whose file is absent, but finds none at all if Landlock refuses one.
        let needs_all_of_amd = self.method == Method::Landlock && has_gpu_of(Vendor::Amd);
        let devices = view::PLAIN_DEVICES
            .iter()
            .map(PathBuf::from)
            .chain(Device::nodes_of(&needs.gpus))
            .chain(needs.amd_nodes.into_iter().filter(|_| needs_all_of_amd));
        let devices = devices.filter(|device| device.exists()).collect();
        let has_nvidia_gpu = has_gpu_of(Vendor::Nvidia);
        let at_fixed_path = std::mem::take(&mut launch.at_fixed_path)
            .then(|| std::mem::replace(&mut launch.folder, FIXED_PATH.into()));
        let plan = Plan {
            method: self.method,
            launch,
            at_fixed_path,
            read,
            write,
            devices,
            has_nvidia_gpu,
            temporary,
            new_root,
        };
        files::write_private(&plan_file, &serde_json::to_vec(&plan)?)?;
        Ok(outer)
    }
}

/// The helper process: confines itself, runs the job, and gives its exit code.
pub(crate) fn enter(plan_file: &Path) -> anyhow::Result<i32> {
    let plan: Plan = serde_json::from_slice(&fs::read(plan_file)?)?;
    nix::sys::stat::umask(nix::sys::stat::Mode::from_bits_truncate(0o022));
    match plan.method {
        Method::Namespaces => namespaces::run(&plan),
        Method::Landlock => {
            give_up_privileges(&plan)?;
            landlock::confine(&plan)?;
            run_job(&plan.launch)
        }
    }
}

fn give_up_privileges(plan: &Plan) -> anyhow::Result<()> {
    if Uid::effective().is_root() {
        // So that the job can open /dev/stdout.
        if fs::metadata("/proc/self/fd/1")
            .is_ok_and(|output| std::os::unix::fs::FileTypeExt::is_fifo(&output.file_type()))
        {
            std::os::unix::fs::fchown(std::io::stdout(), Some(NOBODY), None)?;
        }
        let groups = plan
            .devices
            .iter()
            .filter_map(|device| Some(device.metadata().ok()?.gid()));
        let groups: Vec<Gid> = groups
            .filter(|group| *group != 0)
            .map(Gid::from_raw)
            .collect();
        nix::unistd::setgroups(&groups)?;
        nix::unistd::setgid(Gid::from_raw(NOBODY))?;
        nix::unistd::setuid(Uid::from_raw(NOBODY))?;
    }
    nix::sys::prctl::set_dumpable(false)?;
    Ok(nix::sys::prctl::set_no_new_privs()?)
}

fn run_job(launch: &Launch) -> anyhow::Result<i32> {
    let job = launch.command()?.spawn().context("cannot start the job")?;
    Ok(platform::keeper::wait_for(Pid::from_raw(
        job.id().cast_signed(),
    )))
}
