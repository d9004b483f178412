//! A value for `strategy.matrix` in GitHub Actions.

use serde_json::{Value, json};
use weft_pipelines::Cell;

use super::{command, timeout_minutes};
use crate::exit::Failure;

/// GitHub measures a job's outputs in UTF-16.
const MOST_OUTPUT_BYTES: usize = 1_000_000;

pub(super) fn matrix(cells: &[&Cell]) -> Result<String, Failure> {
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

fn entry(cell: &Cell) -> Value {
    json!({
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
        "env": cell.spec.env,
        "run": command(cell),
    })
}
