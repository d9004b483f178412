//! What reconciliation costs of GitHub's quota.

use std::time::Duration;

use super::*;

const RECONCILE: Duration = Duration::from_secs(5 * 60);

async fn start(access: Access) -> Weft {
    let weft = story(PIPELINE, access)
        .config(|config| config.reconcile = RECONCILE)
        .start()
        .await;
    caught_up(&weft).await;
    weft
}

/// The requests that count in an hour, at the start of which an App's token is replaced.
async fn spent_in_an_hour(weft: &Weft) -> u32 {
    let before = weft.github.quota_spent();
    weft.github.expire_tokens();
    for _ in 0..12 {
        let_pass(weft, RECONCILE).await;
    }
    weft.github.quota_spent() - before
}

fn lists(weft: &Weft) -> usize {
    weft.github
        .exchanges()
        .iter()
        .filter(|it| it.path.ends_with("/pulls"))
        .count()
}

/// `WEFT_TEST_REPOSITORIES=500` gives the manual's figure.
#[tokio::test]
async fn idle_repositories_cost_next_to_nothing() {
    let count = std::env::var("WEFT_TEST_REPOSITORIES").map_or(4, |count| count.parse().unwrap());
    for (access, most) in [(Access::Token, 0), (Access::App, 1 + count / 100)] {
        let weft = start(access).await;
        for number in 1..count {
            let name = format!("acme/idle-{number}");
            let repo = weft
                .github
                .create_repo(&name, &[(".weft.yml", PIPELINE)])
                .await
                .unwrap();
            weft.github.faults(|faults| faults.hold_deliveries = true);
            match access {
                Access::App => repo.install().await.unwrap(),
                _ => drop(
                    weft.client
                        .add_repo(&weft_protocol::AddRepo::new(name.parse().unwrap()))
                        .await
                        .unwrap(),
                ),
            }
        }
        weft.github.release_deliveries().await;
        caught_up(&weft).await;
        let_pass(&weft, 30 * MINUTE).await;
        let spent = spent_in_an_hour(&weft).await;
        println!("{count} idle repositories spent {spent} requests in an hour");
        assert!(spent <= most, "{spent} requests");
    }
}

#[tokio::test]
async fn an_idle_repository_that_stirs_is_polled_again_without_any_event() {
    let weft = start(Access::App).await;
    spent_in_an_hour(&weft).await;
    let before = lists(&weft);
    spent_in_an_hour(&weft).await;
    assert_eq!(lists(&weft), before);
    weft.github.faults(|faults| faults.drop_deliveries = true);
    let pull = open_from_fork(&weft, FINE).await;
    for _ in 0..2 {
        let_pass(&weft, RECONCILE).await;
    }
    caught_up(&weft).await;
    assert!(pull.gate().is_some());
}

#[tokio::test]
async fn an_unchanged_list_of_several_pages_is_still_read_whole() {
    let weft = start(Access::Token).await;
    weft.github.faults(|faults| faults.page_size = Some(1));
    let (oldest, _) = (open(&weft, FINE).await, open(&weft, BROKEN).await);
    caught_up(&weft).await;
    let_pass(&weft, RECONCILE).await;
    assert_eq!(spent_in_an_hour(&weft).await, 0);
    weft.github.faults(|faults| faults.drop_deliveries = true);
    oldest.set_title("Another title").await.unwrap();
    let_pass(&weft, RECONCILE).await;
    assert_eq!(weft.latest(1).await.head.title, "Another title");
}

#[tokio::test]
async fn polling_leaves_the_last_of_the_quota_to_gates() {
    for access in [Access::Token, Access::App] {
        let weft = start(access).await;
        weft.github.limit_quota(30);
        open(&weft, FINE).await;
        caught_up(&weft).await;
        let before = weft.github.exchanges().len();
        for _ in 0..6 {
            let_pass(&weft, RECONCILE).await;
        }
        let later = weft.github.exchanges().split_off(before);
        assert!(
            later.iter().all(|it| it.path.starts_with("/app")),
            "{later:?}"
        );
        let pull = open(&weft, DOCS).await;
        gate_becomes(&weft, &pull.head(), State::Passed).await;
    }
}

#[tokio::test]
async fn a_repository_without_pull_requests_is_no_failure_and_one_that_fails_is_asked_ever_less() {
    let weft = start(Access::Token).await;
    let asked_in = async |minutes: u32| {
        let before = lists(&weft);
        for _ in 0..2 * minutes {
            let_pass(&weft, MINUTE / 2).await;
        }
        lists(&weft) - before
    };
    weft.github.faults(|faults| faults.fail_pull_reads = true);
    let failing = asked_in(20).await;
    assert!((5..=7).contains(&failing), "{failing}");
    weft.repo.turn_pulls_off();
    assert!(asked_in(10).await <= 2);
    let failures: i32 = sqlx::query_scalar("select failed_polls from repos")
        .fetch_one(&mut weft.database.connect().await)
        .await
        .unwrap();
    assert_eq!(failures, 0);
    weft.cli("doctor --github")
        .await
        .expect_text("pull requests are turned off");
}
