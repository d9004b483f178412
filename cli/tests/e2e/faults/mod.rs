//! Real servers, workers and Postgres do many runs under a seeded storm of faults, and then every promise is checked.
//! `WEFT_FAULTS` sets the number of faults, and `WEFT_SEED` their order.

mod network;
mod promises;
mod storm;

use std::time::Duration;

use weft_server::{Durability, PrivatePostgres};

use crate::harness::*;
use network::Network;
use storm::Storm;

const FAULTS_PER_PUSH: u64 = 8;
const LOG_LINES: usize = 6000;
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
"#;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_promise_holds_after_a_storm_of_faults() {
    let (faults, mut random) = (setting("WEFT_FAULTS", 48), fastrand::Rng::with_seed(setting("WEFT_SEED", 1)));
    // Its own, since it gets killed.
    let folder = scratch();
    let postgres = PrivatePostgres::start(folder.path(), Durability::Durable).await.unwrap();
    let database = postgres.url();
    let settings = move |config: &mut weft_server::Config| {
        config.database_url = Some(database.into());
        (config.lease, config.reconcile) = (Duration::from_secs(3), Duration::from_secs(3));
    };
    let weft = Weft::with(PIPELINE).file("change", "none").config(settings).as_process().start().await;
    promises::watch_finished_states(&postgres.url()).await;
    let second = weft.another_server().await;
    let network = Network::start([weft.url.clone(), second.url.clone()], weft.http()).await;
    weft.github.send_webhooks_to(&format!("{}/webhooks/github", network.url));
    let mut storm = Storm::new(weft, second, network, postgres.url()).await;

    let mut pushes = Vec::new();
    for fault in 0..faults {
        if fault % FAULTS_PER_PUSH == 0 {
            let broken = random.u8(..4) == 0;
            pushes.push(tokio::spawn(push(storm.weft.repo.clone(), fault, broken, random.u8(..3) == 0)));
        }
        storm.strike(&mut random).await;
    }
    storm.calm().await;
    let mut broken = Vec::new();
    for push in pushes {
        broken.extend(within("a push", push).await.unwrap());
    }
    promises::check(&storm, &broken).await;
}

/// Opens a pull request, and may push to it `again` at once. Gives the commits on which a test must fail.
async fn push(repo: weft_demo::github::Repo, number: u64, broken: bool, again: bool) -> Vec<String> {
    let text = number.to_string();
    let files = [("change", text.as_str()), (if broken { "broken-sm_75" } else { "sound" }, "")];
    let pull = repo.open_pull("Change", &files).await.unwrap();
    let mut heads = vec![pull.head()];
    if again {
        tokio::time::sleep(Duration::from_secs(1)).await;
        heads.push(pull.push("Change again", &[("change", &format!("{text} again"))]).await.unwrap());
    }
    if broken { heads } else { Vec::new() }
}
