//! Repositories come, change their names and go.

use weft_demo::github::MAINTAINER;
use weft_protocol::RunStatus;

use super::*;

async fn names(weft: &Weft) -> Vec<String> {
    caught_up(weft).await;
    weft.client
        .repos()
        .await
        .unwrap()
        .iter()
        .map(|repo| repo.name.to_string())
        .collect()
}

#[tokio::test]
async fn old_pull_requests_run_only_when_they_change_or_someone_asks() {
    let weft = story(PIPELINE, Access::App).start_empty().await;
    let mut pulls = Vec::new();
    for file in ["a.c", "b.c", "c.c"] {
        pulls.push(open(&weft, &[(file, "\n")]).await);
    }
    weft.repo.install().await.unwrap();
    assert_eq!(names(&weft).await, [REPO]);
    pulls[0].comment(MAINTAINER, "Any news?").await.unwrap();
    reconciled(&weft).await;
    assert_eq!((weft.runs().await.len(), writes(&weft)), (0, 0));

    weft.github.faults(|faults| faults.drop_deliveries = true);
    pulls[1].push("News", FINE).await.unwrap();
    weft.github.faults(|faults| faults.drop_deliveries = false);
    reconciled(&weft).await;
    assert_eq!(say(&weft, &pulls[2], MAINTAINER, "/weft retry").await, "+1");
    assert_eq!(
        pulls
            .iter()
            .map(|pull| pull.gate().is_some())
            .collect::<Vec<_>>(),
        [false, true, true]
    );
}

#[tokio::test]
async fn a_pull_request_that_overtakes_the_installation_runs() {
    let weft = story(PIPELINE, Access::App).start_empty().await;
    caught_up(&weft).await;
    weft.github.faults(|faults| faults.drop_deliveries = true);
    weft.repo.install().await.unwrap();
    weft.github.faults(|faults| faults.drop_deliveries = false);
    gate_becomes(&weft, &open(&weft, FINE).await.head(), State::Pending).await;
}

#[tokio::test]
async fn renames_and_transfers_are_followed_with_or_without_their_events() {
    for access in [Access::App, Access::Token] {
        let weft = staffed(story(PIPELINE, access)).await;
        weft.release("hold");
        let pull = open(&weft, FINE).await;
        gate_becomes(&weft, &pull.head(), State::Pending).await;
        weft.github.faults(|faults| faults.drop_deliveries = true);
        weft.repo.rename("acme/ops").await.unwrap();
        mend(&weft, "hold");
        gate_becomes(&weft, &pull.head(), State::Passed).await;
        assert_eq!(names(&weft).await, ["acme/ops"]);

        weft.github.faults(|faults| faults.drop_deliveries = false);
        weft.repo.rename("labs/ops").await.unwrap();
        assert_eq!(names(&weft).await, ["labs/ops"]);
        gate_becomes(
            &weft,
            &pull.push("More", BROKEN).await.unwrap(),
            State::Failed,
        )
        .await;

        weft.repo.delete().await.unwrap();
        assert_eq!(names(&weft).await, [""; 0]);
    }
}

#[tokio::test]
async fn a_new_repository_under_an_old_name_inherits_nothing() {
    let weft = story(PIPELINE, Access::App).start().await;
    weft.cli("secret set HUB_KEY")
        .stdin("correct-horse")
        .await
        .expect_code(0);
    weft.repo.delete().await.unwrap();
    weft.github
        .create_repo(REPO, FINE)
        .await
        .unwrap()
        .install()
        .await
        .unwrap();
    assert_eq!(names(&weft).await, [REPO]);
    assert_eq!(
        weft.cli("secret list --json")
            .await
            .json::<Vec<serde_json::Value>>()
            .len(),
        0
    );
}

#[tokio::test]
async fn uninstalling_stops_runs_and_a_removal_by_an_admin_lasts() {
    let weft = story(PIPELINE, Access::App).start().await;
    weft.github.faults(|faults| faults.page_size = Some(1));
    weft.github
        .create_repo("acme/other", FINE)
        .await
        .unwrap()
        .install()
        .await
        .unwrap();
    gate_becomes(&weft, &open(&weft, FINE).await.head(), State::Pending).await;
    weft.repo.uninstall().await.unwrap();
    assert_eq!(names(&weft).await, ["acme/other"]);
    assert_eq!(
        weft.client.run(1.into()).await.unwrap().head.status,
        RunStatus::Cancelled
    );

    weft.cli("repo remove acme/other").await.expect_code(0);
    weft.repo.install().await.unwrap();
    reconciled(&weft).await;
    assert_eq!(names(&weft).await, [REPO]);
    contract::check(&weft.github);
}

#[tokio::test]
async fn two_who_add_a_repository_at_once_both_succeed() {
    let weft = story(PIPELINE, Access::Token).start_empty().await;
    let mut database = weft.database.connect().await;
    // Indexes are written oldest first, so this holds an insert between its GitHub id and its name.
    let stall = "create function stall(id bigint) returns bigint immutable language plpgsql
                     as 'begin perform pg_advisory_xact_lock_shared(7); return id; end';
                 create index on repos (stall(id));
                 drop index repos_name; create unique index repos_name on repos (lower(name));
                 select pg_advisory_lock(7)";
    sqlx::raw_sql(stall).execute(&mut database).await.unwrap();
    let adding = [(); 2].map(|()| weft.cli(&format!("repo add {REPO}")).spawn());
    let waiting = "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    until("both to wait", async || {
        sqlx::query_scalar::<_, i64>(waiting)
            .fetch_one(&mut database)
            .await
            .unwrap()
            == 2
    })
    .await;
    drop(database);
    for process in adding {
        assert_eq!(process.wait().await, Some(0));
    }
    assert_eq!(names(&weft).await, [REPO]);
}

#[tokio::test]
async fn adding_a_repository_without_access_is_a_mistake_and_not_an_outage() {
    let weft = story(PIPELINE, Access::App).start_empty().await;
    let repo = weft_protocol::AddRepo::new(REPO.parse().unwrap());
    let refusal = weft.client.add_repo(&repo).await.unwrap_err();
    assert!(
        !refusal.is_transient() && refusal.to_string().contains("install the App"),
        "{refusal}"
    );
}
