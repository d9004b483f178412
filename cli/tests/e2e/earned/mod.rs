//! Every pass is earned, and every failure is named rightly.

mod caches;
mod excuses;
mod families;
mod likeness;
mod stored_caches;
mod workspaces;

use serde_json::{Value, json};
use weft_protocol::{CellStatus, Run, RunCell};

use crate::harness::*;

const PLAIN: &str = "--containers none --sandbox none";

/// A pipeline of these jobs, each of which is one cell, and of any further top-level keys.
fn pipeline(mut jobs: Value, mut rest: Value) -> String {
    for job in jobs.as_object_mut().unwrap().values_mut() {
        job["per"] = json!("run");
    }
    rest["jobs"] = jobs;
    rest["triggers"] = json!({"push": false});
    rest.to_string()
}

/// A server with these jobs and files, and one worker.
async fn start(jobs: Value, files: Files<'_>) -> Weft {
    let builder = Weft::with(&pipeline(jobs, json!({})));
    let weft = files
        .iter()
        .fold(builder, |builder, (path, text)| builder.file(path, text))
        .start()
        .await;
    weft.worker("box", PLAIN).await;
    weft
}

/// A command that writes a report of one test, which fails unless it is called `ok`.
fn report(file: &str, test: &str) -> String {
    let failure = if test == "ok" {
        ""
    } else {
        "<failure message='wrong'/>"
    };
    format!("echo \"<testsuite><testcase name='{test}'>{failure}</testcase></testsuite>\" > {file}")
}

#[track_caller]
fn assert_cell<'a>(run: &'a Run, id: &str, status: CellStatus, words: &str) -> &'a RunCell {
    let found = cell(run, id);
    let why = &found.cell.why;
    assert!(
        found.status == status && why.contains(words),
        "{id} is {}: {why}",
        found.status
    );
    found
}
