//! Real servers, workers and Postgres do many runs under a seeded storm of faults, while people meddle with them. Then
//! every promise is checked. `WEFT_FAULTS` sets the number of faults, and `WEFT_SEED` their order.

mod clock;
mod history;
mod network;
mod people;
mod promises;
mod storm;

use std::time::Duration;

use weft_server::{Durability, PrivatePostgres};

use crate::harness::*;
use clock::WallClock;
use network::Network;
use people::People;
use storm::Storm;

const FAULTS_PER_PUSH: u64 = 8;
const FAULTS_PER_DEED: u64 = 3;
const LOG_LINES: usize = 6000;
const LABEL: &str = "strict";
const OTHER_BASE: &str = "next";
/// Every script leaves a daemon behind that holds the lock `$OUT/alive`.
const PIPELINE: &str = r#"
triggers: {push: false}
targets:
  nvidia: {archs: [sm_75, sm_90]}
jobs:
  build:
    artifacts: [built]
    run:
      - &talk setsid flock --shared $OUT/alive sleep 1000 & seq 1 3000; sleep 0.4; seq 3001 6000
      - cp change built
  test:
    needs: build
    gpus: 1
    run: [*talk, cmp -s change built, test ! -e broken-$WEFT_ARCH]
  strict: {per: run, when: {labels: strict}, run: [*talk, test ! -e sloppy]}
  compat: {per: run, when: {branches: [next]}, run: [*talk, test ! -e sloppy]}
"#;

/// The cells that a pull request must pass.
fn required_cells(base: &str, is_labelled: bool) -> Vec<&'static str> {
    let mut cells = vec!["build/sm_75", "build/sm_90", "test/sm_75", "test/sm_90"];
    cells.extend(is_labelled.then_some("strict"));
    cells.extend((base == OTHER_BASE).then_some("compat"));
    cells
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_promise_holds_after_a_storm_of_faults() {
    let Some(clock) = WallClock::new() else {
        return;
    };
    let mut random = fastrand::Rng::with_seed(setting("WEFT_SEED", 1));
    // Its own, since it gets killed.
    let folder = scratch();
    let postgres = PrivatePostgres::start(folder.path(), Durability::Durable)
        .await
        .unwrap();
    let proxy = Proxy::start(&postgres.url()).await;
    let database = proxy.url();
    let settings = move |config: &mut weft_server::Config| {
        config.database_url = Some(database.into());
        config.lease = Duration::from_secs(3);
        config.reconcile = Duration::from_secs(3);
    };
    let weft = clock
        .govern(Weft::with(PIPELINE))
        .file("change", "none")
        .config(settings)
        .start()
        .await;
    weft.commit(OTHER_BASE, &[("ahead", "")]).await;
    history::record(&postgres.url()).await;
    let second = weft.another_server().await;
    let network = Network::start([weft.url.clone(), second.url.clone()], weft.http()).await;
    weft.github
        .send_webhooks_to(&format!("{}/webhooks/github", network.url));
    let mut people = People::new(weft.repo.clone(), &network.url);
    let mut storm = Storm::new(weft, second, network, postgres.url(), proxy, clock).await;

    for fault in 0..setting("WEFT_FAULTS", 48) {
        if fault % FAULTS_PER_PUSH == 0 {
            people.open_pull(&mut random);
        } else if fault % FAULTS_PER_DEED == 0 {
            people.meddle(&mut random);
        }
        storm.strike(&mut random).await;
    }
    storm.calm().await;
    people.finish().await;

    // These connections are never closed, so the last pull request needs the servers to give up on them.
    storm.proxy.silence();
    people.open_pull(&mut random);
    people.finish().await;
    promises::check(&storm, &people).await;
}
