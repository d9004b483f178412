//! Finds the cell that somebody names on the command line.

use weft_pipelines::text::{nearest, some_of};
use weft_pipelines::{CellId, Skipped};
use weft_protocol::{Run, RunCell};

use crate::exit::Failure;

pub(crate) enum Named<'a, T> {
    /// One cell, or each of its shards. Never empty.
    Planned(Vec<&'a T>),
    Skipped(&'a Skipped),
}

/// `name` is an id, with or without its shard, or enough of its first parts. Planned cells go before skipped ones.
pub(crate) fn find<'a, T>(
    name: &str,
    planned: &'a [T],
    id_of: fn(&T) -> &CellId,
    skipped: &'a [Skipped],
) -> Result<Named<'a, T>, Failure> {
    let name = name.trim().trim_end_matches('/');
    let start = format!("{name}/");
    let is_whole = |id: &CellId| id.as_str() == name || id.without_shard().as_str() == name;
    let is_start = |id: &CellId| id.as_str().starts_with(&start);
    for fits in [&is_whole as &dyn Fn(&CellId) -> bool, &is_start] {
        let cells: Vec<&T> = planned.iter().filter(|cell| fits(id_of(cell))).collect();
        if !cells.is_empty() {
            only_one(name, cells.iter().map(|cell| id_of(cell).without_shard()))?;
            return Ok(Named::Planned(cells));
        }
        let mut cells = skipped.iter().filter(|cell| fits(&cell.id)).peekable();
        if let Some(first) = cells.peek().copied() {
            only_one(name, cells.map(|cell| cell.id.without_shard()))?;
            return Ok(Named::Skipped(first));
        }
    }
    let ids = || {
        planned
            .iter()
            .map(id_of)
            .chain(skipped.iter().map(|cell| &cell.id))
            .map(CellId::as_str)
    };
    let starts = ids().flat_map(|id| id.match_indices('/').map(|(end, _)| &id[..end]));
    Err(Failure::usage(match nearest(name, ids().chain(starts)) {
        Some(meant) => format!("there is no cell `{name}`; did you mean `{meant}`?"),
        None if ids().next().is_none() => format!("there is no cell `{name}`, nor any other"),
        None => format!("there is no cell `{name}`; there are {}", some_of(ids())),
    }))
}

/// The one cell of `run`, or the one shard, that `name` stands for.
pub(crate) fn in_run<'a>(run: &'a Run, name: &str) -> Result<&'a RunCell, Failure> {
    match find(name, &run.cells, |cell| &cell.cell.id, &run.notes.skipped)? {
        Named::Planned(shards) => {
            only_one(name, shards.iter().map(|it| it.cell.id.clone())).map(|()| shards[0])
        }
        Named::Skipped(cell) => Err(Failure::usage(format!(
            "run {} skipped {}: {}",
            run.head.id, cell.id, cell.why
        ))),
    }
}

fn only_one(name: &str, ids: impl Iterator<Item = CellId>) -> Result<(), Failure> {
    let ids: indexmap::IndexSet<CellId> = ids.collect();
    match ids.len() {
        0 | 1 => Ok(()),
        _ => Err(Failure::usage(format_args!(
            "`{name}` could be {}; choose one",
            some_of(ids)
        ))),
    }
}

#[cfg(test)]
mod tests {
    use weft_pipelines::change::Change;
    use weft_pipelines::{Context, Event, Pipeline};

    use super::*;

    const PIPELINE: &str = "
        targets: {nvidia: {archs: [sm_90, sm_100], toolkits: [11.8, 12.8]}}
        jobs: {build: {run: make}, test: {run: make, only: sm_100, shards: 2}, old: {run: make, only: sm_100 cuda=11}}";

    fn found(name: &str) -> String {
        let pipeline = Pipeline::parse(
            ".weft.yml",
            PIPELINE.trim().replace("\n        ", "\n").as_bytes(),
        )
        .unwrap();
        let context = Context::new(Event::Manual, "main", chrono::NaiveDate::default());
        let plan = weft_pipelines::plan(&pipeline, None, &Change::default(), &context);
        match find(name, &plan.cells, |cell| &cell.id, &plan.skipped) {
            Ok(Named::Planned(cells)) => some_of(cells.iter().map(|cell| &cell.id)),
            Ok(Named::Skipped(cell)) => format!("skipped {}", cell.id),
            Err(Failure::Usage(error) | Failure::Unknown(error)) => error.to_string(),
        }
    }

    #[test]
    fn a_cell_is_named_by_its_id_or_by_the_start_of_it() {
        for (name, want) in [
            (" build/sm_90/cuda-11.8/ ", "build/sm_90/cuda-11.8"),
            ("build/sm_100", "build/sm_100/cuda-12.8"),
            ("build/sm_100/cuda-11.8", "skipped build/sm_100/cuda-11.8"),
            ("old", "skipped old/sm_100/cuda-11.8"),
            (
                "test",
                "test/sm_100/cuda-12.8/shard=1, test/sm_100/cuda-12.8/shard=2",
            ),
            (
                "test/sm_100/cuda-12.8/shard=2",
                "test/sm_100/cuda-12.8/shard=2",
            ),
            (
                "build/sm_90",
                "`build/sm_90` could be build/sm_90/cuda-11.8, build/sm_90/cuda-12.8; choose one",
            ),
            (
                "build/sm90",
                "there is no cell `build/sm90`; did you mean `build/sm_90`?",
            ),
        ] {
            assert_eq!(found(name), want);
        }
        assert!(found("b").contains("there are build/sm_90/cuda-11.8"));
    }
}
