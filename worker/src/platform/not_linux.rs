//! Stands in for what only Linux has.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use nvml_wrapper::{Device, Nvml};

/// Keeps jobs, which run as this same user, from reading the token in this process's environment. Only Linux can.
pub fn hide_from_jobs() -> io::Result<()> {
    Ok(())
}

/// Orphans are found by their session and their variables instead.
pub(super) fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// A time that no file written later is older than. Windows dates files by a clock that ticks 64 times a second.
pub(crate) fn file_clock() -> SystemTime {
    SystemTime::now() - Duration::from_millis(16)
}

/// The real path of a file that was opened at `path`. No fork's job runs here, so none swaps a link meanwhile.
pub(crate) fn opened_path(_: &File, path: &Path) -> io::Result<PathBuf> {
    super::real_path(path)
}

/// The driver reports no Xids here.
pub(crate) struct Xids;

impl Xids {
    pub(crate) fn watch(_: &Nvml, _: &[Device]) -> Self {
        Self
    }

    pub(crate) fn take(&self) -> Vec<(String, u64)> {
        Vec::new()
    }
}

pub(crate) fn minor_number(_: &Device) -> Option<u32> {
    None
}

pub(crate) mod fixed_path {
    use std::io;
    use std::path::Path;

    /// A job's links may still name it, if they came with a Linux job's artifacts.
    pub(crate) const FIXED_PATH: &str = "/var/tmp/weft-workspace";

    pub(crate) fn prepare() -> bool {
        false
    }

    pub(crate) fn enter(_: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub(crate) mod sandbox {
    use std::convert::Infallible;
    use std::io;
    use std::path::Path;

    use crate::config::HostConfig;
    use crate::detect::{InstalledToolkit, Problem};
    use crate::keeper::Launch;
    pub(crate) use crate::platform::confinement::{FLAG, Method, Needs};

    /// There can be none.
    #[derive(Clone)]
    pub(crate) struct Sandbox {
        pub method: Method,
        never: Infallible,
    }

    impl Sandbox {
        pub(crate) async fn find(
            _: &HostConfig,
            _: &[InstalledToolkit],
            _: &Path,
        ) -> Result<Option<Self>, Problem> {
            Ok(None)
        }

        pub(crate) fn wrap(&self, _: Launch, _: Needs) -> io::Result<Launch> {
            match self.never {}
        }
    }

    pub(crate) fn enter(_: &Path) -> anyhow::Result<i32> {
        anyhow::bail!("only Linux has a sandbox")
    }
}
