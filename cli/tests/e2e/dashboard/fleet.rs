//! The fleet's queue, and the states of its runners.

use serde_json::json;
use weft_protocol::{ArchQueue, CellStatus, Client, CreateToken, Role, UsageQuery};

use super::browser::Browser;
use crate::harness::*;

const TWO_CARDS: &str = "
targets: {nvidia: {archs: [sm_90]}, amd: {archs: [gfx90a]}}
triggers: {push: false}
jobs: {test: {gpus: 1, shards: 2, run: 'until [ -e $OUT/go ]; do sleep 0.05; done'}}
";

#[tokio::test]
async fn the_queue_that_has_lost_its_only_runner_shows_as_the_worst() {
    let weft = story(TWO_CARDS, Access::Token).start().await;
    weft.worker("hopper", "--gpu sm_90").await;
    let amd = weft.worker("mi250", "--gpu gfx90a").await;
    amd.signal(Signal::SIGTERM);
    amd.wait().await;
    let run = weft.start_run("main").await;
    weft.until_cell(run, "test/sm_90/shard=1", CellStatus::Running)
        .await;
    let Some(browser) = Browser::at(&weft, "/fleet").await else {
        return;
    };
    let worst = browser.text("#queue tbody tr").await;
    assert_says(
        &worst,
        &[
            "gfx90a",
            "No runner",
            "mi250 is offline (the worker was stopped)",
        ],
    );
    assert_says(
        &browser.text("#queue tbody tr + tr").await,
        &["sm_90", "1 runner", "declared"],
    );
    let queues: Vec<ArchQueue> = weft.cli("runners queue --json").await.json();
    let counts = queues.iter().map(|queue| (queue.cells, queue.stranded));
    assert_eq!(Vec::from_iter(counts), [(2, 2), (1, 0)]);
    weft.cli("runners queue")
        .await
        .expect_text("none for 2 of them");

    weft.release("go");
    weft.until_cell(run, "test/sm_90/shard=2", CellStatus::Passed)
        .await;
    weft.clock.advance(50 * MINUTE);
    browser
        .until_text("#usage-gfx90a", "2 not started, longest wait 5")
        .await;
    weft.client.cancel(run).await.unwrap();
    browser.until_text("#queue", "The queue is empty").await;
    let usage = weft.client.usage(&UsageQuery::default()).await.unwrap();
    let minutes = |arch: &str| {
        let usage = usage.archs.iter().find(|usage| usage.arch == arch).unwrap();
        usage.total.mean_queue_secs.unwrap() / 60.0
    };
    assert!(
        minutes("gfx90a") >= 50.0 && minutes("sm_90") < 10.0,
        "{usage:?}"
    );
    browser.finish().await;
}

#[tokio::test]
async fn a_runner_says_why_it_is_offline_and_is_not_green_without_a_healthy_gpu() {
    let weft = Weft::start(TWO_CARDS).await;
    let stopped = weft.worker("stopped", "").await;
    stopped.signal(Signal::SIGTERM);
    stopped.wait().await;
    weft.worker("killed", "").await.kill();
    let token = CreateToken {
        role: Role::Worker,
        name: Some("doomed".to_owned()),
        forks: false,
    };
    let token = weft.client.create_token(&token).await.unwrap().token;
    weft.online(
        "revoked",
        weft.worker_command("revoked", "").await.token(token),
    )
    .await;
    let tokens = weft.client.tokens().await.unwrap();
    let doomed = tokens.iter().find(|token| token.name == "doomed").unwrap();
    weft.client.revoke_token(doomed.id).await.unwrap();
    let Some(browser) = Browser::at(&weft, "/fleet").await else {
        return;
    };
    weft.clock.advance(5 * MINUTE);

    let gpu = json!({"id": "0", "vendor": "nvidia", "arch": "sm_90", "quarantine": "it fell off the bus"});
    let machine = json!({
        "engine": "host", "os": "linux", "cpu": weft_pipelines::Cpu::X64, "tags": [], "slots": 1, "gpus": [gpu],
        "toolkits": [], "declared": true, "containers": false, "image_options": [], "sandbox": false, "version": "0.1.0",
    });
    let beat = json!({"name": "sick", "instance": "one", "machine": machine, "phase": "working"});
    let sick = Client::new(&weft.url, weft.token(Role::Worker).await.into()).unwrap();
    sick.heartbeat(&serde_json::from_value(beat).unwrap())
        .await
        .unwrap();
    browser.open("/fleet").await;
    let listed = weft
        .cli("runners")
        .await
        .expect_text("no healthy GPU")
        .stdout;
    assert_eq!(browser.text("#runner-sick .badge").await, "No healthy GPU");
    for (name, why) in [
        ("stopped", "the worker was stopped"),
        ("killed", "the worker went silent"),
        ("revoked", "the token was revoked"),
    ] {
        browser.until_text(&format!("#runner-{name}"), why).await;
        assert_says(&listed, &[&format!("{name} is offline: {why}")]);
    }
    browser.finish().await;
}
