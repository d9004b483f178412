//! Picks that the release branch or the default branch has reverted.

use weft_protocol::{PickVerdict, Role};

use super::*;

/// #1 has the release's label, and #2 has brought it to the branch. Main has reverted it in #3.
async fn with_a_reverted_pick() -> Weft {
    let weft = Weft::with(&pipeline("")).file("c.c", "c1\n").start().await;
    let weft = weft.with_release().await;
    weft.worker("box", BOX).await;
    let pull = weft.merge("c.c", "c2\n").await;
    pull.label("release:1.0").await.unwrap();
    weft.land("1").await;
    weft.revert(&pull, "c.c", "c1\n").await;
    weft
}

#[tokio::test]
async fn a_label_leaves_out_what_the_branch_reverted_and_naming_it_warns() {
    let weft = with_a_reverted_pick().await;
    weft.land("3").await;
    let next = weft.merge("d.c", "x\n").await;
    next.label("release:1.0").await.unwrap();

    let round = weft.pick("--label release:1.0 --dry-run", 0).await;
    assert_eq!(pick_statuses(&round), "#5 applied");
    assert_holds(
        &round.warnings[0],
        &["#1 was reverted here by #3, so it is left out"],
    );
    let board = weft.board(RELEASE, 1).await;
    let numbers = [&board.unpicked, &board.reverted_here]
        .map(|items| Vec::from_iter(items.iter().map(|it| it.number)));
    assert_eq!((numbers, board.followed_up.len()), ([vec![5], vec![1]], 0));

    let named = weft.pick("1 --label release:1.0 --open-pr", 0).await;
    assert_eq!(pick_statuses(&named), "#1 applied, #5 applied");
    assert_eq!(
        named.warnings,
        ["#1 was reverted here by #3, and this batch brings it back"]
    );
    let body = weft.repo.pull(named.pull_request.unwrap().number.0).body();
    assert_holds(&body, &["#1 was reverted here by #3"]);
}

#[tokio::test]
async fn a_pick_that_main_reverted_holds_the_release_up_until_it_is_accepted() {
    let weft = with_a_reverted_pick().await;
    weft.repo
        .push("main", "Mend the build after #1 (#40)", &[("e.c", "x")])
        .await
        .unwrap();
    weft.run(RELEASE).await;
    let board = weft.cli("release rel-1.0").await.expect_code(1);
    assert_holds(
        &board.stdout,
        &[
            "rel-1.0 has #1, which was reverted by #3",
            "later fix #40",
            "--accept 1 --reason",
        ],
    );

    let accept = "release rel-1.0 --accept 1 --reason 'only main calls it'";
    weft.cli(accept)
        .token(weft.token(Role::Viewer).await)
        .await
        .expect_code(3);
    let mistyped = weft.cli(&accept.replace("accept 1", "accept 40")).await;
    mistyped
        .expect_code(2)
        .expect_text("#40 is not a pick on rel-1.0 that main has reverted");
    weft.cli(accept)
        .await
        .expect_code(0)
        .expect_text("accepted by admin: only main calls it");
    assert_eq!(
        weft.board(RELEASE, 0).await.reasons[1],
        "Reverted since, and accepted: #1."
    );
    let log = weft.client.audit_log().await.unwrap();
    assert_eq!(
        log[0].detail,
        "#1 stays on rel-1.0 in spite of #3: only main calls it"
    );

    weft.repo
        .push("main", "Revert #1 for good (#41)", &[("f.c", "x")])
        .await
        .unwrap();
    assert!(
        weft.board(RELEASE, 1).await.followed_up[0]
            .accepted
            .is_none()
    );
}

#[tokio::test]
async fn a_pick_is_taken_back_through_a_validated_pull_request() {
    let weft = with_a_reverted_pick().await;
    let report = weft.pick("1 --revert --open-pr", 0).await;
    assert_eq!((report.revert, report.verdict), (true, PickVerdict::Passed));
    let pull = weft.repo.pull(report.pull_request.unwrap().number.0);
    assert_eq!(pull.title(), "Revert #1 on rel-1.0");
    weft.verdict(&pull.head().parse().unwrap()).await;
    pull.merge().await.unwrap();

    weft.run(RELEASE).await;
    let board = weft.board(RELEASE, 0).await;
    assert_eq!(
        (board.followed_up.len(), board.reverted_here[0].number),
        (0, 1)
    );
    assert!(board.validations[0].revert, "{:?}", board.validations);
    let again = weft.cli("pick 1 --revert --onto rel-1.0").await;
    again.expect_code(2).expect_text("rel-1.0 does not have #1");
}

#[tokio::test]
async fn taking_a_pick_back_is_blamed_for_what_it_breaks() {
    let weft = Weft::start(&pipeline("test ! -e calls-b || test -e b.c || exit 1")).await;
    let weft = weft.with_release().await;
    weft.worker("box", BOX).await;
    for path in ["a.c", "b.c", "calls-b"] {
        weft.merge(path, "x\n").await;
    }
    weft.land("1 2 3").await;
    let taken_back = weft.cli("pick 1 2 --revert --onto rel-1.0").await;
    assert_holds(
        &taken_back.expect_code(1).stdout,
        &[
            "Taking back #2 breaks",
            "To drop the culprit, #2:\n  weft pick 1 --onto rel-1.0 --revert",
        ],
    );
}
