//! The wall clock is stepped, and no time has passed.

use std::time::Duration;

use chrono::TimeDelta;
use weft_protocol::worker::{Renewal, Verdict};
use weft_protocol::{AttemptStatus, CellStatus, RunStatus};

use crate::harness::*;

const HOUR: TimeDelta = TimeDelta::hours(1);

#[tokio::test]
async fn gates_are_written_and_pushes_run_after_a_step_ahead_and_back() {
    let weft = Weft::start("jobs: {check: {per: run, run: 'true'}}").await;
    weft.worker("box", "").await;
    weft.clock.step(HOUR);
    assert!(weft.verdict(&weft.push(1, &[("a.c", "\n")]).await).await);

    weft.clock.step(-HOUR);
    assert!(weft.verdict(&weft.push(1, &[("b.c", "\n")]).await).await);
    assert!(weft.verdict(&weft.push(2, &[("c.c", "\n")]).await).await);
    let tip = weft.commit("main", &[("d.c", "\n")]).await;
    let run = until("the push's run", async || {
        weft.runs().await.into_iter().find(|run| run.commit == tip)
    })
    .await;
    assert_eq!(weft.finished(run.id).await.head.status, RunStatus::Passed);
}

#[tokio::test]
async fn a_step_ahead_ends_no_healthy_job_and_fails_no_queued_cell() {
    let weft = Weft::start(
        "jobs: {check: {per: run, shards: 2, run: x}, odd: {per: run, runs_on: odd, run: x}}",
    )
    .await;
    let id = weft.start_run("main").await;
    let healthy = weft.puppet("healthy").await;
    let job = healthy.take().await;
    // That this one's attempt is ended shows that the server has looked at them all.
    let lost = weft.puppet("lost").await.take().await.cell.id;

    weft.clock.step(HOUR);
    let mut ticks = 0;
    let run = until("the lost runner to be missed", async || {
        weft.clock.advance(Duration::from_secs(5));
        let run = weft.client.run(id).await.unwrap();
        ticks += 1;
        if ticks % 4 == 0 {
            healthy.beat().await;
            healthy
                .client
                .renew(&job.attempt, &Renewal::default())
                .await
                .unwrap();
        }
        (cell(&run, lost.as_str()).attempts[0].status == AttemptStatus::Errored).then_some(run)
    });
    assert_eq!(
        cell(&run.await, job.cell.id.as_str()).status,
        CellStatus::Running
    );
    healthy.finish(&job, Verdict::Passed).await;
    let run = weft.client.run(id).await.unwrap();
    assert_eq!(
        [lost.as_str(), "odd"].map(|id| cell(&run, id).status),
        [CellStatus::Queued; 2]
    );
}
