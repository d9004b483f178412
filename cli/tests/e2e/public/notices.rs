//! `weft notify`.

use std::time::Duration;

use weft_demo::chat::Trouble;
use weft_demo::github::signature;
use weft_protocol::{AddedReceiver, Receiver};

use super::*;

const BROKEN_THEN_FIXED: [&str; 2] = ["branch_broken", "branch_fixed"];

async fn receivers(weft: &Weft) -> Vec<Receiver> {
    weft.client.receivers().await.unwrap()
}

#[tokio::test]
async fn a_branch_is_told_of_when_it_breaks_and_when_the_failed_cell_passes() {
    let weft = staffed(story(PIPELINE, Access::Token)).await;
    let chat = Chat::start().await.unwrap();
    let added: AddedReceiver = weft
        .cli(&format!("notify add {} --json", chat.url()))
        .await
        .expect_code(0)
        .json();
    let other = listen(&weft, "--events deploy_failed,branch_fixed").await;
    pushed(&weft, "main", FINE).await;
    weft.release("broken");
    let red = pushed(&weft, "main", &[("b.c", "\n")]).await;
    pushed(&weft, "main", &[("c.c", "\n")]).await;
    pushed(&weft, "main", DOCS).await;
    weft.repo.create_branch("experiment", "main").await.unwrap();
    weft.run("experiment").await;
    caught_up(&weft).await;
    assert_eq!(events(&chat), ["branch_broken"]);
    mend(&weft, "broken");
    pushed(&weft, "main", &[("d.c", "\n")]).await;
    assert_eq!(events(&chat), BROKEN_THEN_FIXED);
    assert_eq!(events(&other), ["branch_fixed"]);

    let post = chat.posts().remove(0);
    assert_eq!(post.signature, signature(&added.secret, &post.body));
    let link = format!("{}/runs/{}", weft.url, red.head.id);
    assert_eq!(post.json["links"]["run"], link);
    assert_eq!(post.json["cells"], serde_json::json!(["test"]));
    assert_says(
        post.json["text"].as_str().unwrap(),
        &["`main`", "`test` failed", &link],
    );
}

#[tokio::test]
async fn a_broken_pipeline_breaks_a_branch_and_dropping_the_failed_job_fixes_it() {
    let weft = staffed(story(PIPELINE, Access::Token)).await;
    let chat = listen(&weft, "").await;
    pushed(&weft, "main", &[(".weft.yml", "jobs: [")]).await;
    pushed(&weft, "main", &[(".weft.yml", PIPELINE), ("broken", "\n")]).await;
    assert_says(&chat.texts("branch_broken").concat(), &["its pipeline"]);
    assert_eq!(events(&chat), ["branch_broken"]);
    pushed(
        &weft,
        "main",
        &[(".weft.yml", "jobs: {lint: {per: run, run: 'true'}}")],
    )
    .await;
    assert_eq!(events(&chat), BROKEN_THEN_FIXED);
}

#[tokio::test]
async fn a_dead_receiver_holds_up_nothing_and_later_hears_all_in_order() {
    let weft = staffed(story(PIPELINE, Access::Token)).await;
    let (hanging, failing, sound) = (
        listen(&weft, "").await,
        listen(&weft, "").await,
        listen(&weft, "").await,
    );
    hanging.set_trouble(Some(Trouble::Hangs));
    failing.set_trouble(Some(Trouble::Answers(503)));
    weft.release("broken");
    weft.run("main").await;
    until("the first notice", async || !sound.posts().is_empty()).await;
    mend(&weft, "broken");
    weft.run("main").await;
    assert!(weft.verdict(&weft.push(1, FINE).await).await);
    until("the second notice", async || {
        events(&sound) == BROKEN_THEN_FIXED
    })
    .await;
    weft.cli("notify list")
        .await
        .expect_text("failed: it answered 503");

    failing.set_trouble(None);
    weft.clock.advance(10 * MINUTE);
    until("the notices that waited", async || {
        events(&failing) == BROKEN_THEN_FIXED
    })
    .await;
    weft.clock.advance(Duration::from_secs(25 * 60 * 60));
    until("old notices to be dropped", async || {
        receivers(&weft).await[0].waiting == 0
    })
    .await;
}

#[tokio::test]
async fn an_address_is_a_secret_and_a_redirect_is_not_followed() {
    let weft = story(PIPELINE, Access::Token).start().await;
    weft.cli("notify test")
        .await
        .expect_code(1)
        .expect_text("No receivers");
    let chat = listen(&weft, "").await;
    weft.cli("notify test")
        .await
        .expect_code(0)
        .expect_text("arrived");
    assert_eq!(events(&chat), ["test"]);
    chat.set_trouble(Some(Trouble::Answers(307)));
    weft.cli("notify test 1")
        .await
        .expect_code(1)
        .expect_text("follows no redirect");
    assert_eq!(chat.requests(), 2);

    let stored =
        "select (select string_agg(r::text || encode(sealed, 'escape'), '') from receivers r)
                      || (select string_agg(a::text, '') from audit_log a)";
    let stored: String = sqlx::query_scalar(stored)
        .fetch_one(&mut weft.database.connect().await)
        .await
        .unwrap();
    let listed = serde_json::to_string(&receivers(&weft).await).unwrap();
    assert!(!(stored + &listed).contains("secret-key"));

    for (flags, advice) in [
        ("chat.example.com", "in full"),
        ("file:///etc/passwd", "in full"),
        ("http://127.0.0.1/ --events broken", "branch_broken"),
        (
            "http://127.0.0.1/ --events gpu_quarantined --repo acme/kernels",
            "--repo",
        ),
    ] {
        weft.cli(&format!("notify add {flags}"))
            .await
            .expect_code(2)
            .expect_text(advice);
    }
    weft.cli("notify remove 1").await.expect_code(0);
    weft.cli("notify remove 1")
        .await
        .expect_code(2)
        .expect_text("weft notify list");
}

