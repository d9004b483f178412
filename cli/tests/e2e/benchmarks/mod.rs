//! Benchmarks: their files, their comparisons, and their history.

mod branches;
mod comparing;
mod files;
mod unclear;

use serde_json::{Value, json};
use weft_protocol::{Benchmarks, Run, RunId, RunStatus, RunSummary};

use crate::harness::*;

pub(crate) const CELL: &str = "bench/sm_90";
const HOST: &str = "--gpu sm_90 --containers none --sandbox none";

/// `gemm` takes as long as the build says, times the runner's `SPEED`. `copy` does not depend on the commit.
pub(crate) const MEASURE: &str = r#"
    test ! -e b.json
    echo "[{\"name\": \"gemm\", \"value\": $(($(cat built) * ${SPEED:-10})), \"unit\": \"us\"},
           {\"name\": \"copy\", \"value\": ${SPEED:-10}, \"unit\": \"us\"}]" > b.json
"#;
/// Notes each turn, and from the third run of the job on, waits until `$OUT/go` is there.
const HELD: &str = r#"
    echo "$(cat built) on $CUDA_VISIBLE_DEVICES" >> $OUT/turns
    until [ $(wc -l < $OUT/turns) -le 2 -o -e $OUT/go ]; do sleep 0.1; done
"#;

/// A build that passes the file `cost` on, and a job that measures it. `keys` replace that job's own.
pub(crate) fn pipeline(keys: Value) -> String {
    let mut bench = json!({"needs": "build", "gpus": 1, "toolkit": "self", "run": MEASURE, "benchmarks": ["b.json"]});
    let own = bench.as_object_mut().unwrap();
    own.extend(keys.as_object().unwrap().clone());
    own.retain(|_, value| !value.is_null());
    json!({
        "targets": {"nvidia": {"archs": ["sm_90"]}},
        "triggers": {"push": false},
        "guards": {"amd": false},
        "jobs": {"build": {"per": "run", "run": "cp cost built", "artifacts": ["built"]}, "bench": bench},
    })
    .to_string()
}

async fn start_without_runner(keys: Value) -> Weft {
    let story = story(&pipeline(keys), Access::App);
    story.file("cost", "100").start().await
}

/// A repository whose `main` has been measured once.
async fn start(keys: Value) -> Weft {
    let weft = start_without_runner(keys).await;
    weft.worker("box", HOST).await;
    assert_eq!(weft.run("main").await.head.status, RunStatus::Passed);
    weft
}

/// Opens pull request `number` or pushes to it, and gives that run once it has passed.
pub(crate) async fn change(weft: &Weft, number: i64, files: Files<'_>) -> RunId {
    let head = weft.push(number, files).await;
    let started = async || {
        let runs = weft.runs_of(number).await;
        runs.into_iter().find(|run| run.commit == head)
    };
    let run = weft.finished(until("a run", started).await.id).await.head;
    assert_eq!(run.status, RunStatus::Passed, "{}", run.summary);
    run.id
}

fn benchmarks_of(run: &Run) -> Benchmarks {
    cell(run, CELL).benchmarks.clone().unwrap()
}

async fn once(weft: &Weft, run: RunId, holds: impl Fn(&Benchmarks) -> bool) -> Benchmarks {
    let read = async || Some(benchmarks_of(&weft.client.run(run).await.unwrap())).filter(&holds);
    until(&format!("the benchmarks of run {run}"), read).await
}

pub(crate) async fn settled(weft: &Weft, run: RunId) -> Benchmarks {
    once(weft, run, |benchmarks| benchmarks.settled).await
}

/// Each listed benchmark, as in "gemm slower +20.0%".
pub(crate) fn listed(benchmarks: &Benchmarks) -> Vec<String> {
    let changes = benchmarks.changes().map(|(verdict, change)| {
        let [_, _, by, _] = change.figures_in_words();
        format!("{} {verdict} {by}", change.benchmark.name)
    });
    changes.collect()
}

async fn children(weft: &Weft, run: RunId) -> Vec<RunSummary> {
    let mut runs = weft.runs().await;
    runs.retain(|child| child.parent == Some(run));
    runs
}
