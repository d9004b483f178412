//! Runs a job that has an `image`, through Docker's or Podman's command line.

pub(crate) mod archive;
mod images;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use weft_pipelines::{Image, Resources, Vendor};

use crate::config::ContainerChoice;
use crate::detect::{Device, Problem};
use crate::job::script::quote;
use crate::job::shell::Input;
use crate::keeper::{Launch, RemoteControl};
use crate::{files, platform, tool};

/// Marks the containers and the loaded images of one data folder.
const LABEL: &str = "weft.data-dir";
/// A container's share of busy CPUs for each that it asks for, and the most that the kernel takes.
const SHARES_PER_CPU: u32 = 1024;
const MAX_SHARES: u32 = 1 << 18;
/// Docker refuses to reserve less.
const LEAST_MEMORY_MIB: u64 = 6;
/// These send TERM to the container's other processes: from its script, and from a second command in it. Each first makes
/// sure that the container has its own list of processes, since with `--pid=host` the signal would reach the machine's.
const END_THE_REST: &str = "[ $$ != 1 ] || kill -TERM -1 2>/dev/null";
const END_ALL: &str = "[ /proc/1/root -ef / ] && kill -TERM -1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(crate) enum Kind {
    Docker,
    Podman,
}

#[derive(Clone, Debug)]
pub(crate) struct Engine {
    pub kind: Kind,
    program: &'static str,
    label: String,
}

pub(crate) struct Container<'a> {
    pub image: &'a Image,
    /// A line of shell.
    pub command: String,
    pub env: BTreeMap<String, String>,
    pub secrets: &'a BTreeMap<String, String>,
    pub workspace: &'a Path,
    /// Where the workspace is in the container.
    pub seen_as: &'a Path,
    pub control: &'a Path,
    pub read: Vec<PathBuf>,
    pub gpus: &'a [Device],
    /// From [`Engine::reservation`].
    pub reservation: Vec<String>,
    /// The most that its `/dev/shm` may hold, unless its options say.
    pub shared_memory_mib: Option<u64>,
    pub fork: bool,
    /// It runs a person's shell, which reads this.
    pub shell: Option<Input>,
}

impl Container<'_> {
    /// An engine's own default, 64 MiB, is too little for NCCL and for PyTorch's data loaders. Podman refuses a size beside
    /// `--ipc=host`.
    fn shared_memory_option(&self) -> Option<String> {
        let signs = ["--shm-size", "--ipc", "/dev/shm"];
        let is_chosen = |option: &String| signs.iter().any(|sign| option.contains(sign));
        let size = self.shared_memory_mib.filter(|size| *size > 64)?;
        (!self.image.options.iter().any(is_chosen)).then(|| format!("--shm-size={size}m"))
    }
}

impl Engine {
    /// The first chosen engine that answers. The containers and images that an earlier worker left in it are removed.
    pub(crate) async fn find(
        choice: ContainerChoice,
        data_dir: &Path,
    ) -> Result<Option<Self>, Problem> {
        let programs: &[&str] = match choice {
            ContainerChoice::Auto => &["docker", "podman"],
            ContainerChoice::Docker => &["docker"],
            ContainerChoice::Podman => &["podman"],
            ContainerChoice::None => return Ok(None),
        };
        let (label, mut failure) = (format!("{LABEL}={}", data_dir.display()), None);
        for &program in programs {
            let filter = format!("label={label}");
            let Some(left) =
                tool::ask(program, &["ps", "--all", "--quiet", "--filter", &filter]).await
            else {
                continue;
            };
            if !left.ok {
                failure = Some(format!("{program} does not work: {}", left.complaint()));
                continue;
            }
            for id in left.stdout.split_whitespace() {
                tool::ask(program, &["rm", "--force", id]).await;
            }
            // Some systems install Podman under Docker's name.
            let is_podman = program == "podman"
                || tool::ask(program, &["--version"])
                    .await
                    .is_some_and(|version| version.stdout.contains("podman"));
            let engine = Self {
                kind: if is_podman {
                    Kind::Podman
                } else {
                    Kind::Docker
                },
                program,
                label,
            };
            engine.remove_left_images().await;
            return Ok(Some(engine));
        }
        let what = failure.unwrap_or_else(|| "no container engine is installed".to_owned());
        let fix = "jobs with an `image` need Docker or Podman, running and open to this user";
        Err(Problem::new(what, fix, choice != ContainerChoice::Auto))
    }

