//! Which cells' artifacts are meant, and where each goes.

use std::collections::HashSet;
use std::path::PathBuf;

use itertools::Itertools;
use weft_pipelines::CellId;
use weft_pipelines::glob::wildcard;
use weft_protocol::{AttemptId, CellStatus, Client, Release, ReleaseCell, Run, RunCell};

use crate::cell_name;
use crate::exit::Failure;
use crate::output;

pub(super) struct Wanted {
    pub id: CellId,
    /// The attempt that holds its artifacts, or why there is none.
    pub attempt: Result<AttemptId, String>,
    /// Within the folder that was asked for.
    pub folder: PathBuf,
}

/// One cell gives whatever its attempt left, even if it failed. Of several, only those that passed do.
pub(super) fn in_run(run: &Run, name: &str) -> Result<Vec<Wanted>, Failure> {
    let not_one = match cell_name::in_run(run, name) {
        Ok(cell) => {
            let id = cell.cell.id.clone();
            let has_not_run = || Failure::usage(format!("{id} has not run: {}", cell.cell.why));
            let attempt = cell.result.ok_or_else(has_not_run)?;
            if cell.status != CellStatus::Passed {
                output::note(output::warning(&format!(
                    "{id} has not passed, so these are the files that its latest attempt left"
                )));
            }
            return Ok(vec![Wanted {
                attempt: Ok(attempt),
                folder: PathBuf::new(),
                id,
            }]);
        }
        Err(failure) => failure,
    };
    let attempt = |cell: &RunCell| match cell.result {
        Some(attempt) if cell.status == CellStatus::Passed => Ok(attempt),
        _ => Err(format!("it did not pass: {}", cell.cell.why)),
    };
    let matched = matching(run, name).ok_or(not_one)?;
    let with_artifacts = matched
        .into_iter()
        .filter(|it| !it.cell.spec.artifacts.is_empty());
    apart(
        name,
        with_artifacts
            .map(|it| (it.cell.id.clone(), attempt(it)))
            .collect(),
    )
}

/// The required cells of a branch or a tag, each as its board has it.
pub(super) async fn on_board(
    client: &Client,
    board: &Release,
    name: &str,
) -> Result<Vec<Wanted>, Failure> {
    let cells = board.cells.iter().filter(|cell| cell.has_artifacts);
    let mut selected = HashSet::new();
    for run in cells.clone().filter_map(|cell| cell.run).unique() {
        let run = client.run(run).await?;
        let matched = matching(&run, name).unwrap_or_default();
        selected.extend(matched.into_iter().map(|it| it.cell.id.clone()));
    }
    // A selector cannot judge a cell that is in no run, so that is taken to be meant, and is reported as missing.
    let is_selector = !board.cells.iter().any(|cell| is_named(&cell.id, name));
    let is_meant = |cell: &&ReleaseCell| match is_selector {
        true => selected.contains(&cell.id) || (cell.run.is_none() && !selected.is_empty()),
        false => is_named(&cell.id, name),
    };
    let attempt = |cell: &ReleaseCell| {
        cell.attempt
            .ok_or_else(|| format!("it did not pass: {}", cell.why))
    };
    apart(
        name,
        cells
            .filter(is_meant)
            .map(|it| (it.id.clone(), attempt(it)))
            .collect(),
    )
}

/// Whether `name` is a glob of the id, or its first parts.
fn is_named(id: &CellId, name: &str) -> bool {
    let name = name.trim().trim_end_matches('/');
    wildcard(name, id.as_str()) || wildcard(&format!("{name}/*"), id.as_str())
}

/// The cells that `name` stands for as a glob, and else as a selector.
fn matching<'a>(run: &'a Run, name: &str) -> Option<Vec<&'a RunCell>> {
    let mut cells = run
        .cells
        .iter()
        .filter(|it| is_named(&it.cell.id, name))
        .collect_vec();
    if cells.is_empty() {
        let selector = run.selector(name).ok()?;
        cells.extend(run.cells.iter().filter(|it| it.matches(&selector)));
    }
    (!cells.is_empty()).then_some(cells)
}

/// Gives each cell a folder of its own. None lies in another, where a link among the artifacts could lead elsewhere.
fn apart(
    name: &str,
    cells: Vec<(CellId, Result<AttemptId, String>)>,
) -> Result<Vec<Wanted>, Failure> {
    if cells.is_empty() {
        return Err(Failure::usage(format!(
            "no cell that `{name}` stands for has artifacts; `weft show RUN --list` lists the cells"
        )));
    }
    let mut taken = HashSet::new();
    let wanted = |(id, attempt): (CellId, _)| {
        let mut folder = id.as_str().replace('/', "_");
        while !taken.insert(folder.to_lowercase()) || folder.trim_matches('.').is_empty() {
            folder.push('_');
        }
        Wanted {
            id,
            attempt,
            folder: folder.into(),
        }
    };
    Ok(cells.into_iter().map(wanted).collect())
}
