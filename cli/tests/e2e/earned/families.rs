//! A target for a family of GPUs runs on any member, and says on which.

use super::*;

#[tokio::test]
async fn a_family_target_runs_on_a_member_and_says_which() {
    let pipeline = "
targets:
  nvidia: {archs: [sm_100f, sm_100a], toolkits: [12.9]}
  amd: {archs: [gfx11-generic], toolkits: [6.4]}
triggers: {push: false}
jobs: {test: {gpus: 1, run: 'true'}}";
    let weft = Weft::start(pipeline).await;
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    weft.worker(
        "box",
        &format!("{PLAIN} --gpu sm_103 --gpu gfx1151 --toolkit cuda=12.9 --toolkit rocm=6.4"),
    )
    .await;
    let id = weft.start_run("rel-1.0").await;
    weft.until_cell(id, "test/sm_100f/cuda-12.9", CellStatus::Passed)
        .await;
    let run = weft
        .until_cell(id, "test/gfx11-generic/rocm-6.4", CellStatus::Passed)
        .await;

    let generic = assert_cell(
        &run,
        "test/gfx11-generic/rocm-6.4",
        CellStatus::Passed,
        "ran on gfx1151",
    );
    assert_eq!(generic.ran_on, ["gfx1151"]);
    assert_cell(
        &run,
        "test/sm_100a/cuda-12.9",
        CellStatus::Queued,
        "sm_100 GPU",
    );
    weft.cli(&format!("show {id}"))
        .await
        .expect_text("ran on sm_103");
    weft.cli("support rel-1.0")
        .await
        .expect_text("(ran on gfx1151)");
}
