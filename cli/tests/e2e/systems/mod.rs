//! Workers and the command line on Windows and macOS, and how results on several systems are kept apart.

mod apart;
mod portable;
mod windows;
mod windows_files;
mod wine;

use std::fs;

use weft_protocol::{AddRepo, CellStatus, Run, RunId, StartRun};

use crate::harness::*;

const LOCAL: &str = "lab/solver";

/// A server that knows this repository by its path, so that a story can commit whatever git can.
async fn serving(repo: &GitRepo) -> Weft {
    let weft = Weft::with("").start_empty().await;
    let local = AddRepo {
        git_url: Some(repo.path().display().to_string()),
        ..AddRepo::new(LOCAL.parse().unwrap())
    };
    weft.client.add_repo(&local).await.unwrap();
    weft
}

async fn start(weft: &Weft) -> RunId {
    let start = StartRun::new(LOCAL.parse().unwrap(), "main");
    weft.client.start_run(&start).await.unwrap().id
}

async fn run(weft: &Weft) -> Run {
    weft.finished(start(weft).await).await
}

/// Checks how a cell ended, and gives its reason and its log.
async fn ended(weft: &Weft, run: &Run, id: &str, status: CellStatus) -> String {
    let found = cell(run, id);
    let log = match found.result {
        Some(_) => weft.log(run, id).await,
        None => String::new(),
    };
    let told = format!("{}\n{log}", found.cell.why);
    assert_eq!(found.status, status, "{id}: {told}");
    told
}

/// How many living processes have this text in their command line.
fn processes_with(text: &str) -> usize {
    let lines = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
    lines
        .filter(|line| String::from_utf8_lossy(line).contains(text))
        .count()
}
