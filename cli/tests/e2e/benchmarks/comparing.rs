//! A suspicion is confirmed or cleared on one GPU, and no verdict waits for that.

use weft_demo::github::State;
use weft_protocol::{CellBenchmarks, PickReport, PickVerdict};

use super::*;
use crate::binaries::page;
use crate::runners::approved_fork;

fn held() -> Value {
    json!({"run": [HELD, MEASURE]})
}

/// Gives the comparison of a run, once its first turn has begun.
async fn under_way(weft: &Weft, run: RunId) -> RunId {
    until("a turn", async || weft.marks("turns").len() > 2).await;
    let waiting = once(weft, run, |it| it.confirmation.is_some()).await;
    assert!(!waiting.settled && waiting.changes().count() == 0);
    waiting.confirmation.unwrap()
}

#[tokio::test]
async fn a_slower_change_is_confirmed_after_its_gate_and_shown_wherever_a_user_looks() {
    let weft = start_without_runner(held()).await;
    weft.worker("box", &format!("{HOST} --gpu sm_90")).await;
    weft.run("main").await;
    let run = change(&weft, 1, &[("cost", "120")]).await;
    let pull = weft.repo.pull(1);
    under_way(&weft, run).await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    assert_eq!(pull.replies(), [""; 0], "a suspicion is no news");

    weft.release("go");
    let waited = weft.cli(&format!("show {run} --benchmarks --wait --json"));
    let shown: Vec<CellBenchmarks> = waited.await.expect_code(0).json();
    let found = &shown[0].benchmarks;
    assert_eq!(listed(found), ["gemm slower +20.0%"]);
    assert!(found.slower[0].interval.unwrap()[0] > 1.19 && found.declared_gpu);
    let turns = weft.marks("turns").split_off(2);
    let gpu = &turns[0][3..];
    let expected = ["100", "120", "120", "100"].repeat(4);
    assert_eq!(
        turns,
        Vec::from_iter(expected.iter().map(|cost| format!("{cost}{gpu}")))
    );

    gate_becomes(&weft, &pull.head(), State::Passed).await;
    assert_says(
        &pull.replies().concat(),
        &[
            "passed on",
            "| gemm | slower | 1.000 ms | 1.200 ms |",
            "may be simulated",
        ],
    );
    let printed = weft.cli(&format!("show {run}")).await.expect_code(0);
    printed.expect_text("Of 2 benchmarks, 1 is slower, after 8 rounds");
    let values = weft.cli(&format!("show {run} --benchmarks bench")).await;
    values.expect_text("1.200 ms").expect_text("10.00 µs");
    for path in ["", "/cells/bench/sm_90"] {
        let page = page(&weft, &format!("/runs/{run}{path}")).await;
        assert_says(&page, &["gemm", "+20.0%", "See the comparison"]);
    }
}

#[tokio::test]
async fn a_slower_runner_raises_a_suspicion_and_no_alarm() {
    let weft = start_without_runner(json!({})).await;
    let fast = weft.worker("fast", HOST).await;
    weft.run("main").await;
    let same = change(&weft, 1, &[("a.c", "")]).await;
    assert_says(
        &settled(&weft, same).await.why,
        &["History shows no change"],
    );
    assert!(children(&weft, same).await.is_empty());

    fast.signal(Signal::SIGTERM);
    fast.wait().await;
    let flags = format!("{HOST} --pass-env SPEED");
    let slow = weft.worker_command("slow", &flags).await.env("SPEED", "13");
    weft.online("slow", slow).await;
    let cleared = settled(&weft, change(&weft, 1, &[("b.c", "")]).await).await;
    assert_eq!((listed(&cleared), cleared.rounds), (vec![], 4));
    // It hides the gain from history, but not from the comparison.
    let faster = settled(&weft, change(&weft, 1, &[("cost", "77")]).await).await;
    assert_eq!(listed(&faster), ["gemm faster -23.0%"]);
}

