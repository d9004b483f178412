//! From a signed webhook to results per architecture, and a verdict on GitHub.

use weft_protocol::CellStatus::{Failed, Passed};
use weft_protocol::Run;

use crate::harness::*;

const MATRIX: &str = r#"
targets:
  nvidia: {archs: [sm_75, sm_90], toolkits: [12.8]}
  amd: {archs: [gfx90a], toolkits: [6.4], when: {code: hip}}
ignore: ["**/*.md"]
triggers: {push: false}
jobs:
  build:
    run: |
      if [ "$WEFT_VENDOR" = amd ] && grep -q nvidia_only src/conv.cu; then echo "no such intrinsic"; exit 1; fi
  test: {needs: build, gpus: 1, run: test -f src/conv.cu}
"#;
const AMD_BUILD: &str = "build/gfx90a/rocm-6.4";

async fn library() -> Weft {
    Weft::with(MATRIX).file("src/conv.cu", "__global__ void conv() {}\n").start().await
}

#[tokio::test]
async fn a_cuda_change_that_breaks_amd_is_stopped_and_then_fixed() {
    let weft = library().await;
    weft.worker("t4", "--gpu sm_75 --toolkit cuda=12.8").await;
    weft.worker("h100", "--gpu sm_90 --toolkit cuda=12.8").await;
    weft.worker("rocm-builder", "--toolkit rocm=6.4").await;

    let broken = weft.push(1, &[("src/conv.cu", "__global__ void conv() { nvidia_only(); }\n")]).await;
    assert!(!weft.verdict(&broken).await);
    let id = weft.latest(1).await.head.id;
    let run: Run = weft.cli(&format!("show {id} --wait --json")).await.expect_code(1).json();
    let expected = [
        (AMD_BUILD, Failed),
        ("build/sm_75/cuda-12.8", Passed),
        ("build/sm_90/cuda-12.8", Passed),
        ("test/sm_75/cuda-12.8", Passed),
        ("test/sm_90/cuda-12.8", Passed),
    ];
    assert_eq!(statuses(&run), expected.into());
    assert_eq!(cell(&run, AMD_BUILD).cell.guard.as_deref(), Some("amd"));
    for (id, runner) in [("test/sm_75/cuda-12.8", "t4"), ("test/sm_90/cuda-12.8", "h100"), (AMD_BUILD, "rocm-builder")] {
        assert_eq!(cell(&run, id).attempts[0].runner, runner);
    }
    assert_eq!(weft.cli(&format!("logs {id} {AMD_BUILD}")).await.expect_code(0).stdout, "no such intrinsic\n");

    let fixed = weft.push(1, &[("src/conv.cu", "__global__ void conv() { portable(); }\n")]).await;
    assert!(weft.verdict(&fixed).await);
    assert!(!weft.verdict(&broken).await);
}
