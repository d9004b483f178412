//! What a project's releases need: deploys, tags, inputs, outputs, and runs that stop early.

mod deploys;
mod fail_fast;
mod needs;
mod resources;
mod starting;

use serde_json::{Value, json};
use weft_demo::github::State;
use weft_protocol::worker::Verdict;
use weft_protocol::{CellStatus, Run, RunEvent, RunId, RunStatus, Sha};

use crate::harness::*;

/// Every job is `per: run` unless it says otherwise.
fn pipeline(mut whole: Value) -> String {
    for job in whole["jobs"].as_object_mut().unwrap().values_mut() {
        job.as_object_mut()
            .unwrap()
            .entry("per")
            .or_insert(json!("run"));
    }
    whole.to_string()
}

/// A script that goes on until the test releases `name`.
fn held_until(name: &str) -> String {
    format!("until test -e $OUT/{name}; do sleep 0.05; done")
}

/// Waits for the run of `event` on `commit` to exist.
async fn run_of(weft: &Weft, event: RunEvent, commit: &Sha) -> RunId {
    until("its run", async || {
        let runs = weft.runs().await;
        let run = runs
            .iter()
            .find(|run| run.event == event && run.commit == *commit);
        run.map(|run| run.id)
    })
    .await
}

async fn push_to_main(weft: &Weft, files: Files<'_>) -> RunId {
    run_of(weft, RunEvent::Push, &weft.commit("main", files).await).await
}

async fn why(weft: &Weft, run: RunId, id: &str) -> String {
    let run = weft.client.run(run).await.unwrap();
    let cell = run.cells.iter().find(|cell| cell.cell.id.as_str() == id);
    cell.map(|cell| cell.cell.why.clone()).unwrap_or_default()
}

fn planned(run: &Run) -> Vec<&str> {
    statuses(run).into_keys().collect()
}