#[tokio::test]
async fn a_new_push_or_a_close_stops_a_comparison() {
    let weft = start(held()).await;
    let first = change(&weft, 1, &[("cost", "120")]).await;
    let comparison = under_way(&weft, first).await;
    weft.push(1, &[("cost", "130")]).await;
    let stopped = weft.finished(comparison).await.head.status;
    assert_eq!(stopped, RunStatus::Cancelled);
    let unclear = settled(&weft, first).await;
    assert_eq!(listed(&unclear), ["gemm unclear +20.0%"]);
    assert_says(&unclear.why, &["was pushed after it"]);

    let weft = start(held()).await;
    let run = change(&weft, 1, &[("cost", "120")]).await;
    under_way(&weft, run).await;
    weft.repo.pull(1).close().await.unwrap();
    assert_says(&settled(&weft, run).await.why, &["was closed"]);
}

#[tokio::test]
async fn a_retry_of_the_cell_replaces_its_comparison() {
    let weft = start(held()).await;
    let run = change(&weft, 1, &[("cost", "120")]).await;
    let first = under_way(&weft, run).await;
    weft.cli(&format!("retry {run} --cells bench"))
        .await
        .expect_code(0);
    assert_eq!(weft.finished(first).await.head.status, RunStatus::Cancelled);
    weft.release("go");
    let again = settled(&weft, run).await;
    assert_eq!(listed(&again), ["gemm slower +20.0%"]);
    assert_ne!(again.confirmation, Some(first));
}

#[tokio::test]
async fn a_fork_is_compared_in_a_sandbox_with_no_secret_and_leaves_no_history() {
    let pry = r#"echo "secret: ${HUB_KEY:-none}, $(grep NoNewPrivs /proc/self/status)""#;
    let weft = start_without_runner(json!({"run": [pry, MEASURE], "secrets": ["HUB_KEY"]})).await;
    let set = weft.cli("secret set HUB_KEY").stdin("correct-horse");
    set.await.expect_code(0);
    weft.fork_worker("box", "--gpu sm_90 --containers none")
        .await;
    if !weft.client.runners().await.unwrap()[0].machine.sandbox {
        return skip("this machine has no sandbox");
    }
    weft.run("main").await;
    let run = approved_fork(&weft, &[("cost", "150")]).await.head.id;
    let found = settled(&weft, run).await;
    assert_eq!(listed(&found), ["gemm slower +50.0%"]);
    let comparison = weft.finished(found.confirmation.unwrap()).await;
    let log = weft
        .log(&comparison, "bench/sm_90/benchmarks=compared")
        .await;
    assert_eq!(
        log.matches("secret: none, NoNewPrivs:\t1").count(),
        16,
        "{log}"
    );
    assert!(comparison.head.fork);

    weft.repo.pull(1).merge().await.unwrap();
    let chart = format!("/repos/{REPO}/benchmarks/history?name=gemm");
    assert!(!page(&weft, &chart).await.contains("1.500 ms"));
    let next = settled(&weft, change(&weft, 2, &[("a.c", "")]).await).await;
    assert_eq!((listed(&next), next.rounds), (vec![], 4));
}

#[tokio::test]
async fn a_pick_gets_its_verdict_first_and_its_benchmarks_later() {
    let weft = start_without_runner(held()).await;
    weft.worker("box", HOST).await;
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    weft.run("rel-1.0").await;
    let commit = weft.commit("main", &[("cost", "120")]).await;
    let picked = weft.cli(&format!("pick {commit} --onto rel-1.0 --json"));
    let report: PickReport = picked.await.expect_code(0).json();
    assert_eq!(report.verdict, PickVerdict::Passed);

    let run = report.run.unwrap();
    under_way(&weft, run).await;
    let overtaking = "select exists (select from cells where definition ? 'compared_with' and delay_secs < 5 * 3600)";
    let mut database = weft.database.connect().await;
    let overtakes: bool = sqlx::query_scalar(overtaking)
        .fetch_one(&mut database)
        .await
        .unwrap();
    assert!(!overtakes, "a comparison has the lowest priority");
    weft.release("go");
    settled(&weft, run).await;
    let report = weft.client.pick_of_run(run).await.unwrap().unwrap();
    assert_eq!(
        listed(&report.comparison.benchmarks[0].benchmarks),
        ["gemm slower +20.0%"]
    );
    let page = page(&weft, &format!("/picks/{}", report.id.unwrap())).await;
    assert_says(&page, &["gemm", "+20.0%"]);
}