#[tokio::test]
async fn a_deploy_that_keeps_failing_is_told_of_once_and_breaks_no_branch() {
    let pipeline =
        "jobs: {ship: {per: run, deploy: true, when: {events: push}, run: test ! -e $OUT/broken}}";
    let weft = staffed(story(pipeline, Access::Token)).await;
    let chat = listen(&weft, "").await;
    for (file, fails, told) in [
        ("a", true, 1),
        ("b", true, 1),
        ("c", false, 1),
        ("d", true, 2),
    ] {
        weft.release("broken");
        if !fails {
            mend(&weft, "broken");
        }
        pushed(&weft, "main", &[(file, "\n")]).await;
        assert_eq!(events(&chat), vec!["deploy_failed"; told]);
    }
}

#[tokio::test]
async fn a_tag_whose_deploy_fail_fast_stopped_is_told_of() {
    let pipeline = r#"
triggers: {push: false, tag: {names: ['v*'], fail_fast: true}}
jobs:
  lint: {per: run, run: "false"}
  build: {per: run, run: "until test -e $OUT/never; do sleep 0.1; done"}
  ship: {per: run, needs: build, deploy: true, when: {events: tag}, run: "true"}
"#;
    let weft = story(pipeline, Access::Token).start().await;
    weft.fork_worker("box", "--slots 2").await;
    caught_up(&weft).await;
    let chat = listen(&weft, "").await;
    weft.repo.tag("v1", "main").await.unwrap();
    let run = ended_on(&weft, &weft.repo.tip("main").unwrap()).await;
    caught_up(&weft).await;
    assert_eq!(cell(&run, "ship").status, CellStatus::Cancelled);
    assert_says(
        &chat.texts("deploy_failed").concat(),
        &["`ship` did not deploy `v1`"],
    );
}

#[tokio::test]
async fn a_release_is_told_of_when_it_becomes_ready_and_not_at_each_push() {
    let pipeline = format!("{PIPELINE}releases: {{blocker_label: blocker}}");
    let weft = staffed(story(&pipeline, Access::Token)).await;
    let chat = listen(&weft, "--events release_ready").await;
    let blocker = open(&weft, DOCS).await;
    blocker.label("blocker").await.unwrap();
    pushed(&weft, "rel-1.0", FINE).await;
    assert!(chat.posts().is_empty());
    blocker.close().await.unwrap();
    reconciled(&weft).await;
    assert_says(
        &chat.texts("release_ready").concat(),
        &["`rel-1.0`", "is ready", "/releases/rel-1.0"],
    );
    pushed(&weft, "rel-1.0", &[("b.c", "\n")]).await;
    pushed(&weft, "main", &[("b.c", "\n")]).await;
    assert_eq!(chat.posts().len(), 1);

    weft.release("broken");
    pushed(&weft, "rel-1.0", &[("c.c", "\n")]).await;
    mend(&weft, "broken");
    pushed(&weft, "rel-1.0", &[("d.c", "\n")]).await;
    assert_eq!(chat.posts().len(), 2);
}

#[tokio::test]
async fn a_queue_that_no_runner_serves_is_told_of_once() {
    let pipeline = "jobs: {test: {per: run, runs_on: rare, run: 'true'}}";
    let weft = Weft::start(pipeline).await;
    let chat = listen(&weft, "").await;
    let passes = async |times| {
        for _ in 0..times {
            let_pass(&weft, MINUTE).await;
        }
    };
    for _ in 0..2 {
        let run = weft.start_run("main").await;
        weft.until_cell(run, "test", CellStatus::Queued).await;
        passes(3).await;
        weft.cli(&format!("cancel {run}")).await.expect_code(0);
        passes(1).await;
        assert_eq!(events(&chat), ["queue_unserved"]);
    }
    assert_says(&chat.texts("queue_unserved").concat(), &["rare", "/fleet"]);
}

#[tokio::test]
async fn a_quarantine_is_told_of_once_and_its_reason_mentions_nobody() {
    let weft = story(PIPELINE, Access::Token).start().await;
    let (chat, of_repo) = (
        listen(&weft, "").await,
        listen(&weft, &format!("--repo {REPO}")).await,
    );
    let token = weft.token(weft_protocol::Role::Worker).await;
    let worker = weft_protocol::Client::new(&weft.url, token.into()).unwrap();
    let sick = Some("<!channel> @all it has ECC errors");
    for (quarantine, told) in [(None, 0), (sick, 1), (sick, 1), (None, 1), (sick, 2)] {
        let mut beat = crate::api::heartbeat();
        beat["machine"]["gpus"][0]["quarantine"] = quarantine.into();
        worker
            .heartbeat(&serde_json::from_value(beat).unwrap())
            .await
            .unwrap();
        for _ in 0..2 {
            let_pass(&weft, MINUTE).await;
        }
        assert_eq!(events(&chat), vec!["gpu_quarantined"; told]);
    }
    let text = chat.texts("gpu_quarantined").concat();
    assert!(
        text.contains("ECC errors") && !text.contains("<!") && !text.contains("@all"),
        "{text}"
    );
    assert!(of_repo.posts().is_empty());
}
