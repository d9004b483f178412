//! The file of pools.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytes;
use serde::Deserialize;
use serde_json::Value;
use weft_pipelines::{Cpu, catalog, check_yaml_size, yaml_problems};
use weft_protocol::Engine;

use super::pool::{MAX_CAP, Pool, PoolGpus, keep_gpus_for_gpu_cells};
use super::{Patience, scalars};
use crate::{DeclaredGpu, DeclaredToolkit, size};

const MAX_BYTES: u64 = 256 << 10;
const MAX_NAME: usize = 40;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidPools(pub(super) String);

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Settings {
    /// The server's address as jobs reach it.
    pub url: Option<String>,
    pub pools: BTreeMap<String, PoolSettings>,
    pub namespace: Option<String>,
    pub template: Option<Value>,
    pub program: Option<String>,
    #[serde(deserialize_with = "scalars::time")]
    pub poll_every: Option<Duration>,
    #[serde(deserialize_with = "scalars::time")]
    queue_timeout: Option<Duration>,
    #[serde(deserialize_with = "scalars::time")]
    node_timeout: Option<Duration>,
    #[serde(deserialize_with = "scalars::time")]
    start_timeout: Option<Duration>,
    /// For the pools that do not say, discovered ones too.
    #[serde(deserialize_with = "scalars::choice")]
    pub cpu_cells: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct PoolSettings {
    arch: Option<String>,
    #[serde(deserialize_with = "scalars::number")]
    cap: Option<u32>,
    #[serde(deserialize_with = "scalars::number")]
    gpus_per_node: Option<u32>,
    #[serde(deserialize_with = "scalars::number")]
    cpus_per_node: Option<u32>,
    memory_per_node: Option<String>,
    cpu: Option<String>,
    tags: Vec<String>,
    toolkits: Vec<String>,
    #[serde(deserialize_with = "scalars::choice")]
    cpu_cells: Option<bool>,

    pub image: Option<String>,
    pub resource: Option<String>,
    pub node_selector: BTreeMap<String, String>,
    pub template: Option<Value>,

    pub partition: Option<String>,
    pub gres: Option<String>,
    pub constraint: Option<String>,
    pub options: Vec<String>,
    pub env: BTreeMap<String, String>,
    #[serde(deserialize_with = "scalars::switch")]
    pub containers: bool,
    #[serde(deserialize_with = "scalars::switch")]
    pub sandbox: bool,
}

impl Settings {
    pub(super) fn read(path: Option<&Path>, engine: Engine) -> Result<Self, InvalidPools> {
        let Some(path) = path else {
            return Ok(Self::default());
        };
        let name = path.to_string_lossy();
        let mut text = String::new();
        std::fs::File::open(path)
            .and_then(|file| {
                DecodeReaderBytes::new(file)
                    .take(MAX_BYTES + 1)
                    .read_to_string(&mut text)
            })
            .map_err(|error| InvalidPools(format!("{name}: {error}")))?;
        Self::parse(&name, &text, engine).map_err(InvalidPools)
    }

    /// Reads the text of the file `name`, and refuses the keys that belong to another engine.
    pub(super) fn parse(name: &str, text: &str, engine: Engine) -> Result<Self, String> {
        if text.len() as u64 > MAX_BYTES {
            return Err(format!(
                "{name}: a file of pools holds {} KiB at most",
                MAX_BYTES >> 10
            ));
        }
        let settings = Self::from_yaml(name, text.trim_start_matches('\u{feff}'))?;
        let any = |has: fn(&PoolSettings) -> bool| settings.pools.values().any(has);
        let keys = [
            (
                Engine::Kubernetes,
                "namespace",
                settings.namespace.is_some(),
            ),
            (
                Engine::Kubernetes,
                "template",
                settings.template.is_some() || any(|pool| pool.template.is_some()),
            ),
            (
                Engine::Kubernetes,
                "image",
                any(|pool| pool.image.is_some()),
            ),
            (
                Engine::Kubernetes,
                "resource",
                any(|pool| pool.resource.is_some()),
            ),
            (
                Engine::Kubernetes,
                "node_selector",
                any(|pool| !pool.node_selector.is_empty()),
            ),
            (Engine::Slurm, "program", settings.program.is_some()),
            (Engine::Slurm, "poll_every", settings.poll_every.is_some()),
            (
                Engine::Kubernetes,
                "node_timeout",
                settings.node_timeout.is_some(),
            ),
            (
                Engine::Slurm,
                "partition",
                any(|pool| pool.partition.is_some()),
            ),
            (Engine::Slurm, "gres", any(|pool| pool.gres.is_some())),
            (
                Engine::Slurm,
                "constraint",
                any(|pool| pool.constraint.is_some()),
            ),
            (
                Engine::Slurm,
                "options",
                any(|pool| !pool.options.is_empty()),
            ),
            (Engine::Slurm, "env", any(|pool| !pool.env.is_empty())),
            (Engine::Slurm, "containers", any(|pool| pool.containers)),
            (Engine::Slurm, "sandbox", any(|pool| pool.sandbox)),
        ];
        match keys
            .into_iter()
            .find(|(owner, _, used)| *used && *owner != engine)
        {
            Some((owner, key, _)) => Err(format!(
                "{name}: `{key}` is for --engine {owner}; remove it"
            )),
            None => Ok(settings),
        }
    }

    /// serde decides whether the text can be read. The pipeline's YAML reader explains, because it gives advice.
    fn from_yaml(name: &str, text: &str) -> Result<Self, String> {
        check_yaml_size(name, text).map_err(|problems| problems.summary())?;
        let problems = yaml_problems(name, text);
        match serde_yaml::from_str::<Option<Self>>(text) {
            Ok(settings) => {
                for problem in problems.errors().chain(problems.warnings()) {
                    tracing::warn!("{problem}");
                }
                Ok(settings.unwrap_or_default())
            }
            Err(_) if problems.errors().len() > 0 => Err(problems.summary()),
            Err(error) => match problems.warnings().next() {
                Some(likely_cause) => Err(format!("{name}: {error}\n{likely_cause}")),
                None => Err(format!("{name}: {error}")),
            },
        }
    }

    /// The declared pools, each with what `place` makes of its settings.
    pub(super) fn pools<P>(
        &self,
        engine: Engine,
        place: impl Fn(&PoolSettings, Option<&PoolGpus>, Cpu) -> Result<P, String>,
    ) -> Result<Vec<Pool<P>>, InvalidPools> {
        let pool = |(name, settings): (&String, &PoolSettings)| {
            settings
                .pool(name, engine, &place)
                .map_err(|why| InvalidPools(format!("the pool {name:?}: {why}")))
        };
        let mut pools = self.pools.iter().map(pool).collect::<Result<Vec<_>, _>>()?;
        keep_gpus_for_gpu_cells(&mut pools, self.cpu_cells);
        Ok(pools)
    }

    pub(super) fn patience(&self) -> Patience {
        let usual = Patience::default();
        Patience {
            queue: self.queue_timeout.unwrap_or(usual.queue),
            node: self.node_timeout.unwrap_or(usual.node),
            start: self.start_timeout.unwrap_or(usual.start),
            ..usual
        }
    }
}

impl PoolSettings {
    fn pool<P>(
        &self,
        name: &str,
        engine: Engine,
        place: impl Fn(&Self, Option<&PoolGpus>, Cpu) -> Result<P, String>,
    ) -> Result<Pool<P>, String> {
        if name.is_empty()
            || name.len() > MAX_NAME
            || !name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        {
            return Err(format!(
                "name it with up to {MAX_NAME} letters, digits, '-', '_' or '.'"
            ));
        }
        let cap = self.cap.filter(|cap| (1..=MAX_CAP).contains(cap));
        let cap = cap.ok_or(format!(
            "give it a `cap` from 1 to {MAX_CAP}: the most GPUs, or jobs, at once"
        ))?;
        if self.gpus_per_node == Some(0) {
            return Err(
                "`gpus_per_node` is at least 1; for a pool without GPUs, leave out `arch`"
                    .to_owned(),
            );
        }
        let gres_has_gpus = self.gres.as_ref().is_some_and(|it| it.starts_with("gpu"));
        if self.arch.is_none() && (self.gpus_per_node.is_some() || gres_has_gpus) {
            tracing::warn!(
                "the pool {name:?} has no `arch`, so it takes no cell with GPUs; add one, as in `arch: sm_90`"
            );
        }
        let cpu = self
            .cpu
            .as_deref()
            .map_or(Ok(Cpu::X64), str::parse)
            .map_err(|_| "`cpu` is x64 or arm64")?;
        let gpus = self.arch.as_deref().map(gpu_of_pool).transpose()?.map(
            |DeclaredGpu {
                 vendor,
                 arch,
                 memory_mib,
             }| PoolGpus {
                memory_mib,
                vendor,
                arch,
                product: None,
                driver: None,
                per_node: self.gpus_per_node.unwrap_or(1),
            },
        );
        if self.cpus_per_node == Some(0) {
            return Err("`cpus_per_node` is at least 1".to_owned());
        }
        let memory_mib = self.memory_per_node.as_deref().map(size::mebibytes);
        let memory_mib = memory_mib
            .transpose()
            .map_err(|why| format!("`memory_per_node`: {why}"))?;
        let toolkits = self
            .toolkits
            .iter()
            .map(|text| text.parse().map(|DeclaredToolkit(toolkit)| toolkit));
        Ok(Pool {
            name: name.to_owned(),
            placement: place(self, gpus.as_ref(), cpu)?,
            toolkits: toolkits.collect::<Result<_, _>>()?,
            tags: self.tags.clone(),
            cpus: self.cpus_per_node,
            memory_mib,
            declared: true,
            cpu_cells: self.cpu_cells,
            containers: self.containers || engine == Engine::Kubernetes,
            sandbox: self.sandbox || engine == Engine::Kubernetes,
            engine,
            cpu,
            gpus,
            cap,
        })
    }
}

/// Reads `arch` as `--gpu` is read, but names this file's keys in its advice.
fn gpu_of_pool(text: &str) -> Result<DeclaredGpu, String> {
    text.parse::<DeclaredGpu>()
        .map_err(|why| match catalog::find_product(text) {
            Some((tag, arch)) => format!(
                "`{text}` is a product; write `arch: {}` and `tags: [{tag}]`",
                arch.name
            ),
            None => why,
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pools(text: &str) -> Result<Vec<Pool<()>>, String> {
        Settings::parse("pools.yml", text, Engine::Slurm)?
            .pools(Engine::Slurm, |_, _, _| Ok(()))
            .map_err(|error| error.0)
    }

    #[test]
    fn a_file_from_windows_reads_as_a_clean_one() {
        let clean = "url: http://weft\npools:\n  big: {arch: 9.0, cap: 4}\n";
        assert_eq!(
            pools(&format!("\u{feff}{}", clean.replace('\n', "\r\n"))),
            pools(clean)
        );
        assert_eq!(
            pools(clean).unwrap()[0].gpus.as_ref().unwrap().arch,
            "sm_90"
        );
    }

    #[test]
    fn numbers_and_switches_may_be_quoted() {
        let text = r#"pools: {a: {arch: sm_90, cap: "8", gpus_per_node: '4', sandbox: "True", containers: no}}"#;
        let pool = pools(text).unwrap().remove(0);
        assert_eq!(pool.cap, 8);
        assert_eq!(pool.gpus.unwrap().per_node, 4);
        assert!(pool.sandbox && !pool.containers);
    }

    #[test]
    fn a_template_keeps_the_types_that_its_quotes_give() {
        let settings = Settings::parse(
            "pools.yml",
            r#"template: {cpu: "8", priority: 8}"#,
            Engine::Kubernetes,
        );
        assert_eq!(
            settings.unwrap().template,
            Some(serde_json::json!({"cpu": "8", "priority": 8}))
        );
    }

    #[test]
    fn pasted_text_gets_the_advice_that_a_pipeline_gets() {
        for (text, advice) in [
            ("pools:\n\tbig: {cap: 4}\n", "indent with spaces, not tabs"),
            (
                "```yaml\npools:\n  big: {cap: 4}\n```\n",
                "remove the Markdown code fence",
            ),
            ("pools:\n\u{a0}\u{a0}big: {cap: 4}\n", "no-break space"),
            ("pools:\n  big:\n    cap:\u{a0}4\n", "no-break space"),
        ] {
            let refusal = pools(text).unwrap_err();
            assert!(
                refusal.starts_with("pools.yml:") && refusal.contains(advice),
                "{refusal}"
            );
        }
    }

    #[test]
    fn aliases_cannot_make_a_small_file_vast() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for anchored in [format!("[{}]", "0,".repeat(1000)), "x".repeat(100_000)] {
            std::fs::write(
                &file,
                format!(
                    "template:\n  a: &a {anchored}\n  b: [{}]",
                    "*a,".repeat(300)
                ),
            )
            .unwrap();
            let refusal = Settings::read(Some(file.path()), Engine::Kubernetes)
                .unwrap_err()
                .to_string();
            assert!(
                refusal.contains("aliases expand to more than the limit"),
                "{refusal}"
            );
        }
    }

    #[test]
    fn a_gpu_pool_leaves_cells_without_gpus_to_a_pool_that_can_take_them() {
        let takes_them = |gpu: &str, rest: &str| {
            let text = format!("pools:\n  a: {{arch: sm_90, cap: 1, {gpu}}}\n{rest}");
            let tags = pools(&text).unwrap()[0].machine(&[], None).tags;
            !tags.contains(&weft_protocol::worker::GPU_CELLS_ONLY.to_owned())
        };
        let cpu_pool = "  b: {cap: 1, toolkits: [cuda=12.8]}";
        assert!(takes_them("", ""));
        assert!(!takes_them("tags: [h100], toolkits: [cuda=12.8]", cpu_pool));
        assert!(!takes_them("cpu_cells: 'false'", ""));
        assert!(!takes_them("", "cpu_cells: false"));
        for only_here in [
            "cpu_cells: true",
            "toolkits: [cuda=13.0]",
            "cpu: arm64",
            "containers: true",
            "tags: [fast]",
        ] {
            assert!(takes_them(only_here, cpu_pool), "{only_here}");
        }
    }

    #[test]
    fn each_mistake_is_named() {
        for (text, told) in [
            ("pools: {a: {arch: sm_90}}", "give it a `cap`"),
            (
                "pools: {a: {arch: h100, cap: 1}}",
                "write `arch: sm_90` and `tags: [h100]`",
            ),
            (
                "pools: {a: {cap: 1, partitoin: x}}",
                "unknown field `partitoin`",
            ),
            (
                "pools: {a: {cap: 1, image: x}}",
                "`image` is for --engine kubernetes",
            ),
            (
                "pools: {a: {arch: sm_90, cap: 1, gpus_per_node: 0}}",
                "`gpus_per_node` is at least 1",
            ),
            (
                "pools: {a: {cap: many}}",
                "pools.a.cap: invalid value: string \"many\", expected a whole number",
            ),
            (
                "pools: {a: {cap: 1, sandbox: maybe}}",
                "expected `true` or `false`",
            ),
            ("pools: {a/b: {cap: 1}}", "name it with"),
            ("queue_timeout: 30", "a time from 1s to 30days"),
            ("poll_every: 10ms", "a time from 1s to 30days"),
        ] {
            assert!(pools(text).unwrap_err().contains(told), "{text}");
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 128, failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_damaged_file_gives_a_reason_or_pools_with_room(at in 0..76usize, filling in r"[-:,\[\]{}&*!0\n]{0,2}(?s:.)?") {
            let mut text = "pools: {big: {arch: sm_90, cap: 4, gpus_per_node: 2, toolkits: [cuda=12.8]}}".to_owned();
            text.replace_range(at..=at, &filling);
            let has_room = |pool: &Pool<()>| pool.cap > 0 && pool.gpus.iter().all(|gpus| gpus.per_node > 0);
            proptest::prop_assert!(pools(&text).map_or_else(|why| !why.is_empty(), |pools| pools.iter().all(has_room)));
        }
    }

    #[test]
    fn a_pool_may_give_the_size_of_its_nodes_and_gpus() {
        let text = "pools: {big: {cap: 1, arch: 'sm_90:80GiB', cpus_per_node: 64, memory_per_node: 512GiB}}";
        let machine = pools(text).unwrap()[0].machine(&[], None);
        assert_eq!(
            (machine.cpus, machine.memory_mib, machine.gpus[0].memory_mib),
            (Some(64), Some(512 << 10), Some(80 << 10))
        );
        assert!(
            pools(&text.replace("512GiB", "512"))
                .unwrap_err()
                .contains("memory_per_node")
        );
    }
}
