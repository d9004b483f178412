//! Heartbeats and claims that arrive together, and so share their statements.

use futures::future::join_all;
use reqwest::StatusCode;
use weft_protocol::worker::{Claim, Heartbeat, Phase};
use weft_protocol::{Client, Role, RunnerId};

use crate::harness::*;

const RUNNERS: usize = 12;

struct Member {
    client: Client,
    beat: Heartbeat,
    id: RunnerId,
}

impl Member {
    async fn beat(&self) -> Result<(RunnerId, i64), Option<StatusCode>> {
        let reply = self.client.heartbeat(&self.beat).await;
        reply
            .map(|reply| (reply.runner, reply.resumes))
            .map_err(|error| error.status())
    }
}

/// Working runners named `r00` and so on, each with a token of its own.
async fn fleet(weft: &Weft) -> Vec<Member> {
    let mut members = Vec::new();
    for index in 0..RUNNERS {
        let client = Client::new(&weft.url, weft.token(Role::Worker).await.into()).unwrap();
        let beat = Heartbeat {
            name: format!("r{index:02}"),
            phase: Phase::Working,
            ..serde_json::from_value(crate::api::heartbeat()).unwrap()
        };
        let id = client.heartbeat(&beat).await.unwrap().runner;
        members.push(Member { client, beat, id });
    }
    members
}

#[tokio::test]
async fn each_of_many_heartbeats_gets_its_own_answer_and_is_stored() {
    let weft = Weft::start("jobs: {job: {per: run, run: 'true'}}").await;
    let mut members = fleet(&weft).await;
    let name = members[2].client.identity().await.unwrap().name;
    let tokens = weft.client.tokens().await.unwrap();
    let revoked = tokens.iter().find(|token| token.name == name).unwrap();
    weft.client.revoke_token(revoked.id).await.unwrap();
    members[4].beat.instance = "another".into();
    members[6].beat.machine.paused = Some("its disk is full".into());
    weft.cli("runners resume r08").await.expect_code(0);
    let before = weft.client.runners().await.unwrap();

    let answers = join_all(members.iter().map(Member::beat)).await;

    let after = weft.client.runners().await.unwrap();
    for (index, answer) in answers.into_iter().enumerate() {
        let expected = match index {
            2 => Err(Some(StatusCode::UNAUTHORIZED)),
            4 => Err(Some(StatusCode::CONFLICT)),
            _ => Ok((members[index].id, i64::from(index == 8))),
        };
        assert_eq!(answer, expected, "runner {index}");
        let was_seen = after[index].seen_at > before[index].seen_at;
        assert_eq!(was_seen, answer.is_ok(), "runner {index}");
        assert_eq!(after[index].machine.paused.is_some(), index == 6);
    }
}

#[tokio::test]
async fn each_of_many_repeated_claims_gets_the_attempt_that_it_had() {
    let copies = Vec::from_iter(0..RUNNERS);
    let pipeline =
        format!("jobs: {{job: {{per: run, run: 'true', matrix: {{copy: {copies:?}}}}}}}");
    let weft = Weft::start(&pipeline).await;
    let members = fleet(&weft).await;
    weft.start_run("main").await;
    let claim = async |member: &Member| {
        let claim = Claim {
            runner: member.id,
            key: "the same for all".into(),
            machine: member.beat.machine.clone(),
            free_gpus: Vec::new(),
            taken: Default::default(),
        };
        let assignment = until("a cell", async || {
            member.client.claim(&claim).await.unwrap()
        });
        assignment.await.attempt.id
    };

    let first = join_all(members.iter().map(claim)).await;
    assert_eq!(join_all(members.iter().map(claim)).await, first);
    assert_eq!(
        std::collections::HashSet::<_>::from_iter(first).len(),
        RUNNERS
    );
}

#[tokio::test]
async fn a_heartbeat_leaves_no_connection_open() {
    let weft = Weft::start("jobs: {job: {per: run, run: 'true'}}").await;
    let request = weft
        .http()
        .post(format!("{}/api/v1/worker/heartbeat", weft.url))
        .bearer_auth(weft.token(Role::Worker).await)
        .json(&crate::api::heartbeat());
    let reply = request.send().await.unwrap().error_for_status().unwrap();
    assert_eq!(reply.headers()["connection"], "close");
}
