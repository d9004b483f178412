use weft_protocol::{ItemState, Readiness, Release, ReleaseItem, Role};

use super::*;

const MATRIX: &str = r##"
targets:
  nvidia: {archs: [sm_70, sm_75, sm_90, {name: sm_100, build_only: true}], toolkits: [11.8, 12.8]}
triggers: {push: false, pull_request: false}
unsupported: [{cells: sm_70, branches: ["rel-*"], reason: "Volta | is gone, see #7 by @ada"}]
workarounds: [{cells: sm_90, issue: "#9", env: {SLOW: "1"}, until: 2020-01-01}]
jobs:
  build: {per: toolkit, run: "true"}
  test: {gpus: 1, run: 'test ! -e "breaks-$WEFT_ARCH-$WEFT_TOOLKIT"'}
"##;

async fn board(weft: &Weft, code: i32) -> Release {
    weft.cli("release rel-1.0 --json")
        .await
        .expect_code(code)
        .json()
}

fn states(release: &Release) -> Vec<Readiness> {
    release.archs.iter().map(|arch| arch.state).collect()
}

#[tokio::test]
async fn a_branch_is_ready_only_once_its_tip_has_passed_or_is_waived() {
    use Readiness::*;
    let weft = Weft::start(MATRIX).await.with_release().await;
    weft.worker("box", &format!("{BOX} --toolkit cuda=11.8"))
        .await;
    let release = board(&weft, 1).await;
    assert_eq!(
        (
            states(&release),
            release.expired_workarounds[0].issue.as_str()
        ),
        (vec![Unsupported, NeverRun, NeverRun, NeverRun], "#9")
    );
    weft.cli("support rel-1.0")
        .await
        .expect_text("| not tested | - | - | CUDA 11.8, 12.8: it has not run on the tip |");

    weft.run(RELEASE).await;
    assert_eq!(
        states(&board(&weft, 0).await),
        [Unsupported, Tested, Tested, BuiltOnly]
    );
    weft.commit(RELEASE, &[("breaks-sm_75-11.8", "x")]).await;
    assert_eq!(
        states(&board(&weft, 1).await),
        [Unsupported, Stale, Stale, Stale]
    );
    let run = weft.run(RELEASE).await.head.id;
    assert_eq!(
        states(&board(&weft, 1).await),
        [Unsupported, Failing, Tested, BuiltOnly]
    );

    weft.cli(&format!("waive {run} sm_75 --reason 'known fault'"))
        .await
        .expect_code(0);
    assert_eq!(
        states(&board(&weft, 0).await),
        [Unsupported, Waived, Tested, BuiltOnly]
    );
    weft.cli("release rel-1.0")
        .await
        .expect_text("Waived, and so not tested: test/sm_75/cuda-11.8.");
    let table = weft.cli("support rel-1.0").await.expect_code(0).stdout;
    insta::assert_snapshot!(table.split_once("\n\n").unwrap().0, @r"
    | Architecture | Status | Tested with | Minimum | Not covered |
    | --- | --- | --- | --- | --- |
    | NVIDIA sm_70 (volta) | unsupported | - | - | CUDA 11.8, 12.8: Volta \| is gone, see #7 by @&#8203;ada |
    | NVIDIA sm_75 (turing) | partly tested, on declared GPUs | CUDA 12.8 | CUDA 12.8 | CUDA 11.8: test/sm_75/cuda-11.8: waived by admin, not tested: known fault |
    | NVIDIA sm_90 (hopper) | tested, on declared GPUs | CUDA 11.8, 12.8 | CUDA 11.8 |  |
    | NVIDIA sm_100 (blackwell) | built, not run | - | - | CUDA 11.8: sm_100 needs CUDA 12.8 or newer; CUDA 12.8: marked build_only |
    ");
}

#[tokio::test]
async fn blockers_hold_a_release_until_they_are_picked() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.worker("box", BOX).await;
    weft.run(RELEASE).await;
    weft.merge("a.c", "one\n")
        .await
        .label("release:1.0")
        .await
        .unwrap();
    weft.merge("a.c", "two\n")
        .await
        .label("release:1.0")
        .await
        .unwrap();
    assert!(board(&weft, 0).await.ready, "a label alone blocks nothing");

    let listed =
        |items: &[ReleaseItem]| Vec::from_iter(items.iter().map(|item| (item.number, item.state)));
    let blocker = weft
        .repo
        .open_pull("Stop the crash", &[("b.c", "x\n")])
        .await
        .unwrap();
    blocker.label("blocker").await.unwrap();
    let release = board(&weft, 1).await;
    assert_eq!(
        listed(&release.unpicked),
        [(1, ItemState::Applies), (2, ItemState::Conflicts)]
    );
    assert_eq!(release.reasons, ["The blocker #3 is still open."]);
    blocker.merge_by_rebase().await.unwrap();
    assert_eq!(
        board(&weft, 1).await.reasons,
        ["The blocker #3 is merged, but not picked."]
    );

    let opened = weft.pick("1 3 --open-pr", 0).await.pull_request.unwrap();
    weft.repo.pull(opened.number.0).merge().await.unwrap();
    weft.run(RELEASE).await;
    let release = board(&weft, 0).await;
    assert_eq!(listed(&release.unpicked), [(2, ItemState::Applies)]);
    assert!(
        release
            .validations
            .iter()
            .any(|report| pick_statuses(report) == "#1 applied, #3 applied")
    );

    weft.github.faults(|faults| faults.outage = true);
    weft.cli("release rel-1.0").await.expect_code(3);
}