    /// The options that give a container what it asks for when the machine is busy. They are no limits: a job asks for
    /// the least that it needs.
    pub(crate) async fn reservation(&self, asked: Resources) -> Vec<String> {
        let mut options = Vec::new();
        if asked.cpus > 0 {
            let shares = asked.cpus.saturating_mul(SHARES_PER_CPU).min(MAX_SHARES);
            options.push(("cpu", format!("--cpu-shares={shares}")));
        }
        if asked.memory_mib > 0 {
            let size = asked.memory_mib.max(LEAST_MEMORY_MIB);
            options.push(("memory", format!("--memory-reservation={size}m")));
        }
        // Where its user lacks a controller, Docker does without, and Podman would refuse to start the container.
        if self.kind == Kind::Podman && !options.is_empty() {
            let info = tool::ask(
                self.program,
                &["info", "--format={{.Host.CgroupControllers}}"],
            )
            .await;
            let listed = info.map(|info| info.stdout).unwrap_or_default();
            options.retain(|(controller, _)| {
                listed
                    .split(['[', ' ', ']'])
                    .any(|word| word == *controller)
            });
        }
        options.into_iter().map(|(_, option)| option).collect()
    }

    pub(crate) fn wrap(&self, job: &Container) -> Launch {
        let name = format!("weft-{:016x}", fastrand::u64(..));
        let command = |words: &[&str]| -> Vec<String> {
            [self.program]
                .iter()
                .chain(words)
                .map(|word| (*word).into())
                .collect()
        };
        let workspace = files::text(job.seen_as);
        let mut argv = command(&[
            "run",
            "--rm",
            "--name",
            &name,
            "--label",
            &self.label,
            "--stop-timeout=0",
        ]);
        // The engine would otherwise keep a second copy of the output, with its secrets unmasked.
        argv.extend(
            [
                "--log-driver=none",
                "--user=0:0",
                "--security-opt=label=disable",
            ]
            .map(String::from),
        );
        argv.extend([
            "--entrypoint=/bin/sh".to_owned(),
            format!("--workdir={workspace}"),
        ]);
        argv.push(format!(
            "--volume={}:{workspace}:rw",
            job.workspace.display()
        ));
        let readable = job.read.iter().map(|path| (path.as_path(), "ro"));
        for (path, mode) in readable.chain([(job.control, "rw")]) {
            argv.push(format!("--volume={0}:{0}:{mode}", path.display()));
        }
        if job.fork {
            argv.extend(
                [
                    "--security-opt=no-new-privileges",
                    "--cap-drop=MKNOD",
                    "--cap-drop=NET_RAW",
                ]
                .map(String::from),
            );
        }
        argv.extend(job.shell.map(|_| "--interactive".to_owned()));
        argv.extend((job.shell == Some(Input::Terminal)).then(|| "--tty".to_owned()));
        argv.extend(job.reservation.iter().cloned());
        argv.extend(job.shared_memory_option());
        argv.extend(self.gpu_options(job.gpus));
        argv.extend(
            job.env
                .iter()
                .map(|(name, value)| format!("--env={name}={value}")),
        );

        // Any user can read a command line. So secrets travel in the client's environment, under names that mean
        // nothing to the client, and get their own back in the container.
        let (mut env, mut script): (BTreeMap<_, _>, _) =
            (tool::public_env().collect(), String::new());
        for (number, (name, value)) in job.secrets.iter().enumerate() {
            let carrier = format!("WEFT_SECRET_{number}");
            argv.push(format!("--env={carrier}"));
            script += &format!("export {}=\"${carrier}\"; unset {carrier}\n", quote(name));
            env.insert(carrier, value.clone());
        }
        // What root made in the container goes to the workspace's owner, who could not clean it up otherwise.
        script += &format!(
            "({command}); code=$?; {END_THE_REST}; owner=$(stat -c %u:%g {folder} 2>/dev/null) &&\n\
             find {folder} {control} -xdev ! -user \"${{owner%:*}}\" -exec chown -h \"$owner\" {{}} + 2>/dev/null; exit $code",
            command = job.command,
            control = quote(&files::text(job.control)),
            folder = quote(&workspace)
        );
        argv.extend(
            job.image
                .options
                .iter()
                .flat_map(|option| shlex::split(option).unwrap_or_default()),
        );
        argv.extend([
            "--".to_owned(),
            job.image.name.clone(),
            "-c".to_owned(),
            script,
        ]);

        let terminate = command(&["exec", &name, "/bin/sh", "-c", END_ALL]);
        let remote = RemoteControl {
            terminate,
            kill: command(&["rm", "--force", &name]),
        };
        Launch {
            argv,
            env,
            folder: job.control.into(),
            at_fixed_path: false,
            remote: Some(remote),
        }
    }

