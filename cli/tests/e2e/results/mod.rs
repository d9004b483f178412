//! Results per test and architecture, and what a failure means.

mod branches;
mod findings;
mod reports;

use std::collections::BTreeMap;

use weft_protocol::{Finding, RepoName, Run, RunEvent};

use crate::harness::*;

const PIPELINE: &str = "
targets: {amd: {archs: [gfx90a, gfx942], toolkits: [6.4]}}
jobs: {test: {gpus: 1, run: bash test.sh, reports: [junit.xml]}}
";
const NO_PUSH: &str = "triggers: {push: false}\n";
const ONE_CELL: &str = "triggers: {push: false}\njobs: {test: {per: run, run: make test}}";
const MI250: &str = "test/gfx90a/rocm-6.4";
const MI300: &str = "test/gfx942/rocm-6.4";

/// A test fails where the file `TEST.ARCH` is in the tree, and once for each time that it is put in `$OUT`.
const SUITE: &str = r#"
status=0
{ echo '<testsuite name="ops">'
  for test in conv gemm; do
    echo "<testcase classname='ops' name='$test' time='0.25'>"
    if [ -e "$test.$WEFT_ARCH" ] || rm "$OUT/$test.$WEFT_ARCH" 2>/dev/null; then
      echo '<failure message="=wrong, by &quot;1&quot;"/>'; status=1
    fi
    echo '</testcase>'
  done
  echo '</testsuite>'; } > junit.xml
exit $status
"#;

/// `more` is added to the pipeline, and `failing` names the files that make tests fail on `main`.
async fn library(more: &str, failing: &[&str]) -> Weft {
    let builder = Weft::with(&format!("{PIPELINE}{more}")).file("test.sh", SUITE);
    let weft = failing
        .iter()
        .fold(builder, |builder, file| builder.file(file, ""))
        .start()
        .await;
    weft.worker(
        "box",
        "--gpu gfx90a --gpu gfx942 --toolkit rocm=6.4 --containers none --sandbox none",
    )
    .await;
    weft
}

async fn pull_request(weft: &Weft, number: i64, files: Files<'_>) -> Run {
    weft.verdict(&weft.push(number, files).await).await;
    weft.finished(weft.latest(number).await.head.id).await
}

/// Oldest first, each once it has ended.
async fn runs_of(weft: &Weft, event: RunEvent) -> Vec<Run> {
    let mut runs = Vec::new();
    for run in weft
        .runs()
        .await
        .iter()
        .rev()
        .filter(|run| run.event == event)
    {
        runs.push(weft.finished(run.id).await);
    }
    runs
}

fn findings(run: &Run) -> BTreeMap<&str, Finding> {
    run.cells
        .iter()
        .filter_map(|cell| Some((cell.cell.id.as_str(), cell.finding?)))
        .collect()
}

fn repo() -> RepoName {
    REPO.parse().unwrap()
}
