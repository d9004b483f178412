//! Shorter waits: tests that are dealt out by time, quarantines, and the order and the expected end of a run.

mod frameworks;
mod quarantine;
mod schedule;
mod split;

use serde_json::{Value, json};
use weft_protocol::CellStatus::{Failed, Passed};
use weft_protocol::{CellStatus, Run, RunCell, RunStatus};

use crate::harness::*;

const BOX: &str = "--containers none --sandbox none --gpu sm_80 --gpu sm_90";

/// Runs its share, or with no `split` the tests `a` to `c`, and notes them in `$OUT/shares`. A test takes the seconds in
/// `$OUT/TEST.time`. It fails while `TEST.ARCH` exists, here or in `$OUT`, and is left out while `$OUT/TEST.lost` does.
pub(crate) const SUITE: &str = r#"
tests=$(if [ "$WEFT_TESTS" ]; then cat "$WEFT_TESTS"; else echo a b c; fi)
echo $tests | tr ' ' + >> "$OUT/shares"
{ echo '<testsuite name="ops">'
  for test in $tests; do
    if [ -e "$OUT/$test.lost" ]; then continue; fi
    echo "<testcase classname='ops' name='$test' time='$(cat "$OUT/$test.time" 2>/dev/null || echo 10)'>"
    if [ -e "$test.$WEFT_ARCH" ] || [ -e "$OUT/$test.$WEFT_ARCH" ]; then echo '<failure/>'; failed=1; fi
    echo '</testcase>'
  done
  echo '</testsuite>'; } > junit.xml
exit ${failed:-0}
"#;

/// A pipeline whose job `test` runs [`SUITE`] on these architectures, with these further keys.
pub(crate) fn suite(archs: &[&str], keys: Value) -> Value {
    let mut job = json!({"toolkit": "self", "gpus": 1, "run": SUITE, "reports": ["junit.xml"]});
    job.as_object_mut()
        .unwrap()
        .extend(keys.as_object().unwrap().clone());
    json!({"targets": {"nvidia": {"archs": archs}}, "triggers": {"push": false}, "jobs": {"test": job}})
}

pub(crate) async fn start(pipeline: Value) -> Weft {
    let weft = story(&pipeline.to_string(), Access::Token).start().await;
    weft.worker("box", BOX).await;
    weft
}

/// The shares that have run since this was last asked, sorted.
pub(crate) fn take_shares(weft: &Weft) -> Vec<String> {
    let mut shares = weft.marks("shares");
    std::fs::write(weft.out.join("shares"), "").unwrap();
    shares.sort();
    shares
}

pub(crate) async fn retry(weft: &Weft, run: &Run, cells: &str) -> Run {
    let retry = weft_protocol::Retry {
        cells: Some(cells.to_owned()).filter(|cells| !cells.is_empty()),
    };
    weft.client.retry(run.head.id, &retry).await.unwrap();
    weft.finished(run.head.id).await
}

#[track_caller]
pub(crate) fn assert_cell<'a>(
    run: &'a Run,
    id: &str,
    status: CellStatus,
    words: &str,
) -> &'a RunCell {
    let found = cell(run, id);
    let why = &found.cell.why;
    assert!(
        found.status == status && why.contains(words),
        "{id} is {}: {why}",
        found.status
    );
    found
}
