//! Choosing a round of picks, putting it on several branches, and what its verdict may be.

use weft_protocol::{NextAction, PickVerdict, RunEvent, RunStatus};

use super::*;

async fn pick_runs(weft: &Weft) -> usize {
    let runs = weft.runs().await;
    runs.iter()
        .filter(|run| run.event == RunEvent::Pick)
        .count()
}

#[tokio::test]
async fn except_leaves_a_pull_request_out_of_a_label_and_refuses_a_mistake() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    for path in ["a.c", "b.c"] {
        let pull = weft.merge(path, "x\n").await;
        pull.label("release:1.0").await.unwrap();
    }
    let report = weft
        .pick("--label release:1.0 --except '#2' --dry-run", 0)
        .await;
    assert_eq!(pick_statuses(&report), "#1 applied");
    for (arguments, cause) in [
        ("--except 20", "#20 does not have the label release:1.0"),
        ("--except 1,2", "no other pull request"),
        ("--except 2 2", "both named and left out"),
        ("--except main~1", "give its number"),
    ] {
        let refused = weft.cli(&format!(
            "pick --label release:1.0 --onto rel-1.0 {arguments}"
        ));
        refused.await.expect_code(2).expect_text(cause);
    }
}

#[tokio::test]
async fn one_batch_goes_onto_several_branches_and_the_worst_verdict_counts() {
    let weft = Weft::start(&pipeline("test ! -e old -o ! -e a.c || exit 1")).await;
    let weft = weft.with_release().await;
    weft.commit("rel-0.9", &[("old", "x")]).await;
    weft.repo.tag("v1.0.0", RELEASE).await.unwrap();
    weft.merge("a.c", "x\n").await;
    weft.worker("box", BOX).await;
    weft.settle().await;
    for (other, cause) in [
        ("rel-0.8", "did you mean rel-0.9?"),
        ("v1.0.0", "v1.0.0 is a tag"),
    ] {
        let refused = weft.cli(&format!("pick 1 --onto rel-1.0 --onto {other}"));
        refused.await.expect_code(2).expect_text(cause);
    }
    assert_eq!(pick_runs(&weft).await, 0);

    let both = weft.cli("pick 1 --onto rel-1.0 --onto rel-0.9 --open-pr --json");
    let reports: Vec<PickReport> = both.await.expect_code(1).json();
    let verdicts = reports.iter().map(|it| (it.onto.as_str(), it.verdict));
    assert_eq!(
        Vec::from_iter(verdicts),
        [
            (RELEASE, PickVerdict::Passed),
            ("rel-0.9", PickVerdict::Regression)
        ]
    );
    assert_eq!(reports[1].siblings[0].id, reports[0].id.unwrap());
    let bases = reports.iter().map(|it| {
        weft.repo
            .pull(it.pull_request.as_ref().unwrap().number.0)
            .base()
    });
    assert_eq!(Vec::from_iter(bases), [RELEASE, "rel-0.9"]);
}

#[tokio::test]
async fn each_result_gives_the_request_for_its_next_step_and_a_landed_batch_is_listed_once() {
    let weft = Weft::start(&pipeline("")).await.with_release().await;
    for (path, text) in [("a.c", "1"), ("a.c", "2"), ("breaks-sm_75", "x")] {
        weft.merge(path, text).await;
    }
    weft.worker("box", BOX).await;
    let mut report = weft.pick("2 3 --dry-run", 1).await;
    for action in [
        NextAction::AddLacking,
        NextAction::Validate,
        NextAction::DropCulprit,
        NextAction::Land,
    ] {
        assert_eq!(report.next[0].action, action);
        let repo = REPO.parse().unwrap();
        report = weft
            .client
            .start_pick(&repo, &report.next[0].request)
            .await
            .unwrap();
        if let Some(run) = report.run {
            let verdict = async || {
                weft.client
                    .pick_of_run(run)
                    .await
                    .unwrap()
                    .filter(|it| it.finished)
            };
            report = until("the verdict", verdict).await;
        }
    }
    assert_eq!(
        (pick_statuses(&report).as_str(), report.next.len()),
        ("#1 applied, #2 applied", 0)
    );

    let pull = weft.repo.pull(report.pull_request.unwrap().number.0);
    weft.verdict(&pull.head().parse().unwrap()).await;
    weft.settle().await;
    let listed = weft.board(RELEASE, 1).await.validations;
    assert_eq!(
        Vec::from_iter(listed.iter().map(|it| it.verdict)),
        [PickVerdict::Passed, PickVerdict::Regression]
    );

    pull.merge().await.unwrap();
    let before = pick_runs(&weft).await;
    let nothing = weft.pick("1 2 --open-pr", 0).await;
    assert_holds(
        &nothing.summary,
        &["rel-1.0 has all of it, so nothing was run"],
    );
    assert_eq!((nothing.run, pick_runs(&weft).await), (None, before));
}

