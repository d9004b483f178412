//! The flags that say how this machine runs jobs, which `worker`, `doctor` and `exec` share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use weft_worker::{ContainerChoice, DeclaredGpu, DeclaredToolkit, HostConfig, SandboxChoice};

use crate::exit::Failure;
use crate::settings;

#[derive(clap::Args)]
#[command(next_help_heading = "This machine")]
pub(crate) struct MachineFlags {
    /// The folder for workspaces and caches [default: under ~/.local/share/weft]
    #[arg(long, env = "WEFT_DATA_DIR", value_name = "FOLDER")]
    data_dir: Option<PathBuf>,
    /// Declare a GPU; with any --gpu or --toolkit, neither is detected
    #[arg(long = "gpu", env = "WEFT_GPU", value_name = "ARCH", value_delimiter = ',')]
    gpus: Vec<DeclaredGpu>,
    /// Declare a toolkit, such as cuda=12.8 or rocm=6.4:/opt/rocm
    // Jobs have WEFT_TOOLKIT, so a `weft` that one of them runs must not read that.
    #[arg(long = "toolkit", env = "WEFT_TOOLKITS", value_name = "NAME=VERSION[:FOLDER]", value_delimiter = ',')]
    toolkits: Vec<DeclaredToolkit>,
    /// What runs the jobs that have an image
    #[arg(long, env = "WEFT_CONTAINERS", value_name = "ENGINE", default_value = "auto")]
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
    #[arg(long, env = "WEFT_SANDBOX", value_name = "METHOD", default_value = "auto")]
    #[arg(value_parser = PossibleValuesParser::new(["auto", "namespaces", "landlock", "none"]).try_map(|word| word.parse::<SandboxChoice>()))]
    sandbox: SandboxChoice,
    /// A folder that sandboxed jobs may read, beside the system's
    #[arg(long, env = "WEFT_SANDBOX_READ", value_name = "FOLDER", value_delimiter = ':')]
    sandbox_read: Vec<PathBuf>,
    /// Variables of this process that trusted jobs inherit, such as 'CCACHE_*'
    #[arg(long, env = "WEFT_PASS_ENV", value_name = "GLOB", value_delimiter = ',')]
    pass_env: Vec<String>,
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
    /// Look for hardware and toolkits below this folder
    #[arg(long, env = "WEFT_SYSTEM_ROOT", default_value = "/", hide = true)]
    system_root: PathBuf,
}

impl MachineFlags {
    pub(crate) fn data_dir(&self, service: &str) -> Result<PathBuf, Failure> {
        self.data_dir.clone().map_or_else(|| settings::data_home(service), Ok)
    }

    pub(crate) fn config(self) -> Result<HostConfig, Failure> {
        let token_file = std::env::var_os("WEFT_TOKEN_FILE").map(PathBuf::from);
        Ok(HostConfig {
            gpus: self.gpus,
            toolkits: self.toolkits,
            containers: self.containers,
            image_options: self.allow_image_option,
            sandbox: self.sandbox,
            sandbox_read: self.sandbox_read.iter().map(std::path::absolute).collect::<Result<_, _>>()?,
            private_files: token_file.into_iter().chain(settings::config_home()).collect(),
            pass_env: self.pass_env,
            max_log: self.max_log,
            max_cache: self.max_cache,
            min_free: self.min_free,
            probe_every: self.probe_every,
            system_root: self.system_root,
            ..HostConfig::default()
        })
    }
}

/// `20GiB`, `500 MB`, `4k` or a number of bytes.
fn size(text: &str) -> Result<u64, String> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let scale = |(prefix, power): (char, u32)| match unit.trim().strip_prefix(prefix)? {
        "" | "ib" => Some(1024_u64.pow(power)),
        "b" => Some(1000_u64.pow(power)),
        _ => None,
    };
    let scale = if matches!(unit.trim(), "" | "b") { Some(1) } else { "kmgt".chars().zip(1..).find_map(scale) };
    let bytes = number.parse::<u64>().ok().zip(scale).and_then(|(number, scale)| number.checked_mul(scale));
    bytes.ok_or_else(|| "write a whole number and a unit, such as 500MiB or 20GiB".to_owned())
}

fn log_size(text: &str) -> Result<u64, String> {
    let allowed = 1024..=weft_protocol::worker::MAX_LOG;
    Some(size(text)?).filter(|size| allowed.contains(size)).ok_or_else(|| "it must be from 1KiB to 2GiB".to_owned())
}

fn period(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(100)..=Duration::from_secs(24 * 60 * 60);
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    Some(time).filter(|time| allowed.contains(time)).ok_or_else(|| "it must be from 100ms to 1day".to_owned())
}

#[cfg(test)]
mod tests {
    use super::size;

    #[test]
    fn a_size_is_read_in_either_kind_of_unit() {
        assert_eq!(["7", "4k", "2 MB", "1GiB"].map(|text| size(text).unwrap()), [7, 4096, 2_000_000, 1 << 30]);
        for bad in ["", "GiB", "1.5G", "-1", "3 apples", "99999999999T"] {
            assert!(size(bad).is_err(), "{bad}");
        }
    }
}
