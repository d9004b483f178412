//! The flags that say how this machine runs jobs, which `worker`, `doctor` and `exec` share.

pub(crate) mod cluster;

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use weft_worker::{ContainerChoice, DeclaredGpu, DeclaredToolkit, HostConfig, SandboxChoice};

use crate::exit::Failure;
use crate::settings;
use crate::values::{log_size, period, size};

#[derive(clap::Args)]
#[command(next_help_heading = "This machine")]
pub(crate) struct MachineFlags {
    /// The folder for workspaces and caches [default: under ~/.local/share/weft]
    #[arg(long, env = "WEFT_DATA_DIR", value_name = "FOLDER")]
    data_dir: Option<PathBuf>,
    /// Declare a GPU, such as sm_90 or sm_90:80GiB; with any --gpu or --toolkit, neither is detected
    #[arg(
        long = "gpu",
        env = "WEFT_GPU",
        value_name = "ARCH[:MEMORY]",
        value_delimiter = ','
    )]
    gpus: Vec<DeclaredGpu>,
    /// Declare a toolkit, such as cuda=12.8 or rocm=6.4:/opt/rocm [env: WEFT_TOOLKIT]
    // The variable given to clap is the earlier spelling; `toolkits_in_variable` reads the other.
    #[arg(long = "toolkit", env = "WEFT_TOOLKITS", hide_env = true)]
    #[arg(value_name = "NAME=VERSION[:FOLDER]", value_delimiter = ',')]
    toolkits: Vec<DeclaredToolkit>,
    /// The CPUs that it offers to jobs [default: those that this process may use]
    #[arg(long, env = "WEFT_CPUS", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    cpus: Option<u32>,
    /// The memory that it offers to jobs [default: what this process may use]
    #[arg(long = "memory", env = "WEFT_MEMORY", value_name = "SIZE", value_parser = weft_worker::size::mebibytes)]
    memory_mib: Option<u64>,
    /// What runs the jobs that have an image
    #[arg(
        long,
        env = "WEFT_CONTAINERS",
        value_name = "ENGINE",
        default_value = "auto"
    )]
    #[arg(value_parser = PossibleValuesParser::new(["auto", "docker", "podman", "none"]).try_map(|word| word.parse::<ContainerChoice>()))]
    containers: ContainerChoice,
    /// A container option that jobs may ask for, exactly as they write it
    #[arg(
        long,
        env = "WEFT_ALLOW_IMAGE_OPTION",
        value_name = "OPTION",
        allow_hyphen_values = true,
        value_delimiter = ';'
    )]
    allow_image_option: Vec<String>,
    /// What confines a fork's job that has no image
    #[arg(
        long,
        env = "WEFT_SANDBOX",
        value_name = "METHOD",
        default_value = "auto"
    )]
    #[arg(value_parser = PossibleValuesParser::new(["auto", "namespaces", "landlock", "none"]).try_map(|word| word.parse::<SandboxChoice>()))]
    sandbox: SandboxChoice,
    /// A folder that sandboxed jobs may read, beside the system's
    #[arg(
        long,
        env = "WEFT_SANDBOX_READ",
        value_name = "FOLDER",
        value_delimiter = ':'
    )]
    sandbox_read: Vec<PathBuf>,
    /// Variables of this process that trusted jobs inherit, such as 'CCACHE_*'
    #[arg(
        long,
        env = "WEFT_PASS_ENV",
        value_name = "GLOB",
        value_delimiter = ','
    )]
    pass_env: Vec<String>,
    /// Leave every workspace at its real path, even where `reuse: inputs` would gain from a fixed one
    #[arg(long, env = "WEFT_NO_FIXED_PATH", value_parser = clap::builder::BoolishValueParser::new())]
    no_fixed_path: bool,
    /// The most of one job's output to keep, up to 2GiB
    #[arg(long, env = "WEFT_MAX_LOG", value_name = "SIZE", default_value = "256MiB", value_parser = log_size)]
    max_log: u64,
    /// The most that caches may hold together
    #[arg(long, env = "WEFT_MAX_CACHE", value_name = "SIZE", default_value = "20GiB", value_parser = size)]
    max_cache: u64,
    /// Take no jobs with less disk than this [default: 1GiB, or 5% of a smaller disk]
    #[arg(long, env = "WEFT_MIN_FREE", value_name = "SIZE", value_parser = size)]
    min_free: Option<u64>,
    /// How often to check the GPUs, beside before and after each job
    #[arg(long, env = "WEFT_PROBE_EVERY", value_name = "TIME", default_value = "30s", value_parser = period)]
    probe_every: Duration,
    /// Other programs use these GPUs too, so do not quarantine one whose memory is in use between jobs
    #[arg(long, env = "WEFT_SHARED_GPUS", value_parser = clap::builder::BoolishValueParser::new())]
    shared_gpus: bool,
    /// Put numbers in CUDA_VISIBLE_DEVICES, for programs that cannot read a UUID there
    #[arg(long, env = "WEFT_GPUS_BY_NUMBER", value_parser = clap::builder::BoolishValueParser::new())]
    gpus_by_number: bool,
    /// Look for hardware and toolkits below this folder
    #[arg(long, env = "WEFT_SYSTEM_ROOT", default_value = "/", hide = true)]
    system_root: PathBuf,
}

impl MachineFlags {
    pub(crate) fn data_dir(&self, service: &str) -> Result<PathBuf, Failure> {
        self.data_dir
            .clone()
            .map_or_else(|| settings::data_home(service), Ok)
    }

    pub(crate) fn config(self) -> Result<HostConfig, Failure> {
        let token_file = std::env::var_os("WEFT_TOKEN_FILE").map(PathBuf::from);
        Ok(HostConfig {
            gpus: self.gpus,
            toolkits: if self.toolkits.is_empty() {
                toolkits_in_variable()?
            } else {
                self.toolkits
            },
            cpus: self.cpus,
            memory_mib: self.memory_mib,
            containers: self.containers,
            image_options: self.allow_image_option,
            sandbox: self.sandbox,
            sandbox_read: self
                .sandbox_read
                .iter()
                .map(std::path::absolute)
                .collect::<Result<_, _>>()?,
            private_files: token_file
                .into_iter()
                .chain(settings::config_home())
                .collect(),
            pass_env: self.pass_env,
            fixed_path: !self.no_fixed_path,
            max_log: self.max_log,
            max_cache: self.max_cache,
            min_free: self.min_free,
            probe_every: self.probe_every,
            shared_gpus: self.shared_gpus,
            gpus_by_number: self.gpus_by_number,
            system_root: self.system_root,
            ..HostConfig::default()
        })
    }
}

/// A job has `WEFT_TOOLKIT` too, as its cell's bare version. That declares nothing to a `weft` that the job runs.
fn toolkits_in_variable() -> Result<Vec<DeclaredToolkit>, Failure> {
    let declared = std::env::var("WEFT_TOOLKIT")
        .ok()
        .filter(|text| text.contains('='));
    let toolkits: Result<_, _> = declared
        .iter()
        .flat_map(|text| text.split(','))
        .map(str::parse)
        .collect();
    toolkits.map_err(|error| Failure::usage(format_args!("WEFT_TOOLKIT: {error}")))
}
