//! A tag's board, its artifacts and its notes.

use std::path::Path;
use std::time::Duration;

use weft_protocol::{ReleaseNotes, RunEvent, RunStatus};

use super::*;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// The file `$OUT/fails` fails the tests, whatever the commit.
const PIPELINE: &str = r#"
targets: {nvidia: {archs: [sm_75, sm_90], toolkits: [12.8]}}
triggers: {push: false, pull_request: false}
releases: {blocker_label: blocker}
unsupported: [{cells: job=rtx turing, branches: ["rel-*"], reason: Dropped in this release}]
jobs:
  wheel: {per: run, artifacts: [k.whl], run: "head -c $(cat size) /dev/urandom > k.whl"}
  test: {gpus: 1, run: 'test ! -e "$OUT/fails"'}
  rtx: {gpus: 1, run: "true"}
"#;

async fn start(pipeline: &str) -> Weft {
    let weft = Weft::with(pipeline).file("size", "100000");
    let weft = weft.config(|config| config.keep_logs = DAY).start().await;
    weft.worker("box", &format!("{BOX} --gpu sm_80")).await;
    weft.with_release().await
}

async fn tag(weft: &Weft, name: &str) {
    weft.repo.tag(name, RELEASE).await.unwrap();
    weft.settle().await;
}

#[tokio::test]
async fn a_tags_board_stays_as_it_was_whatever_then_happens_to_its_branch() {
    let weft = start(PIPELINE).await;
    weft.run(RELEASE).await;
    tag(&weft, "v1.0.0").await;

    // All this comes before anybody has looked at the tag.
    weft.release("fails");
    weft.run(RELEASE).await;
    weft.board(RELEASE, 1).await;
    let blocker = weft
        .repo
        .open_pull("Stop it", &[("b.c", "x")])
        .await
        .unwrap();
    blocker.label("blocker").await.unwrap();
    weft.repo.delete_branch(RELEASE).await.unwrap();

    let board = weft.board("v1.0.0", 0).await;
    assert_eq!(board.tag.unwrap().branch.as_deref(), Some(RELEASE));
    let table = weft.cli("support v1.0.0").await.stdout;
    assert_holds(
        &table,
        &[
            "rtx: Dropped in this release",
            "(hopper) | tested,",
            "As tested on v1.0.0",
        ],
    );

    let rerun = weft.run("v1.0.0").await.head.id;
    weft.settle().await;
    assert_holds(
        &weft.board("v1.0.0", 0).await.warnings[0],
        &[&format!("run {rerun} of v1.0.0 has failed since")],
    );
    assert_eq!(weft.cli("support v1.0.0").await.stdout, table);

    weft.repo.tag("v1.0.0", &blocker.head()).await.unwrap();
    assert!(
        weft.board("v1.0.0", 1)
            .await
            .tag
            .unwrap()
            .recorded_at
            .is_none()
    );
}

#[tokio::test]
async fn a_tag_waits_for_its_own_run_and_only_that_can_mend_its_record() {
    let weft = start(&PIPELINE.replace("push: false", "push: false, tag: true")).await;
    weft.run(RELEASE).await;
    weft.release("fails");
    tag(&weft, "v1.0.0").await;
    let own = weft
        .runs()
        .await
        .into_iter()
        .find(|run| run.event == RunEvent::Tag)
        .unwrap()
        .id;
    weft.finished(own).await;
    weft.settle().await;
    std::fs::remove_file(weft.out.join("fails")).unwrap();
    weft.run(RELEASE).await;
    assert_holds(
        &weft.board("v1.0.0", 1).await.reasons[0],
        &["2 required cells failed on the tag"],
    );

    weft.client.retry(own, &Default::default()).await.unwrap();
    assert_eq!(weft.finished(own).await.head.status, RunStatus::Passed);
    let board = weft.board("v1.0.0", 0).await;
    assert!(
        board
            .cells
            .iter()
            .all(|cell| !cell.id.as_str().starts_with("rtx/sm_75"))
    );
}