    fn gpu_options(&self, gpus: &[Device]) -> Vec<String> {
        let names: Vec<&str> = gpus
            .iter()
            .map(|device| device.visible_as.as_str())
            .collect();
        match (gpus.first().map(|device| device.gpu.vendor), self.kind) {
            // CUDA's images ask for every GPU, and get them where NVIDIA's runtime is the default.
            (None, _) => vec!["--env=NVIDIA_VISIBLE_DEVICES=void".to_owned()],
            (Some(Vendor::Nvidia), Kind::Docker) if gpus[0].is_tegra => {
                ["--runtime=nvidia", "--env=NVIDIA_VISIBLE_DEVICES=all"]
                    .map(String::from)
                    .into()
            }
            (Some(Vendor::Nvidia), Kind::Docker) => {
                vec![format!("--gpus=\"device={}\"", names.join(","))]
            }
            (Some(Vendor::Nvidia), Kind::Podman) => names
                .iter()
                .map(|name| format!("--device=nvidia.com/gpu={name}"))
                .collect(),
            (Some(_), kind) => {
                let nodes = Device::nodes_of(gpus);
                let mut groups: Vec<String> = match kind {
                    Kind::Podman => vec!["keep-groups".to_owned()],
                    Kind::Docker => nodes
                        .iter()
                        .filter_map(|node| {
                            Some(platform::group(&node.metadata().ok()?)?.to_string())
                        })
                        .collect(),
                };
                groups.dedup();
                let devices = nodes
                    .iter()
                    .map(|node| format!("--device={}", node.display()));
                devices
                    .chain(groups.iter().map(|group| format!("--group-add={group}")))
                    .collect()
            }
        }
    }
}