#[tokio::test]
async fn the_boards_form_starts_a_validation() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    let pull = weft
        .repo
        .open_pull("Tune <script>", &[("breaks-sm_75", "x\n")])
        .await
        .unwrap();
    pull.label("release:1.0").await.unwrap();
    pull.merge().await.unwrap();
    weft.worker("box", BOX).await;
    let page = async |path: &str| {
        weft.http()
            .get(format!("{}{path}", weft.url))
            .bearer_auth(ADMIN_TOKEN)
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    };
    assert!(
        page("/repos/acme/kernels/releases")
            .await
            .contains("/releases/rel-1.0")
    );
    let board = page("/repos/acme/kernels/releases/rel-1.0").await;
    assert!(
        board.contains("Not ready")
            && board.contains("Tune &lt;script&gt;")
            && board.contains(r#"name="picks" value="1""#)
    );

    let post = async |token: &str| {
        let request = weft
            .http()
            .post(format!("{}/repos/acme/kernels/picks", weft.url))
            .bearer_auth(token);
        request
            .form(&[("onto", RELEASE), ("picks", "1"), ("head", "")])
            .send()
            .await
            .unwrap()
            .status()
    };
    assert_eq!(post(&weft.token(Role::Viewer).await).await, 403);
    assert!(!post(ADMIN_TOKEN).await.is_client_error());
    let verdict = until("the verdict", async || {
        Some(page("/picks/1").await).filter(|page| page.contains("The culprit is"))
    });
    assert!(verdict.await.contains("Tune &lt;script&gt;"));
    let run = weft
        .runs()
        .await
        .into_iter()
        .find(|run| run.event == weft_protocol::RunEvent::Pick)
        .unwrap()
        .id;
    assert!(
        page(&format!("/runs/{run}"))
            .await
            .contains(r#"href="/picks/1""#)
    );
}

#[tokio::test]
async fn a_merged_pull_request_whose_commit_github_does_not_name_is_never_passed_over() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.github
        .faults(|faults| faults.omit_merge_commit_sha = true);
    weft.merge("a.c", "x\n")
        .await
        .label("release:1.0")
        .await
        .unwrap();
    assert_eq!(
        pick_statuses(&weft.pick("--label release:1.0 --dry-run", 0).await),
        "#1 applied"
    );

    let blocker = weft
        .repo
        .open_pull("Stop the crash", &[("b.c", "x\n")])
        .await
        .unwrap();
    blocker.label("blocker").await.unwrap();
    weft.settle().await;
    weft.github
        .faults(|faults| faults.omit_merge_commit_sha = false);
    let before = blocker
        .merge()
        .await
        .map(|merge| format!("{merge}^"))
        .unwrap();
    GitRepo::new(&[]).git(&format!(
        "--git-dir {} update-ref refs/heads/main {before}",
        weft.repo.git_dir().display()
    ));
    weft.cli("release rel-1.0")
        .await
        .expect_code(3)
        .expect_text("#2 was merged into main, but its commits cannot be found");
}

#[tokio::test]
async fn a_crowd_of_visitors_costs_github_one_board() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    weft.cli(&format!("repo add {REPO} --public"))
        .await
        .expect_code(0);
    weft.settle().await;
    let visit = async || {
        weft.http()
            .get(format!("{}/repos/{REPO}/releases/{RELEASE}", weft.url))
            .send()
            .await
            .unwrap()
    };
    let (first, second, third) = tokio::join!(visit(), visit(), visit());
    assert_eq!(
        [first, second, third].map(|page| page.status().as_u16()),
        [200; 3]
    );
    let asked = weft
        .github
        .exchanges()
        .into_iter()
        .filter(|it| it.query.get("labels").is_some_and(|it| it == "blocker"));
    assert_eq!(asked.count(), 1);
}
