//! A job that acts on the world runs only where it was meant to, once, and in turn.

use weft_demo::github::NewPull;

use super::*;

fn publish(script: &str) -> Value {
    json!({"deploy": true, "when": {"events": ["push"]}, "run": script})
}

#[tokio::test]
async fn each_push_deploys_in_its_turn_although_a_later_one_is_built_first() {
    let build = format!("test $(cat version) != 2 || {}", held_until("built"));
    let mut publish = publish("cat version >> $OUT/published");
    publish["needs"] = json!("build");
    let jobs = json!({"build": {"run": build}, "publish": publish});
    let weft = Weft::with(&pipeline(json!({"jobs": jobs})))
        .file("version", "1\n")
        .start()
        .await;
    // With no runner yet, none of these has begun when the next arrives.
    let slow = push_to_main(&weft, &[("version", "2\n")]).await;
    push_to_main(&weft, &[("version", "3\n")]).await;
    let last = push_to_main(&weft, &[]).await;
    weft.worker("box", "--slots 3").await;
    until("the last to wait", async || {
        why(&weft, last, "publish")
            .await
            .contains(&format!("waiting for run {slow}"))
    })
    .await;
    assert!(weft.marks("published").is_empty());
    weft.release("built");
    assert_eq!(weft.finished(last).await.head.status, RunStatus::Passed);
    assert_eq!(weft.marks("published"), ["2", "3", "3"]);
}

#[tokio::test]
async fn only_a_person_starts_a_deploy_again_and_one_that_passed_only_by_name() {
    let jobs = json!({"check": {"run": "true"}, "publish": {"needs": "check", "deploy": true, "when": {"events": ["push"]}, "run": "true"}});
    let weft = Weft::start(&pipeline(json!({"jobs": jobs}))).await;
    let puppet = weft.puppet("box").await;
    let id = push_to_main(&weft, &[("a", "")]).await;
    puppet.play(Verdict::Passed).await;
    for verdict in [Verdict::Errored, Verdict::HandedBack] {
        puppet.play(verdict).await;
        let run = weft.finished(id).await;
        assert_eq!(cell(&run, "publish").status, CellStatus::Errored);
        assert_says(
            &cell(&run, "publish").cell.why,
            &["does not start again by itself", "weft retry"],
        );
        weft.client.retry(id, &Default::default()).await.unwrap();
    }
    puppet.play(Verdict::Passed).await;
    weft.finished(id).await;
    let again = weft.client.retry(id, &Default::default()).await.unwrap();
    assert_eq!(again.cells, ["check".into()]);
    for (selector, cell) in [("all", "check"), ("job=publish", "publish")] {
        puppet.play(Verdict::Passed).await;
        weft.finished(id).await;
        let cells = Some(selector.to_owned());
        let again = weft
            .client
            .retry(id, &weft_protocol::Retry { cells })
            .await
            .unwrap();
        assert_eq!(again.cells, [cell.into()]);
    }
}

#[tokio::test]
async fn a_cancelled_deploy_keeps_its_turn_until_its_runner_must_have_heard() {
    let weft = story(
        &pipeline(json!({"jobs": {"publish": publish("true")}})),
        Access::Token,
    )
    .start()
    .await;
    let puppet = weft.puppet("box").await;
    let first = push_to_main(&weft, &[("a", "1")]).await;
    puppet.take().await;
    weft.cli(&format!("cancel {first}")).await.expect_code(0);
    let second = push_to_main(&weft, &[("a", "2")]).await;
    until("it to wait", async || {
        why(&weft, second, "publish")
            .await
            .contains(&format!("run {first}"))
    })
    .await;
    weft.clock.advance(MINUTE);
    assert_eq!(puppet.take().await.run, second);
}

#[tokio::test]
async fn no_bisection_or_baseline_deploys_and_nor_does_a_fork() {
    let script = "echo $WEFT_EVENT >> $OUT/published; test ! -e broken";
    let publish =
        json!({"deploy": true, "when": {"events": ["push", "pull_request"]}, "run": script});
    let jobs = json!({"check": {"run": "test ! -e broken"}, "publish": publish});
    let weft = story(&pipeline(json!({"jobs": jobs})), Access::Token)
        .start()
        .await;
    weft.fork_worker("box", "").await;
    weft.finished(push_to_main(&weft, &[("a", "0")]).await)
        .await;
    for files in [[("a", "1")], [("a", "2")], [("broken", "")]] {
        weft.commit("work", &files).await;
    }
    weft.repo.create_branch("main", "work").await.unwrap();
    let tip = weft.repo.tip("main").unwrap();
    let id = weft
        .finished(run_of(&weft, RunEvent::Push, &tip.parse().unwrap()).await)
        .await
        .head
        .id;
    let run = until("the search to end", async || {
        let run = weft.client.run(id).await.unwrap();
        cell(&run, "check")
            .bisection
            .as_ref()?
            .culprit
            .is_some()
            .then_some(run.clone())
    })
    .await;
    assert!(cell(&run, "publish").bisection.is_none());
    assert_eq!(weft.marks("published"), ["push", "push"]);

    let from_fork = NewPull {
        fork: true,
        ..NewPull::default()
    };
    let head = weft.open(from_fork, &[("b", "")]).await.head();
    assert_eq!(planned(&run_on(&weft, &head).await), ["check"]);
}