/// Whether an engine's last words say that the image is wrong, which another runner would find too.
pub(crate) fn blames_image(complaint: &str) -> bool {
    const SIGNS: [&str; 8] = [
        "name must be lowercase",
        "manifest unknown",
        "name unknown",
        "invalid reference format",
        "pull access denied",
        "requested access to the resource is denied",
        "no matching manifest",
        "/bin/sh",
    ];
    // Docker's containerd store starts its complaint about a registry that is away with the same words.
    let is_unresolved = complaint.contains("failed to resolve reference")
        && complaint.trim_end_matches('.').ends_with(": not found");
    is_unresolved || SIGNS.iter().any(|sign| complaint.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn engine(kind: Kind) -> Engine {
        Engine {
            kind,
            program: "engine",
            label: "label".to_owned(),
        }
    }

    #[test]
    fn each_engine_is_asked_for_gpus_in_its_own_way() {
        let nvidia = ["GPU-a", "GPU-b"].map(|uuid| Device::new(Vendor::Nvidia, "sm_90", uuid));
        assert_eq!(
            engine(Kind::Docker).gpu_options(&nvidia),
            ["--gpus=\"device=GPU-a,GPU-b\""]
        );
        assert_eq!(
            engine(Kind::Podman).gpu_options(&nvidia[..1]),
            ["--device=nvidia.com/gpu=GPU-a"]
        );
        let nodes = vec!["/dev/kfd".into(), "/dev/dri/renderD129".into()];
        let amd = Device {
            nodes,
            ..Device::new(Vendor::Amd, "gfx942", "1")
        };
        assert_eq!(
            engine(Kind::Podman).gpu_options(&[amd]),
            [
                "--device=/dev/dri/renderD129",
                "--device=/dev/kfd",
                "--group-add=keep-groups"
            ]
        );
    }

    #[tokio::test]
    async fn what_a_job_asks_for_is_reserved_and_is_no_limit() {
        let docker = engine(Kind::Docker);
        let asked = Resources {
            cpus: 4,
            memory_mib: 2048,
            gpu_memory_mib: 0,
        };
        assert_eq!(
            docker.reservation(asked).await,
            ["--cpu-shares=4096", "--memory-reservation=2048m"]
        );
        assert!(docker.reservation(Resources::default()).await.is_empty());
    }

    fn launch(name: &str, options: &[&str]) -> Launch {
        engine(Kind::Docker).wrap(&Container {
            image: &Image {
                name: name.to_owned(),
                options: options.iter().map(|&option| option.to_owned()).collect(),
                is_artifact: false,
            },
            command: "true".to_owned(),
            env: [("DOCKER_HOST".to_owned(), "elsewhere".to_owned())].into(),
            secrets: &[("LD_PRELOAD".to_owned(), "correct-horse".to_owned())].into(),
            workspace: Path::new("/work"),
            seen_as: Path::new("/work"),
            control: Path::new("/control"),
            read: Vec::new(),
            gpus: &[],
            reservation: Vec::new(),
            shared_memory_mib: Some(4096),
            fork: false,
            shell: None,
        })
    }

    #[test]
    fn a_jetson_gets_nvidias_runtime_and_asks_it_for_the_gpu() {
        let thor = Device {
            is_tegra: true,
            ..Device::new(Vendor::Nvidia, "sm_110", "0")
        };
        assert_eq!(
            engine(Kind::Docker).gpu_options(&[thor]),
            ["--runtime=nvidia", "--env=NVIDIA_VISIBLE_DEVICES=all"]
        );
    }

    #[test]
    fn shared_memory_has_a_size_unless_the_job_chooses() {
        let sizes = |options| {
            let argv = launch("image", options).argv.into_iter();
            Vec::from_iter(argv.filter(|word| word.starts_with("--shm-size")))
        };
        assert_eq!(sizes(&[]), ["--shm-size=4096m"]);
        assert_eq!(sizes(&["--shm-size=8g"]), ["--shm-size=8g"]);
        assert_eq!(sizes(&["--ipc=host"]), [""; 0]);
    }

    /// `kill` is a function here, which only says that it was called.
    #[test]
    fn a_script_that_is_not_the_first_process_signals_no_other() {
        assert!(launch("image", &[]).argv.concat().contains(END_THE_REST));
        let script = format!("kill() {{ echo signalled; }}; {END_THE_REST}; echo spared");
        let ran = std::process::Command::new("sh")
            .args(["-c", &script])
            .output();
        assert_eq!(ran.unwrap().stdout, b"spared\n");
    }

    #[test]
    fn a_mistyped_tag_is_the_jobs_fault_and_a_registry_that_is_away_is_not() {
        let start = r#"docker: Error response from daemon: failed to resolve reference "example.com/a:typo""#;
        assert!(blames_image(&format!(
            "{start}: example.com/a:typo: not found."
        )));
        assert!(!blames_image(&format!(
            "{start}: failed to do request: i/o timeout"
        )));
    }

    #[test]
    fn a_job_cannot_steer_the_client_and_its_secrets_stay_off_the_command_line() {
        let launch = launch("--privileged", &[]);
        assert!(
            launch
                .argv
                .windows(2)
                .any(|pair| pair == ["--", "--privileged"])
        );
        assert!(!launch.argv.concat().contains("correct-horse"));
        assert_eq!(launch.env["WEFT_SECRET_0"], "correct-horse");
        assert!(!launch.env.values().any(|value| value == "elsewhere"));
    }
}