#[tokio::test]
async fn a_tags_artifacts_are_kept_for_as_long_as_it_stands() {
    let weft = start(&PIPELINE.replace("push: false", "push: true")).await;
    weft.commit(RELEASE, &[("size", "1000")]).await;
    weft.run(RELEASE).await;
    // The push of this commit reuses what was built for the one before, on the same tree.
    let tagged = weft.commit(RELEASE, &[]).await;
    let find = async || {
        weft.runs()
            .await
            .into_iter()
            .find(|run| run.commit == tagged)
    };
    let run = weft.finished(until("its run", find).await.id).await;
    assert!(cell(&run, "wheel").reused_from.is_some());
    tag(&weft, "v1.0.0").await;
    let untagged = weft.run("main").await.head.id;

    let fetch = async |source: &str| weft.cli(&format!("artifacts {source} wheel")).await;
    weft.clock.advance(DAY * 2);
    weft.settle().await;
    fetch(&untagged.to_string()).await.expect_code(2);
    fetch("v1.0.0").await.expect_code(0);
    assert_eq!(
        weft.home
            .join("artifacts/wheel/k.whl")
            .metadata()
            .unwrap()
            .len(),
        1000
    );

    weft.repo.tag("v1.0.0", "main").await.unwrap();
    weft.settle().await;
    weft.clock.advance(DAY);
    weft.settle().await;
    fetch(&run.head.id.to_string()).await.expect_code(2);
}