#[tokio::test]
async fn picks_that_no_build_got_far_enough_to_test_are_inconclusive() {
    let broken = r#"run: 'echo "k.c:1:1: error: old"; exit 1'"#;
    for (jobs, why) in [
        (format!("build: {{per: run, {broken}}}"), "no cell passed."),
        (
            format!("lint: {{per: run, run: 'true'}}, build: {{{broken}}}"),
            "no cell passed on any architecture",
        ),
        (
            format!("build: {{run: 'true'}}, test: {{gpus: 1, {broken}}}"),
            "no cell passed on a GPU",
        ),
        (
            format!(
                "lint: {{per: run, run: 'true'}}, build: {{per: run, {broken}}}, test: {{per: run, needs: build, run: 'true'}}"
            ),
            "no cell of test could run",
        ),
    ] {
        let targets = "targets: {nvidia: {archs: [sm_90], toolkits: [12.8]}}";
        let pipeline = format!(
            "{{{targets}, triggers: {{push: false, pull_request: false}}, jobs: {{{jobs}}}}}"
        );
        let weft = Weft::start(&pipeline).await.with_release().await;
        weft.merge("a.c", "x\n").await;
        weft.worker("box", BOX).await;
        let report = weft.pick("1", 3).await;
        assert_holds(&report.summary, &["The picks could not be tested", why]);
    }
}

#[tokio::test]
async fn the_run_of_a_pick_goes_by_the_verdict_although_it_passed() {
    let pipeline = "{triggers: {push: false, pull_request: false}, jobs: {test: {per: run, optional: true, run: 'false'}}}";
    let weft = Weft::start(pipeline).await.with_release().await;
    weft.merge("a.c", "x\n").await;
    weft.worker("box", "").await;
    let run = weft.pick("1", 3).await.run.unwrap();
    assert_eq!(weft.finished(run).await.head.status, RunStatus::Passed);
    weft.cli(&format!("retry {run} --wait"))
        .await
        .expect_code(3)
        .expect_text("[inconclusive]");
    for flag in ["", "--kernels", "--benchmarks", "--benchmarks test"] {
        weft.cli(&format!("show {run} --wait {flag}"))
            .await
            .expect_code(3);
    }
    let request = weft.http().get(format!("{}/runs/{run}", weft.url));
    let reply = request.bearer_auth(ADMIN_TOKEN).send().await.unwrap();
    let page = reply.text().await.unwrap();
    assert!(
        page.contains(r#"<p class="verdict-word">Inconclusive</p>"#)
            && page.contains("<title>Inconclusive: "),
        "{page}"
    );

    let listed = weft.runs().await.into_iter().find(|it| it.id == run);
    assert_eq!(
        listed.unwrap().pick_verdict,
        Some(PickVerdict::Inconclusive)
    );
    let table = weft.cli("runs").await.expect_code(0).stdout;
    assert!(
        table.contains("inconclusive") && !table.contains("passed"),
        "{table}"
    );
    let (_, list) = weft.view("/runs").await;
    assert_holds(&list, &["Inconclusive", "The picks could not be tested"]);
}

#[tokio::test]
async fn optional_cells_alone_make_no_pick_good_and_no_board_ready() {
    let pipeline = "
triggers: {push: false, pull_request: false}
jobs:
  lint: {per: run, optional: true, run: 'true'}
  test: {per: run, optional: true, run: 'test ! -e a.c'}
";
    let weft = Weft::start(pipeline).await.with_release().await;
    weft.merge("a.c", "x\n").await;
    weft.worker("box", "").await;
    let report = weft.pick("1", 3).await;
    assert_holds(&report.summary, &["no cell was required"]);

    let run = weft.run(RELEASE).await.head;
    assert_eq!(run.status, RunStatus::Passed);
    assert_holds(&run.summary, &["No cell was required"]);
    let board = weft.board(RELEASE, 1).await;
    assert_holds(&board.reasons.concat(), &["requires no cell"]);
}

#[tokio::test]
async fn a_test_that_flaked_on_the_branch_does_not_excuse_the_pick_that_breaks_it() {
    let pipeline = r#"
triggers: {push: false, pull_request: false}
jobs:
  test:
    per: run
    reports: [junit.xml]
    run: |
      if [ -e breaks ] || rm "$OUT/flake"; then failure='<failure/>'; fi
      echo "<testsuite><testcase classname='ops' name='conv'>$failure</testcase></testsuite>" > junit.xml
      test -z "$failure"
"#;
    for flakes in [[true, false], [false, true]] {
        let weft = Weft::start(pipeline).await.with_release().await;
        weft.worker("box", "").await;
        for flakes in flakes {
            if flakes {
                weft.release("flake");
            }
            weft.run(RELEASE).await;
        }
        for path in ["a.c", "breaks"] {
            weft.merge(path, "x\n").await;
        }
        let report = weft.pick("1 2", 1).await;
        assert_eq!(culprits(&report), [("test", Some(2))], "{flakes:?}");
    }
}
