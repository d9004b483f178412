//! The comment on the pull request that broke a branch.

use weft_protocol::BisectionStatus;

use super::*;

/// It fails as a compiler would where the commit has `broken`, unless `$OUT` has `mended`, and once for each `$OUT/flake`.
const MATRIX: &str = r#"
targets: {nvidia: {archs: [sm_75, sm_80], toolkits: [12.8]}}
triggers: {pull_request: false}
jobs:
  build:
    run: |
      if [ $WEFT_ARCH = sm_75 ] && { [ -e broken -a ! -e $OUT/mended ] || rm $OUT/flake; }; then
        echo "conv.cu:2:5: error: ask @everyone"; exit 1
      fi
"#;
const TURING: &str = "build/sm_75/cuda-12.8";

async fn start() -> (Weft, Chat) {
    let weft = staffed(story(MATRIX, Access::App)).await;
    let chat = listen(&weft, "--events culprit_found").await;
    pushed(&weft, "main", FINE).await;
    (weft, chat)
}

/// The run of `main`'s tip, once its search has ended.
async fn searched(weft: &Weft) -> Run {
    let id = ended_on(weft, &weft.repo.tip("main").unwrap())
        .await
        .head
        .id;
    let run = until("the search", async || {
        caught_up(weft).await;
        let run = weft.client.run(id).await.unwrap();
        let search = cell(&run, TURING).bisection.as_ref();
        search
            .is_some_and(|search| search.status != BisectionStatus::Running)
            .then_some(run)
    });
    let run = run.await;
    caught_up(weft).await;
    run
}

fn blame(pull: &Pull) -> Vec<String> {
    pull.replies()
        .into_iter()
        .filter(|reply| reply.contains("weft:culprit"))
        .collect()
}

#[tokio::test]
async fn the_culprit_among_several_gets_one_comment_and_a_retry_that_passes_takes_it_back() {
    let (weft, chat) = start().await;
    weft.github.faults(|faults| faults.hold_deliveries = true);
    let guilty = weft
        .repo
        .open_pull("Tell <!channel>", BROKEN)
        .await
        .unwrap();
    let innocent = open(&weft, &[("b.c", "\n")]).await;
    // Its commit's subject names no pull request.
    let culprit = guilty.merge_by_rebase().await.unwrap();
    innocent.merge().await.unwrap();
    weft.github.release_deliveries().await;
    let run = searched(&weft).await;
    pushed(&weft, "main", &[("c.c", "\n")]).await;

    assert_eq!((blame(&guilty).len(), blame(&innocent).len()), (1, 0));
    let reproduce = format!("git checkout {culprit}\nweft exec {TURING}");
    assert_says(
        &blame(&guilty)[0],
        &["broke `main` on sm_75", "conv.cu:2", &reproduce],
    );
    let told = chat.texts("culprit_found");
    assert!(
        told.len() == 1 && told[0].contains(&culprit[..7]) && !told[0].contains("<!"),
        "{told:?}"
    );
    crate::github::contract::check(&weft.github);

    weft.release("mended");
    weft.cli(&format!("retry {}", run.head.id))
        .await
        .expect_code(0);
    weft.finished(run.head.id).await;
    caught_up(&weft).await;
    assert_eq!(blame(&guilty).len(), 1);
    assert_says(&blame(&guilty)[0], &["no longer blames"]);
}

#[tokio::test]
async fn a_pull_request_that_lands_alone_is_blamed_only_if_the_failure_repeats() {
    let (weft, chat) = start().await;
    let unlucky = open(&weft, &[("b.c", "\n")]).await;
    weft.release("flake");
    unlucky.merge().await.unwrap();
    searched(&weft).await;
    assert_eq!((blame(&unlucky).len(), chat.posts().len()), (0, 0));

    pushed(&weft, "main", &[("c.c", "\n")]).await;
    let guilty = open(&weft, BROKEN).await;
    guilty.merge().await.unwrap();
    searched(&weft).await;
    assert_eq!(blame(&guilty).len(), 1);
}

#[tokio::test]
async fn a_subject_that_names_another_pull_request_does_not_blame_it() {
    let (weft, chat) = start().await;
    let named = open(&weft, &[("b.c", "\n")]).await;
    ended_on(&weft, &named.merge().await.unwrap()).await;
    weft.repo
        .push("main", "Follow up (#1)", BROKEN)
        .await
        .unwrap();
    searched(&weft).await;
    assert_eq!((blame(&named).len(), chat.posts().len()), (0, 1));
}
