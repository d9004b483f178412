//! A task can run twice, as when its server stops before it has recorded its end. A command still acts once.

use weft_demo::github::MAINTAINER;
use weft_protocol::{RunEvent, RunStatus};

use super::*;

/// Comments, and keeps a copy of every task that is stored from then on. Gives the comment's id.
async fn order(weft: &Weft, pull: &Pull, command: &str) -> i64 {
    let keep_copies = "
        create table copies (like tasks);
        create function keep_copy() returns trigger language plpgsql as $$ begin
            insert into copies select new.*;
            return null;
        end $$;
        create trigger keep_copy after insert on tasks for each row execute function keep_copy();";
    sqlx::raw_sql(keep_copies)
        .execute(&mut weft.database.connect().await)
        .await
        .unwrap();
    let comment = pull.comment(MAINTAINER, command).await.unwrap();
    caught_up(weft).await;
    comment
}

/// Runs the tasks of a comment again.
async fn replay(weft: &Weft, comment: i64) {
    caught_up(weft).await;
    let insert = "insert into tasks select * from copies where strpos(payload::text, $1) > 0 on conflict do nothing";
    let stored = sqlx::query(insert)
        .bind(comment.to_string())
        .execute(&mut weft.database.connect().await)
        .await;
    assert_ne!(
        stored.unwrap().rows_affected(),
        0,
        "no task names the comment"
    );
    let_pass(weft, MINUTE).await;
    caught_up(weft).await;
}

#[tokio::test]
async fn a_retry_whose_task_runs_twice_retries_once() {
    let weft = with_app(PIPELINE).await;
    let pull = open(&weft, BROKEN).await;
    gate_becomes(&weft, &pull.head(), State::Failed).await;
    let comment = order(&weft, &pull, "/weft retry").await;
    assert_eq!(
        ended_on(&weft, &pull.head()).await.head.status,
        RunStatus::Failed
    );

    replay(&weft, comment).await;
    assert_eq!(
        cell(&ended_on(&weft, &pull.head()).await, "check")
            .attempts
            .len(),
        2
    );
    assert_eq!(audited(&weft, "run.retry").await.len(), 1);
    assert_eq!(pull.reactions(comment), ["+1"]);
}

#[tokio::test]
async fn a_pick_whose_task_runs_twice_validates_once() {
    let weft = story(PIPELINE, Access::App).start().await;
    weft.repo.create_branch("rel-1.0", "main").await.unwrap();
    let pull = open(&weft, FINE).await;
    pull.merge().await.unwrap();
    let comment = order(&weft, &pull, "/weft pick rel-1.0").await;

    replay(&weft, comment).await;
    assert_eq!(
        weft.runs()
            .await
            .iter()
            .filter(|run| run.event == RunEvent::Pick)
            .count(),
        1
    );
    assert_eq!(audited(&weft, "pick.start").await.len(), 1);
    assert_eq!(pull.reactions(comment), ["+1"]);
}