#[tokio::test]
async fn the_notes_have_the_picks_the_support_the_rules_and_the_sizes() {
    let first = PIPELINE.replace("job=rtx turing", "job=rtx sm_90");
    let weft = start(&first).await;
    weft.merge("a.c", "x").await;
    weft.land("1").await;
    weft.run(RELEASE).await;
    tag(&weft, "v1.0.0").await;

    let pull = weft
        .repo
        .open_pull("Grow | by <half> for @all", &[("size", "150000")])
        .await
        .unwrap();
    pull.merge().await.unwrap();
    weft.land("3").await;
    let second = PIPELINE
        .replace("sm_90]", "sm_80, sm_90]")
        .replace("$OUT", "/none");
    weft.repo
        .push(RELEASE, "Swap the GPUs (#50)", &[(".weft.yml", &second)])
        .await
        .unwrap();
    let early = weft
        .cli("release rel-1.0 --since v1.0.0")
        .await
        .expect_code(0);
    assert_holds(&early.stderr, &["rel-1.0 has no result for"]);
    weft.run(RELEASE).await;
    tag(&weft, "v1.0.1").await;

    let notes: ReleaseNotes = weft
        .cli("release v1.0.1 --since v1.0.0 --json")
        .await
        .json();
    let markdown = notes.markdown.replace(notes.commit.short(), "NEW");
    let markdown = markdown.replace(notes.since_commit.short(), "OLD");
    let (markdown, sizes) = markdown.split_once("\n\n## Size of the binaries").unwrap();
    assert_holds(sizes, &["| wheel | - | - | 10", " kB → 15", " kB (+4"]);
    insta::assert_snapshot!(markdown, @r"
    # v1.0.1

    The changes from v1.0.0 (OLD) to v1.0.1 (NEW).

    ## Picks

    - Grow \| by &lt;half\> for @&#8203;all (#3)

    ## Other changes on the branch

    - Swap the GPUs (#50)

    ## Support gained

    | Architecture | Toolkit | v1.0.0 | v1.0.1 |
    | --- | --- | --- | --- |
    | NVIDIA sm_80 (ampere) | CUDA 12.8 | not in the matrix | tested |
    | NVIDIA sm_90 (hopper) | CUDA 12.8 | tested, except rtx: Dropped in this release | tested |

    ## Support lost

    | Architecture | Toolkit | v1.0.0 | v1.0.1 |
    | --- | --- | --- | --- |
    | NVIDIA sm_75 (turing) | CUDA 12.8 | tested | tested, except rtx: Dropped in this release |

    ## Support

    | Architecture | Status | Tested with | Minimum | Not covered |
    | --- | --- | --- | --- | --- |
    | NVIDIA sm_75 (turing) | tested with exclusions, on declared GPUs | CUDA 12.8 | CUDA 12.8 | CUDA 12.8: rtx: Dropped in this release |
    | NVIDIA sm_80 (ampere) | tested, on declared GPUs | CUDA 12.8 | CUDA 12.8 |  |
    | NVIDIA sm_90 (hopper) | tested, on declared GPUs | CUDA 12.8 | CUDA 12.8 |  |

    As tested on v1.0.1 at NEW.

    ## Exclusions and workarounds

    - **New:** `job=rtx turing`: unsupported. Dropped in this release
    - **No longer:** `job=rtx sm_90`: unsupported. Dropped in this release
    ");
    let (_, page) = weft
        .view("/repos/acme/kernels/notes?branch=v1.0.1&since=v1.0.0")
        .await;
    assert_holds(&page, &["## Support lost"]);

    let swapped = weft.cli("release v1.0.0 --since v1.0.1").await;
    swapped
        .expect_code(2)
        .expect_text("v1.0.1 comes after v1.0.0");

    let commit = weft.repo.tip("main").unwrap();
    weft.cli(&format!("release v1.0.1 --since {commit}"))
        .await
        .expect_code(2)
        .expect_text("push a branch or a tag at that commit");
}

#[tokio::test]
async fn the_notes_give_the_gpu_code_of_a_tag_whose_kernels_retention_has_dropped() {
    let pipeline = r#"
targets: {nvidia: {archs: [sm_90], toolkits: [12.8]}}
triggers: {push: false}
jobs: {build: {run: 'cp "$OUT/$(cat sample)" k.fatbin', binaries: [k.fatbin]}}
"#;
    let weft = Weft::with(pipeline).file("sample", "base.fatbin");
    let weft = weft.config(|config| config.keep_tests = DAY).start().await;
    let weft = weft.with_release().await;
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../binaries/tests/samples");
    for name in ["base.fatbin", "added.fatbin"] {
        std::fs::copy(samples.join(name), weft.out.join(name)).unwrap();
    }
    weft.worker("box", BOX).await;
    weft.run(RELEASE).await;
    tag(&weft, "v1.0.0").await;
    weft.commit(RELEASE, &[("sample", "added.fatbin")]).await;
    weft.run(RELEASE).await;
    tag(&weft, "v1.0.1").await;
    weft.clock.advance(DAY * 10);
    weft.settle().await;

    let notes: ReleaseNotes = weft
        .cli("release v1.0.1 --since v1.0.0 --json")
        .await
        .json();
    let (before, after) = notes.sizes[0].before.zip(notes.sizes[0].after).unwrap();
    assert!(before.kernels < after.kernels, "{:?}", notes.sizes);
    assert!(
        Some(0) < before.code_bytes && before.code_bytes < after.code_bytes,
        "{:?}",
        notes.sizes
    );
}

#[tokio::test]
async fn a_ready_tag_warns_that_its_run_failed_in_a_cell_that_the_board_leaves_out() {
    let publish = "  publish: {per: run, deploy: true, when: {events: [tag]}, run: 'false'}\n";
    let pipeline = PIPELINE.replace("push: false", "push: false, tag: true") + publish;
    let weft = start(&pipeline).await;
    tag(&weft, "v1.0.0").await;
    let runs = weft.runs().await;
    let own = runs
        .iter()
        .find(|run| run.event == RunEvent::Tag)
        .unwrap()
        .id;
    assert_eq!(weft.finished(own).await.head.status, RunStatus::Failed);
    assert_holds(
        &weft.board("v1.0.0", 0).await.warnings[0],
        &[&format!("run {own} of v1.0.0 has failed")],
    );
}

#[tokio::test]
async fn the_notes_count_a_new_quarantine_as_support_lost() {
    let pipeline = r#"
targets: {nvidia: {archs: [sm_90], toolkits: [12.8]}}
triggers: {push: false}
jobs:
  test:
    gpus: 1
    reports: [junit.xml]
    run: echo '<testsuite><testcase classname="ops" name="conv"/></testsuite>' > junit.xml
"#;
    let weft = start(pipeline).await;
    weft.run(RELEASE).await;
    tag(&weft, "v1.0.0").await;
    weft.cli("quarantine add ops.conv --cells sm_90 --reason Unstable")
        .await
        .expect_code(0);
    let notes: ReleaseNotes = weft
        .cli("release rel-1.0 --since v1.0.0 --json")
        .await
        .json();
    assert_eq!(
        notes.lost[0].after,
        "tested, except ops.conv is quarantined: Unstable"
    );
}

#[tokio::test]
async fn a_tags_run_leaves_out_what_its_branch_does_not_support() {
    let pipeline = r#"
triggers: {push: false, tag: true}
unsupported: [{cells: job=old, branches: ["rel-*"], reason: Dropped}]
jobs:
  test: {per: run, run: "true"}
  old: {per: run, run: "false"}
"#;
    let weft = start(pipeline).await;
    tag(&weft, "v1.0.0").await;
    let runs = weft.runs().await;
    let own = runs.iter().find(|run| run.event == RunEvent::Tag).unwrap();
    let run = weft.finished(own.id).await;
    assert_eq!((run.head.status, run.cells.len()), (RunStatus::Passed, 1));
}
