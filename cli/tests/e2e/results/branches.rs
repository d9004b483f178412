//! What a branch's runs add up to: culprits, health, history, workarounds and GPU time.

use std::time::Duration;

use weft_protocol::worker::Verdict;
use weft_protocol::{
    Bisection, BisectionStatus, BranchQuery, Health, PullNumber, RunId, TestOutcome, TestQuery,
    UsageQuery, WorkaroundStatus,
};

use super::*;

async fn bisection(weft: &Weft, run: RunId, id: &str) -> Bisection {
    until("the bisection", async || {
        let bisection = cell(&weft.client.run(run).await.unwrap(), id)
            .bisection
            .clone();
        bisection.filter(|bisection| bisection.status != BisectionStatus::Running)
    })
    .await
}

#[tokio::test]
async fn the_commit_that_broke_a_cell_is_found_by_running_that_cell_alone() {
    // The search must follow the new failure, not the old one beside it.
    let mut weft = library(NO_PUSH, &["conv.gfx942"]).await;
    weft.run("main").await;
    let mut commits = Vec::new();
    for (number, file) in (1..).zip(["a", "b", "gemm.gfx942", "d", "e", "f", "g", "h"]) {
        commits.push(
            weft.repo
                .push("main", &format!("Add {file} (#{number})"), &[(file, "")])
                .await
                .unwrap(),
        );
    }
    let id = weft.run("main").await.head.id;
    weft.restart().await;

    let culprit = bisection(&weft, id, MI300).await.culprit.unwrap();
    assert_eq!(
        (culprit.commit.as_str(), culprit.pr),
        (commits[2].as_str(), Some(PullNumber(3)))
    );
    // Three halvings, and a second failure at the culprit.
    let steps = runs_of(&weft, RunEvent::Bisect).await;
    assert_eq!(
        steps
            .iter()
            .flat_map(|step| statuses(step).into_keys())
            .collect::<Vec<_>>(),
        [MI300; 4]
    );
    weft.settle().await;
    let shown = weft.cli(&format!("show {id}")).await;
    shown.expect_text(&format!(
        "Broken by {} (#3): test fails only on CDNA3",
        culprit.commit.short()
    ));
}

#[tokio::test]
async fn a_flake_on_a_branch_is_blamed_on_no_commit() {
    let weft = library(NO_PUSH, &[]).await;
    weft.run("main").await;
    weft.commit("main", &[("a", "")]).await;
    weft.commit("main", &[("b", "")]).await;
    weft.release("conv.gfx90a");
    let id = weft.run("main").await.head.id;
    let bisection = bisection(&weft, id, MI250).await;
    assert_eq!(
        (bisection.status, bisection.culprit),
        (BisectionStatus::Inconclusive, None)
    );
    assert_eq!(
        findings(&weft.finished(id).await),
        [(MI250, Finding::Flaky)].into()
    );
}

#[tokio::test]
async fn a_pass_with_other_inputs_hides_no_failure_of_a_branch() {
    let pipeline = "
triggers: {push: false, manual: {inputs: {mode: {default: strict}}}}
jobs: {test: {per: run, run: 'test $WEFT_INPUT_MODE = lenient'}}
";
    let weft = Weft::start(pipeline).await;
    weft.worker("box", "--containers none --sandbox none").await;
    let failed = weft.run("main").await.head.id;
    weft.cli("run main --input mode=lenient")
        .await
        .expect_code(0);
    let branches = weft.client.branch_health(&repo()).await.unwrap();
    let shown = &branches[0].latest.archs[0];
    assert_eq!((shown.health, shown.run), (Health::Failing, failed));
}

#[tokio::test]
async fn health_and_history_follow_a_branch_by_architecture() {
    let weft = library(NO_PUSH, &[]).await;
    weft.run("main").await;
    let broken = weft.commit("main", &[("conv.gfx90a", "")]).await;
    let run = weft.run("main").await;
    assert_eq!(
        cell(&run, MI250).bisection,
        None,
        "no untested commit lies between"
    );
    weft.cli("run main --cells gfx942").await.expect_code(0);
    pull_request(&weft, 1, &[("conv.gfx942", "")]).await;

    let map = weft
        .client
        .heat_map(&repo(), &BranchQuery::default())
        .await
        .unwrap();
    let rows = map.commits.iter().map(|it| {
        it.archs
            .iter()
            .map(|arch| (arch.health, arch.cells))
            .collect::<Vec<_>>()
    });
    let (tested, failing) = ((Health::Tested, 1), (Health::Failing, 1));
    assert_eq!(
        rows.collect::<Vec<_>>(),
        [[failing, tested], [tested, tested]]
    );
    let [main] = &weft.client.branch_health(&repo()).await.unwrap()[..] else {
        panic!("one branch was run")
    };
    let mi250 = &main.latest.archs[0];
    assert_eq!(
        (&main.latest.commit, mi250.arch.as_deref()),
        (&broken, Some("gfx90a"))
    );
    assert_eq!((mi250.run, mi250.declared), (run.head.id, true));

    let query = |name: &str| TestQuery {
        name: name.into(),
        branch: None,
    };
    let history = weft
        .client
        .test_history(&repo(), &query("ops.conv"))
        .await
        .unwrap();
    let outcomes = history
        .archs
        .iter()
        .map(|arch| arch.results.iter().map(|it| it.outcome).collect::<Vec<_>>());
    let expected = [
        vec![TestOutcome::Failed, TestOutcome::Passed],
        vec![TestOutcome::Passed; 3],
    ];
    assert_eq!(outcomes.collect::<Vec<_>>(), expected);
    assert_eq!(
        weft.client
            .find_tests(&repo(), &query("GEM"))
            .await
            .unwrap(),
        ["ops.gemm"]
    );
    assert!(
        weft.client
            .find_tests(&repo(), &query("%"))
            .await
            .unwrap()
            .is_empty()
    );
    let unknown = weft
        .client
        .test_history(&repo(), &query("conv"))
        .await
        .unwrap_err();
    assert!(
        unknown.to_string().contains("has no test \"conv\""),
        "{unknown}"
    );
}

