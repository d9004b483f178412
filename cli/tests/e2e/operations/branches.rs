//! A repository with many branches.

use crate::harness::*;

/// One fetch asks what the remote can do, then for its refs, and then for objects.
const REQUESTS_OF_A_FETCH: usize = 3;

#[tokio::test]
async fn many_branches_that_reconciliation_finds_cost_one_fetch() {
    let weft = story("jobs: {check: {per: run, run: x}}", Access::Token)
        .start()
        .await;
    caught_up(&weft).await;
    weft.github.faults(|faults| faults.drop_deliveries = true);
    for number in 0..30 {
        weft.commit(&format!("topic-{number}"), &[("a.c", &number.to_string())])
            .await;
    }
    let tested = weft.commit("rel-1.0", &[("VERSION", "1.0")]).await;

    let before = weft.github.git_requests();
    reconciled(&weft).await;
    let requests = weft.github.git_requests() - before;
    assert!(requests <= REQUESTS_OF_A_FETCH, "{requests} requests");
    assert_eq!(
        Vec::from_iter(weft.runs().await.into_iter().map(|run| run.commit)),
        [tested]
    );
}
