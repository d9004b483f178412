//! Steps for `buildkite-agent pipeline upload`.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use weft_model::outputs::UNPASSED_VARIABLE;
use weft_pipelines::{Cell, CellId, Plan, Resources, catalog};

use super::{command, plain_env, quote, timeout_minutes};
use crate::exit::Failure;
use crate::output::{self, warning};

const MOST_RETRIES: u32 = 10;
/// With its hash, a key stays within Buildkite's 100 characters.
const MOST_KEY_CHARS: usize = 80;

pub(super) fn steps(plan: &Plan, cells: &[&Cell]) -> Result<String, Failure> {
    let with_artifacts = plan
        .cells
        .iter()
        .filter(|cell| !cell.spec.artifacts.is_empty())
        .map(|cell| &cell.id)
        .collect();
    let optional = plan
        .cells
        .iter()
        .filter(|cell| !cell.required)
        .map(|cell| &cell.id)
        .collect();
    if let Some(cell) = cells
        .iter()
        .find(|cell| cell.spec.resources != Resources::default())
    {
        output::note(warning(&format!(
            "Buildkite is not told the `cpus`, `memory` and `gpu_memory` of cells such as {}; choose their agents with `runs_on`",
            cell.id
        )));
    }
    let steps: Vec<Value> = cells
        .iter()
        .map(|cell| step(cell, &with_artifacts, &optional))
        .collect::<Result<_, _>>()?;
    // An upload replaces `$NAME` in every string, and reads `$$` as `$`. JSON's own syntax has no `$`.
    Ok(serde_json::to_string_pretty(&json!({"steps": steps}))?.replace('$', "$$"))
}

fn step(
    cell: &Cell,
    with_artifacts: &HashSet<&CellId>,
    optional: &HashSet<&CellId>,
) -> Result<Value, Failure> {
    let spec = &cell.spec;
    if let Some((name, _)) = spec.env.iter().find(|(_, value)| value.contains(r"\$")) {
        let id = &cell.id;
        return Err(Failure::usage(format_args!(
            r"Buildkite would alter the `\$` in {name} of {id}; set it in the script"
        )));
    }
    // Buildkite starts a step whose need has failed softly, so the step must stop itself.
    let checks = cell
        .needs
        .iter()
        .filter(|need| !spec.always && optional.contains(need))
        .map(require_pass);
    let unpassed = spec.always.then(|| export_unpassed(cell));
    let downloads = cell
        .needs
        .iter()
        .filter(|need| with_artifacts.contains(need))
        .map(|need| download(cell, need));
    // An archive keeps the modes and links that Buildkite's artifacts lose.
    let upload = with_artifacts.contains(&cell.id).then(|| {
        let (key, paths) = (
            key(&cell.id),
            spec.artifacts
                .iter()
                .map(|path| pattern(path))
                .collect::<Vec<_>>(),
        );
        format!(
            "tar -cf {key}.tar -- {} && buildkite-agent artifact upload {key}.tar",
            paths.join(" ")
        )
    });
    let mut step = json!({
        "label": cell.id,
        "key": key(&cell.id),
        "command": checks.chain(unpassed).chain(downloads).chain([command(cell)]).chain(upload).join(" && "),
        "depends_on": cell.needs.iter().map(key).collect::<Vec<_>>(),
        "agents": agents(cell),
        "env": plain_env(cell),
        "soft_fail": !cell.required,
        "timeout_in_minutes": timeout_minutes(cell),
    });
    if spec.always {
        step["allow_dependency_failure"] = json!(true);
    }
    if spec.deploy {
        step["concurrency"] = json!(1);
        step["concurrency_group"] = json!(key(&cell.id));
    }
    if spec.retries > 0 {
        step["retry"] =
            json!({"automatic": {"exit_status": "*", "limit": spec.retries.min(MOST_RETRIES)}});
    }
    if !spec.reports.is_empty() {
        step["artifact_paths"] = json!(spec.reports);
    }
    if !spec.secrets.is_empty() {
        step["secrets"] = json!(spec.secrets);
    }
    if let Some(image) = &spec.image {
        step["image"] = json!(image.name);
    }
    Ok(step)
}

/// The command that fails unless the step of `need` passed.
fn require_pass(need: &CellId) -> String {
    let key = key(need);
    format!(r#"test "$(buildkite-agent step get outcome --step {key})" = passed"#)
}

/// The command that tells a cell with `always` which needs did not pass. Untold, its script would take it that all did.
fn export_unpassed(cell: &Cell) -> String {
    let mut lines = cell.needs.iter().map(|need| {
        let id = quote(need.as_str());
        format!("{} || echo {id}", require_pass(need))
    });
    format!(r#"export {UNPASSED_VARIABLE}="$({})""#, lines.join("; "))
}

/// The command that brings a need's artifacts into the cell's workspace.
fn download(cell: &Cell, need: &CellId) -> String {
    let key = key(need);
    let unpack = if cell.spec.needs_apart.contains(need.job()) {
        let folder = quote(&format!("needs/{need}"));
        format!("mkdir -p {folder} && tar -xf {key}.tar -C {folder}")
    } else {
        format!("tar -xf {key}.tar")
    };
    let download = format!("buildkite-agent artifact download {key}.tar .");
    if cell.spec.always {
        // A need that failed has left none.
        format!("if {download}; then {unpack} && rm {key}.tar; fi")
    } else {
        format!("{download} && {unpack} && rm {key}.tar")
    }
}

/// A key takes fewer characters than an id, so a hash keeps two ids from becoming one.
fn key(id: &CellId) -> String {
    let readable = id.as_str().chars().map(|c| {
        if c.is_ascii_alphanumeric() || c == '_' {
            c
        } else {
            '-'
        }
    });
    let hash = hex::encode(&Sha256::digest(id.as_str())[..4]);
    format!(
        "weft-{}-{hash}",
        readable.take(MOST_KEY_CHARS).collect::<String>()
    )
}

/// Quotes all but the wildcards.
fn pattern(path: &str) -> String {
    path.split('*').map(quote).join("*")
}

fn agents(cell: &Cell) -> BTreeMap<String, String> {
    let spec = &cell.spec;
    let mut tags = BTreeMap::new();
    if let Some((vendor, arch)) = cell
        .vendor
        .zip(cell.arch.as_ref())
        .filter(|_| spec.gpus > 0)
    {
        tags.insert("gpu".to_owned(), catalog::chip(vendor, arch));
    }
    if let Some(vendor) = cell
        .vendor
        .filter(|_| spec.gpus > 0 && cell.archs.is_empty())
    {
        tags.insert("gpu-vendor".to_owned(), vendor.to_string());
    }
    let toolkit = cell
        .vendor
        .zip(cell.toolkit.as_ref())
        .filter(|_| spec.image.is_none() && !spec.own_toolkit);
    tags.extend(toolkit.map(|(vendor, version)| {
        (
            format!("{}-{version}", vendor.toolkit_name()),
            "true".to_owned(),
        )
    }));
    tags.extend((spec.os != "linux").then(|| ("os".to_owned(), spec.os.clone())));
    tags.extend(spec.cpu.map(|cpu| ("cpu".to_owned(), cpu.to_string())));
    let own = spec
        .runs_on
        .iter()
        .map(|tag| tag.split_once('=').unwrap_or((tag, "true")));
    tags.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));
    tags
}
