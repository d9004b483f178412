use std::fmt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::ensure;
use itertools::Itertools;
use weft_demo::sample::Toolkit;
use weft_pipelines::Vendor;
use weft_worker::{DeclaredToolkit, InstalledToolkit};

/// What builds the sample on this machine.
pub(crate) struct Compilers {
    pub(super) nvidia: Compiler,
    pub(super) amd: Compiler,
}

pub(super) struct Compiler {
    pub vendor: Vendor,
    pub toolkit: Toolkit,
    root: Option<PathBuf>,
}

impl Compilers {
    pub(crate) async fn find(host_only: bool) -> anyhow::Result<Self> {
        for program in ["git", "cc"] {
            ensure!(
                Command::new(program).arg("--version").output().is_ok(),
                "the demo needs `{program}` on the PATH"
            );
        }
        let installed = if host_only {
            Vec::new()
        } else {
            weft_worker::toolkits().await
        };
        Ok(Self {
            nvidia: Compiler::among(&installed, Vendor::Nvidia, "nvcc", "12.8"),
            amd: Compiler::among(&installed, Vendor::Amd, "hipcc", "6.4"),
        })
    }

    /// The vendors whose own compilers are installed.
    pub(super) fn real(&self) -> Vec<Vendor> {
        let real = [&self.nvidia, &self.amd]
            .into_iter()
            .filter(|compiler| compiler.toolkit.compiler.is_some());
        real.map(|compiler| compiler.vendor).collect()
    }
}

impl Compiler {
    fn among(
        installed: &[InstalledToolkit],
        vendor: Vendor,
        program: &'static str,
        simulated: &str,
    ) -> Self {
        // A runtime may be installed without its compiler.
        let compiles = |kit: &&InstalledToolkit| {
            kit.root
                .as_ref()
                .is_none_or(|root| root.join("bin").join(program).exists())
        };
        let newest = installed
            .iter()
            .filter(|kit| kit.vendor == vendor)
            .filter(compiles)
            .max_by_key(|kit| &kit.version);
        let short = |kit: &InstalledToolkit| kit.version.to_string().split('.').take(2).join(".");
        let toolkit = Toolkit {
            version: newest.map_or(simulated.to_owned(), short),
            compiler: newest.map(|_| program),
        };
        Self {
            vendor,
            toolkit,
            root: newest.and_then(|kit| kit.root.clone()),
        }
    }

    pub(super) fn declared(&self) -> anyhow::Result<DeclaredToolkit> {
        let root = self
            .root
            .as_ref()
            .map(|root| format!(":{}", root.display()))
            .unwrap_or_default();
        format!(
            "{}={}{root}",
            self.vendor.toolkit_name(),
            self.toolkit.version
        )
        .parse()
        .map_err(anyhow::Error::msg)
    }
}

impl fmt::Display for Compilers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for Compiler {
            vendor,
            toolkit: Toolkit { version, compiler },
            ..
        } in [&self.nvidia, &self.amd]
        {
            let (name, toolkit) = (vendor.title(), vendor.toolkit_title());
            match compiler {
                Some(compiler) => {
                    writeln!(
                        f,
                        "  {name} kernels are compiled by the real {compiler} ({toolkit} {version})."
                    )
                }
                None => writeln!(
                    f,
                    "  {name} kernels are compiled by cc and a shim, in place of {toolkit} {version}."
                ),
            }?;
        }
        write!(
            f,
            "  Every GPU is simulated: the tests run the kernels on the CPU."
        )
    }
}
