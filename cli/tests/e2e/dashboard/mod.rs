//! The dashboard, in real Chromium and over plain HTTP.

mod access;
mod acting;
mod branches;
pub(crate) mod browser;
mod fleet;
mod forms;
mod in_chromium;
mod logs;
mod pages;
mod runs;

use crate::harness::*;

/// A test fails on an architecture while the file `TEST.ARCH` exists, in the commit or in `$OUT`.
const SUITE: &str = r#"
status=0
{ echo '<testsuite name="ops">'
  for test in conv gemm; do
    echo "<testcase classname='ops' name='$test' time='0.25'>"
    if [ -e "$test.$WEFT_ARCH" ] || [ -e "$OUT/$test.$WEFT_ARCH" ]; then
      echo '<failure message="off by 0.5 &lt;img src=x&gt;"/>'
      status=1
    fi
    echo '</testcase>'
  done
  echo '</testsuite>'; } > junit.xml
exit $status
"#;
const MATRIX: &str = r##"
targets:
  nvidia: {archs: [sm_75, {name: sm_90, build_only: true}], toolkits: [12.8]}
  amd: {archs: [gfx90a], toolkits: [6.4]}
triggers: {push: false}
jobs:
  build: {run: "true"}
  test: {needs: build, gpus: 1, run: bash test.sh, reports: [junit.xml]}
workarounds:
  - {cells: sm_75, issue: "#1146", expect_failure: [ops.conv], until: 2020-01-01}
"##;
const AMD_TEST: &str = "test/gfx90a/rocm-6.4";
const MARKUP: &str = r#"<script>document.title="run"</script> & "quotes""#;

async fn library() -> Weft {
    let weft = Weft::with(MATRIX).file("test.sh", SUITE).start().await;
    weft.worker(
        "box",
        "--gpu sm_75 --gpu gfx90a --toolkit cuda=12.8 --toolkit rocm=6.4",
    )
    .await;
    weft
}
