//! A value for `strategy.matrix` in GitHub Actions.

use std::collections::HashSet;

use serde_json::{Value, json};
use weft_pipelines::{Cell, CellId, Plan, Resources};

use super::{command, plain_env, timeout_minutes};
use crate::exit::Failure;

/// GitHub measures a job's outputs in UTF-16.
const MOST_OUTPUT_BYTES: usize = 1_000_000;

pub(super) fn matrix(plan: &Plan, cells: &[&Cell]) -> Result<String, Failure> {
    let later = needing_any(plan, cells);
    if let Some(cell) = cells
        .iter()
        .find(|cell| cell.spec.deploy && later.contains(&cell.id))
    {
        return Err(Failure::usage(format_args!(
            "{} is a deploy job, and a matrix would start it beside its needs; emit it as a later stage with `--cells job={}`",
            cell.id, cell.job
        )));
    }
    let text =
        json!({"include": cells.iter().map(|cell| entry(cell)).collect::<Vec<_>>()}).to_string();
    if text.encode_utf16().count() * 2 > MOST_OUTPUT_BYTES {
        return Err(Failure::usage(
            "the matrix is larger than the 1 MB that a GitHub Actions job can output; move long scripts into files, \
             or emit it in parts with `--cells SELECTOR`",
        ));
    }
    Ok(text)
}

/// The cells of the plan that need one of `cells`, directly or through others.
fn needing_any<'a>(plan: &'a Plan, cells: &[&Cell]) -> HashSet<&'a CellId> {
    let chosen: HashSet<&CellId> = cells.iter().map(|cell| &cell.id).collect();
    let mut later: HashSet<&CellId> = HashSet::new();
    // A plan lists each cell after its needs.
    for cell in &plan.cells {
        if cell
            .needs
            .iter()
            .any(|need| chosen.contains(need) || later.contains(need))
        {
            later.insert(&cell.id);
        }
    }
    later
}

fn entry(cell: &Cell) -> Value {
    let spec = &cell.spec;
    let mut entry = json!({
        "id": cell.id,
        "job": cell.job,
        "vendor": cell.vendor,
        "arch": cell.arch,
        "toolkit": cell.toolkit,
        "axes": cell.matrix,
        "gpus": cell.spec.gpus,
        "required": cell.required,
        "guard": cell.guard,
        "runs_on": cell.spec.runs_on,
        "os": cell.spec.os,
        "cpu": cell.spec.cpu,
        "image": cell.spec.image.as_ref().map(|image| &image.name),
        "timeout_minutes": timeout_minutes(cell),
        "env": plain_env(cell),
        "run": command(cell),
    });
    let history = spec.checkout.as_ref().is_some_and(|it| it.history);
    for (key, is_set) in [
        ("deploy", spec.deploy),
        ("always", spec.always),
        ("history", history),
    ] {
        if is_set {
            entry[key] = json!(true);
        }
    }
    if let Some(backend) = &cell.backend {
        entry["backend"] = json!(backend);
    }
    if !spec.needs_apart.is_empty() {
        entry["needs_apart"] = json!(spec.needs_apart);
    }
    if spec.resources != Resources::default() {
        entry["resources"] = json!(spec.resources);
    }
    entry
}
