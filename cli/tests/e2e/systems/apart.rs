//! A result on one system never stands for another.

use weft_demo::github::State;
use weft_protocol::CellStatus;

use crate::harness::*;

const PIPELINE: &str = "targets: {nvidia: {archs: [sm_75, sm_90]}, apple: {archs: [m2]}}
triggers: {push: false}
unsupported: [{cells: sm_75 windows, reason: Turing was dropped there}]
jobs:
  test: {run: 'true', gpus: 1, toolkit: self, overrides: [{cells: apple, optional: true}]}
  dll: {run: 'true', gpus: 1, toolkit: self, only: nvidia, os: windows}";

async fn page(weft: &Weft, path: &str) -> String {
    let request = weft
        .http()
        .get(format!("{}{path}", weft.url))
        .bearer_auth(ADMIN_TOKEN);
    request
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap()
        .text()
        .await
        .unwrap()
}

#[tokio::test]
async fn a_pass_on_linux_leaves_windows_untested_wherever_it_is_shown() {
    let weft = Weft::start(PIPELINE).await;
    weft.worker(
        "box",
        "--gpu sm_75 --gpu sm_90 --containers none --sandbox none",
    )
    .await;
    let id = weft.start_run("main").await;
    weft.until_cell(id, "test/sm_75", CellStatus::Passed).await;
    let run = weft.until_cell(id, "test/sm_90", CellStatus::Passed).await;
    assert_says(&cell(&run, "dll/sm_90").cell.why, &["the OS windows"]);
    assert_says(
        &cell(&run, "test/m2").cell.why,
        &["1 m2 GPU", "the OS macos"],
    );

    let table = weft.cli("support main").await.expect_code(0).stdout;
    assert_says(
        &table,
        &[
            "| NVIDIA sm_90 (hopper) on Linux | tested, on declared GPUs |",
            "| NVIDIA sm_90 (hopper) on Windows | not tested |",
            "| NVIDIA sm_75 (turing) on Windows | unsupported |",
            "| Apple m2 (apple8) on macOS | not tested |",
        ],
    );
    assert_says(
        &weft.cli(&format!("show {id}")).await.stdout,
        &["sm_75  sm_90  m2 on macOS  sm_75 on Windows  sm_90 on Windows"],
    );
    assert_says(
        &page(&weft, &format!("/runs/{id}")).await,
        &["NVIDIA on Windows", "Apple on macOS"],
    );
    let health = weft
        .client
        .branch_health(&REPO.parse().unwrap())
        .await
        .unwrap();
    let archs = health[0]
        .latest
        .archs
        .iter()
        .filter(|it| it.arch.as_deref() == Some("sm_90"));
    let states = Vec::from_iter(archs.map(|it| format!("{} {}", it.os.title(), it.health)));
    assert_eq!(states, ["Linux tested", "Windows running"]);
}

#[tokio::test]
async fn each_system_has_its_own_check_and_a_forks_cell_says_why_it_waits() {
    let weft = Weft::with(PIPELINE).access(Access::App).start().await;
    weft.fork_worker("box", "--gpu sm_75 --gpu sm_90").await;
    let head = open_from_fork(&weft, &[("a.cu", "")]).await.head();
    let id = run_on(&weft, &head).await.head.id;
    weft.client.approve(id).await.unwrap();
    let run = weft.until_cell(id, "test/sm_90", CellStatus::Passed).await;
    assert_says(
        &cell(&run, "dll/sm_90").cell.why,
        &["Windows workers have no sandbox, so they take no fork's job"],
    );
    assert_says(
        &cell(&run, "test/m2").cell.why,
        &["macOS workers have no sandbox"],
    );

    caught_up(&weft).await;
    let state = |name| weft.repo.check(&head, name).unwrap().state;
    assert_eq!(
        [state("weft / sm_90"), state("weft / sm_90 on Windows")],
        [State::Passed, State::Pending]
    );
}
