//! The `/weft` commands.

use weft_demo::github::{MAINTAINER, OUTSIDER, OWNER, STRANGER};
use weft_protocol::{CellStatus, RunStatus};

use super::*;

fn last_reply(pull: &Pull) -> String {
    pull.replies().pop().unwrap_or_default()
}

#[tokio::test]
async fn an_approval_binds_a_person_with_write_access_to_one_commit() {
    let weft = with_app(PIPELINE).await;
    weft.repo.make_public().await.unwrap();
    let pull = open_from_fork(&weft, FINE).await;
    let first = pull.head();
    let approve = format!("/weft approve {first}");
    assert_says(
        &gate_becomes(&weft, &first, State::Pending).await.title,
        &[&approve],
    );
    assert_says(&last_reply(&pull), &[&approve]);

    for login in [OUTSIDER, STRANGER, STRANGER] {
        assert_eq!(say(&weft, &pull, login, &approve).await, "-1");
    }
    assert_eq!(
        pull.replies().len(),
        3,
        "the report, and one refusal for each person"
    );
    assert_eq!(
        say(&weft, &pull, MAINTAINER, &approve[..21]).await,
        "confused"
    );
    assert_says(&last_reply(&pull), &[&approve]);
    assert_eq!(
        weft.latest(1).await.head.status,
        RunStatus::AwaitingApproval
    );

    assert_eq!(
        say(
            &weft,
            &pull,
            MAINTAINER,
            &format!("Looks safe.\r\n{approve}\r\n")
        )
        .await,
        "+1"
    );
    gate_becomes(&weft, &first, State::Passed).await;
    assert_eq!(
        audited(&weft, "run.approve").await,
        [(MAINTAINER.into(), format!("run 1, commit {first}"))]
    );

    let second = pull.push("More", BROKEN).await.unwrap();
    assert_eq!(say(&weft, &pull, MAINTAINER, &approve).await, "confused");
    weft.repo.rerun_all(MAINTAINER, &second).await.unwrap();
    caught_up(&weft).await;
    assert_eq!(
        weft.latest(1).await.head.status,
        RunStatus::AwaitingApproval
    );
    weft.repo
        .press(OWNER, &second, "weft", Some("approve"))
        .await
        .unwrap();
    gate_becomes(&weft, &second, State::Failed).await;
    assert_eq!(weft.latest(1).await.approved_by.as_deref(), Some(OWNER));
    contract::check(&weft.github);
}

#[tokio::test]
async fn a_maintainer_cancels_retries_adds_and_waives() {
    let weft = staffed(story(PIPELINE, Access::Token)).await;
    weft.release("hold");
    let pull = open(&weft, BROKEN).await;
    gate_becomes(&weft, &pull.head(), State::Pending).await;
    assert_eq!(say(&weft, &pull, MAINTAINER, "/weft cancel").await, "+1");
    assert_eq!(
        (weft.latest(1).await.head.status, pull.gate().unwrap().state),
        (RunStatus::Cancelled, State::Failed)
    );

    mend(&weft, "hold");
    assert_eq!(
        say(&weft, &pull, MAINTAINER, "/weft retry\n/weft run job=slow").await,
        "+1"
    );
    let id = weft.latest(1).await.head.id;
    weft.until_cell(id, "slow", CellStatus::Passed).await;
    weft.until_cell(id, "check", CellStatus::Failed).await;

    assert_eq!(
        say(
            &weft,
            &pull,
            MAINTAINER,
            "/weft waive job=check because @team says **so**"
        )
        .await,
        "+1"
    );
    assert_says(
        &gate_becomes(&weft, &pull.head(), State::Passed).await.title,
        &["waived, not tested"],
    );
    assert_says(
        &last_reply(&pull),
        &["Waived, not tested", r"@&#8203;team says \*\*so\*\*"],
    );
    assert_eq!(
        pull.replies().len(),
        1,
        "a command that works gets only a reaction"
    );
    for action in ["run.cancel", "run.retry", "run.request", "run.waive"] {
        assert_eq!(audited(&weft, action).await.len(), 1, "{action}");
    }
}

#[tokio::test]
async fn a_mistake_is_answered_with_what_to_do() {
    let weft = with_app(PIPELINE).await;
    let pull = open(&weft, FINE).await;
    gate_becomes(&weft, &pull.head(), State::Passed).await;
    for (comment, reaction, answer) in [
        ("/weft help", "+1", "`/weft waive SELECTOR because REASON`"),
        (
            "/weft rerty",
            "confused",
            "did you mean `/weft retry [SELECTOR]`?",
        ),
        ("/weft retry ampree", "confused", "did you mean `ampere`?"),
        (
            "/weft retry job=none",
            "confused",
            "no finished cell of run 1 matches",
        ),
        ("/weft run job=none", "confused", "matches no cell"),
        ("/weft cancel", "confused", "has already ended"),
    ] {
        assert_eq!(
            say(&weft, &pull, MAINTAINER, comment).await,
            reaction,
            "{comment}"
        );
        assert_says(&last_reply(&pull), &[answer]);
    }
    assert_eq!(
        say(&weft, &pull, MAINTAINER, "> /weft cancel\nWhy did you?").await,
        ""
    );
    pull.close().await.unwrap();
    assert_eq!(
        say(&weft, &pull, MAINTAINER, "/weft retry").await,
        "confused"
    );
    assert_eq!(pull.replies().len(), 7, "Weft does not answer itself");
}

#[tokio::test]
async fn a_waiver_does_not_pass_to_a_commit_that_overtook_it() {
    let weft = with_app(PIPELINE).await;
    let pull = open(&weft, BROKEN).await;
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    weft.github.faults(|faults| faults.drop_deliveries = true);
    let unseen = pull.push("Slip this in", FINE).await.unwrap();
    weft.github.faults(|faults| faults.drop_deliveries = false);

    assert_eq!(
        say(
            &weft,
            &pull,
            MAINTAINER,
            "/weft waive job=check because it is known"
        )
        .await,
        "confused"
    );
    gate_becomes(&weft, &unseen, State::Failed).await;
    assert_says(&last_reply(&pull), &["may be newer than this comment"]);
}
