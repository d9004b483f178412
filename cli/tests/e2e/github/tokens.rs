//! A new installation token takes a moment to be accepted, so replacing it does not help.

use super::*;

/// Lets a second pass at a time, so that tokens stay young.
async fn tick_until(weft: &Weft, what: &str, done: impl AsyncFn() -> bool) {
    until(what, async || {
        let_pass(weft, Duration::from_secs(1)).await;
        done().await
    })
    .await;
}

/// Installs the App and has a pull request planned. Gives the number of tokens that this took.
async fn tokens_to_get_going(refusals: u32) -> usize {
    let weft = story(PIPELINE, Access::App).start_empty().await;
    weft.github
        .faults(|faults| faults.refuse_new_tokens = refusals);
    weft.repo.install().await.unwrap();
    tick_until(&weft, "the repository", async || {
        !weft.client.repos().await.unwrap().is_empty()
    })
    .await;
    let pull = open(&weft, FINE).await;
    tick_until(&weft, "the plan", async || {
        !weft.latest(1).await.cells.is_empty() && pull.gate().is_some()
    })
    .await;
    assert_eq!(gate_history(&weft, &pull.head()), [State::Pending]);
    weft.github.minted_tokens()
}

#[tokio::test]
async fn a_young_token_that_the_api_and_git_refuse_is_tried_again() {
    assert_eq!(tokens_to_get_going(2).await, tokens_to_get_going(0).await);
}

#[tokio::test]
async fn an_outage_of_git_costs_no_token() {
    let weft = story(PIPELINE, Access::App).start().await;
    let_pass(&weft, 2 * MINUTE).await;
    let minted = weft.github.minted_tokens();
    weft.github.faults(|faults| faults.git_outage = true);
    open(&weft, FINE).await;
    weft.settle().await;

    weft.github.faults(|faults| faults.git_outage = false);
    tick_until(&weft, "the plan", async || {
        !weft.latest(1).await.cells.is_empty()
    })
    .await;
    assert_eq!(weft.github.minted_tokens(), minted);
}