async fn workarounds(weft: &Weft) -> Vec<(String, WorkaroundStatus)> {
    let reports = weft
        .client
        .workarounds(&repo(), &BranchQuery::default())
        .await
        .unwrap();
    reports
        .into_iter()
        .map(|it| (it.issue, it.status))
        .collect()
}

#[tokio::test]
async fn an_unexpected_pass_makes_a_workaround_removable() {
    let rule = "workarounds: [{cells: gfx90a, issue: '#1146', expect_failure: ['*conv*'], until: 2020-01-01}]\n";
    let weft = library(&format!("{NO_PUSH}{rule}"), &[]).await;
    weft.clock.advance(Duration::from_secs(20));
    let written = weft.clock.now();
    weft.release("conv.gfx90a");
    assert_eq!(
        weft.run("main").await.head.summary,
        "All 2 cells passed, on declared GPUs."
    );
    assert_eq!(
        workarounds(&weft).await,
        [("#1146".into(), WorkaroundStatus::Needed)]
    );

    assert_eq!(
        weft.run("main").await.head.summary,
        "All 2 cells passed, on declared GPUs; removable: the workaround for #1146."
    );
    weft.settle().await;
    let report = weft
        .client
        .workarounds(&repo(), &BranchQuery::default())
        .await
        .unwrap()
        .remove(0);
    assert_eq!(
        report.why,
        "It can go: ops.conv now passes in test/gfx90a/rocm-6.4."
    );
    assert!(
        report.expired && report.since < written,
        "its age is that of its commit: {report:?}"
    );

    weft.commit("main", &[(".weft.yml", &format!("{PIPELINE}{NO_PUSH}"))])
        .await;
    weft.run("main").await;
    assert_eq!(workarounds(&weft).await, []);
}

#[tokio::test]
async fn a_passing_probe_makes_a_workaround_removable() {
    let more = "triggers: {push: false, schedule: [{name: nightly, cron: '0 3 * * *'}]}
workarounds: [{cells: gfx90a, issue: '#1', skip: true}, {cells: gfx942, issue: '#2', env: {USE_ASM: '0'}}]\n";
    let weft = library(more, &["conv.gfx90a"]).await;
    weft.run("main").await;
    weft.settle().await;
    assert_eq!(
        workarounds(&weft).await,
        [
            ("#1".into(), WorkaroundStatus::Untried),
            ("#2".into(), WorkaroundStatus::Untried)
        ]
    );

    weft.clock.advance(Duration::from_secs(24 * 60 * 60));
    let nightly = until("the nightly run", async || {
        runs_of(&weft, RunEvent::Schedule).await.pop()
    })
    .await;
    assert_eq!(findings(&nightly), [].into());
    assert_eq!(
        workarounds(&weft).await,
        [
            ("#1".into(), WorkaroundStatus::Needed),
            ("#2".into(), WorkaroundStatus::Removable)
        ]
    );
}

#[tokio::test]
async fn gpu_time_is_counted_as_used_or_saved() {
    let weft = library(&format!("{NO_PUSH}ignore: ['*.md']\n"), &[]).await;
    let run = weft.run("main").await;
    let attempts = run.cells.iter().flat_map(|cell| &cell.attempts);
    let hours: f64 = attempts
        .map(|it| (it.finished_at.unwrap() - it.started_at).as_seconds_f64() / 3600.0)
        .sum();
    pull_request(&weft, 1, &[("README.md", "Words.")]).await;
    pull_request(&weft, 2, &[("test.sh", &format!("{SUITE}\n"))]).await;
    let used = weft
        .client
        .usage(&UsageQuery::default())
        .await
        .unwrap()
        .gpu_hours_used;
    pull_request(&weft, 3, &[("test.sh", &format!("{SUITE}\n"))]).await;

    let usage = weft
        .client
        .usage(&UsageQuery { days: Some(1) })
        .await
        .unwrap();
    let saved = usage.gpu_hours_saved;
    for (found, expected) in [
        (usage.gpu_hours_declared, used),
        (saved.not_needed, hours),
        (saved.reused, used - hours),
    ] {
        assert!(
            (found - expected).abs() < 1e-8 && found > 0.0,
            "{found} is not {expected}"
        );
    }
    let archs: Vec<_> = usage
        .archs
        .iter()
        .map(|it| (&*it.arch, it.gpus, it.total.attempts, it.periods.len()))
        .collect();
    assert_eq!(archs, [("gfx90a", 1, 2, 24), ("gfx942", 1, 2, 24)]);
    assert!(
        weft.client
            .usage(&UsageQuery { days: Some(91) })
            .await
            .is_err()
    );
}

#[tokio::test]
async fn cancelling_a_step_ends_the_search() {
    let weft = Weft::start(ONE_CELL).await;
    let runner = weft.puppet("box").await;
    weft.start_run("main").await;
    runner.play(Verdict::Passed).await;
    for file in ["a", "b", "c"] {
        weft.commit("main", &[(file, "")]).await;
    }
    let id = weft.start_run("main").await;
    runner.play(Verdict::Failed).await;
    weft.client.cancel(runner.take().await.run).await.unwrap();
    assert_eq!(
        bisection(&weft, id, "test").await.why,
        "No commit is blamed: the search was cancelled."
    );
    weft.settle().await;
    assert_eq!(runs_of(&weft, RunEvent::Bisect).await.len(), 1);
}
