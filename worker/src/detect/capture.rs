//! What detection read on one machine, as a file. `weft doctor --capture` writes one, and the tests replay each file in
//! `captures/`.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytes;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::nvidia::{Card, Status};
use super::{Inventory, System, anonymity};
use crate::files;
use crate::health::Health;
use crate::tool::Answer;

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Capture {
    format: u32,
    /// The release that made it.
    weft: String,
    /// Where it comes from, if that is not a real machine.
    #[serde(skip_serializing_if = "String::is_empty")]
    about: String,
    /// What detection made of the rest, a line for each GPU, toolkit and problem. A test expects these lines.
    pub(super) found: Vec<String>,
    /// Each file's text, or `None` for something that exists and was not read.
    pub(super) files: BTreeMap<PathBuf, Option<String>>,
    pub(super) links: BTreeMap<PathBuf, PathBuf>,
    /// The error number of each device file that could not be opened.
    pub(super) refusals: BTreeMap<PathBuf, i32>,
    pub(super) variables: BTreeMap<String, String>,
    /// Where each was on PATH.
    pub(super) programs: BTreeMap<String, PathBuf>,
    /// By command line.
    pub(super) commands: BTreeMap<String, Answer>,
    pub(super) nvml_cards: Option<Vec<Card>>,
    /// By UUID.
    pub(super) nvml_statuses: BTreeMap<String, Status>,
}

impl Capture {
    /// Detects and probes the GPUs below `root`, and keeps what that read, less all that identifies the machine.
    pub async fn take(root: &Path) -> anyhow::Result<Self> {
        let system = System::recording(root);
        findings(system.clone()).await;
        let mut read = serde_json::to_value(system.recorded())?;
        anonymity::hide(&mut read, &anonymity::Names::of_this_machine());
        let mut capture = Self {
            format: FORMAT,
            weft: env!("CARGO_PKG_VERSION").to_owned(),
            ..serde_json::from_value(read)?
        };
        capture.found = capture.replay().await;
        Ok(capture)
    }

    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || {
            let mut text = String::new();
            DecodeReaderBytes::new(std::fs::File::open(path)?)
                .take(MAX_BYTES + 1)
                .read_to_string(&mut text)?;
            Self::parse(&text)
        };
        read().with_context(|| format!("cannot read the capture {}", path.display()))
    }

    pub(super) fn parse(text: &str) -> anyhow::Result<Self> {
        ensure!(
            text.len() as u64 <= MAX_BYTES,
            "it is larger than {} MiB",
            MAX_BYTES >> 20
        );
        let capture: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        ensure!(
            capture.format == FORMAT,
            "its `format` is not {FORMAT}; make one with this release's `weft doctor --capture`"
        );
        Ok(capture)
    }

    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        std::fs::write(path, serde_json::to_string_pretty(self)? + "\n").with_context(|| {
            format!(
                "cannot write {}; give --capture another file",
                path.display()
            )
        })
    }

    /// What this release's detection makes of it: a line for each GPU, toolkit and problem. It reads nothing of this
    /// machine, and runs no program.
    pub async fn replay(&self) -> Vec<String> {
        findings(System::replaying(self.clone())).await
    }
}

async fn findings(system: System) -> Vec<String> {
    let (found, mut lines) = (Inventory::detect(system).await, Vec::new());
    for device in &found.devices {
        let (gpu, mut health) = (&device.gpu, Health::default());
        health.record(&gpu.id, &found.read(device).await);
        let facts = [
            Some(gpu.arch.clone()),
            gpu.product.clone(),
            gpu.memory_mib.map(|size| format!("{size} MiB")),
            gpu.driver.as_ref().map(|driver| format!("driver {driver}")),
            Some(format!("visible as {}", device.visible_as)),
            (health.quarantine(&gpu.id)).map(|sickness| format!("quarantined: {}", sickness.why)),
        ];
        lines.push(format!(
            "GPU {}: {}",
            gpu.id,
            facts.iter().flatten().join(", ")
        ));
    }
    lines.extend(found.toolkits.iter().map(|toolkit| {
        let folder = toolkit.root.as_deref().map(files::text).unwrap_or_default();
        let title = toolkit.vendor.toolkit_title();
        format!("toolkit: {title} {} in {folder}", toolkit.version)
    }));
    lines.extend((found.problems.iter()).map(|problem| format!("problem: {}", problem.what)));
    lines
}
