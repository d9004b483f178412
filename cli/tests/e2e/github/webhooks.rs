//! The webhook route, given what GitHub never sends.

use serde_json::{Value, json};
use weft_demo::github::{WEBHOOK_SECRET, signature};

use super::*;

/// Gives the status, and what the reply says.
pub(super) async fn deliver(
    weft: &Weft,
    event: &str,
    secret: &str,
    body: Vec<u8>,
) -> (u16, String) {
    let request = weft
        .http()
        .post(format!("{}/webhooks/github", weft.url))
        .header("x-github-event", event);
    let response = request
        .header("x-hub-signature-256", signature(secret, &body))
        .body(body)
        .send()
        .await
        .unwrap();
    let (status, reply) = (
        response.status().as_u16(),
        response.json::<Value>().await.unwrap(),
    );
    (
        status,
        reply["outcome"]
            .as_str()
            .or(reply["error"].as_str())
            .unwrap()
            .to_owned(),
    )
}

#[tokio::test]
async fn bad_deliveries_get_clear_answers_and_hold_up_nothing() {
    let weft = story(PIPELINE, Access::Token).start().await;
    let elsewhere =
        json!({"action": "opened", "pull_request": {"number": 1}, "repository": {"id": 7}})
            .to_string();
    let largest = json!({"padding": " ".repeat((25 << 20) - 14)}).to_string();
    for (event, secret, body, status, answer) in [
        (
            "pull_request",
            "wrong",
            "{ not even JSON",
            401,
            "the signature is wrong",
        ),
        (
            "pull_request",
            WEBHOOK_SECRET,
            "{ not even JSON",
            400,
            "not a pull_request event",
        ),
        (
            "pull_request",
            WEBHOOK_SECRET,
            "",
            400,
            "must be a JSON object",
        ),
        (
            "pull_request",
            WEBHOOK_SECRET,
            r#"{"action": "opened"}"#,
            400,
            "missing field `pull_request`",
        ),
        (
            "pull_request",
            WEBHOOK_SECRET,
            r#"{"action": "teleported"}"#,
            202,
            "no use for this event",
        ),
        (
            "pull_request",
            WEBHOOK_SECRET,
            &elsewhere,
            202,
            "has not been added",
        ),
        (
            "pull_request",
            WEBHOOK_SECRET,
            &elsewhere,
            202,
            "delivered before",
        ),
        (
            "from_the_future",
            WEBHOOK_SECRET,
            r#"{"action": 7, "repository": []}"#,
            202,
            "no use for this event",
        ),
        (
            "ping",
            WEBHOOK_SECRET,
            &largest,
            202,
            "no use for this event",
        ),
        (
            "ping",
            WEBHOOK_SECRET,
            &format!("{largest} "),
            413,
            "at most 25 MiB",
        ),
    ] {
        let (got, said) = deliver(&weft, event, secret, body.into()).await;
        assert!(
            got == status && said.contains(answer),
            "expected {status} {answer:?}, and got {got} {said:?}"
        );
    }
    gate_becomes(&weft, &open(&weft, FINE).await.head(), State::Pending).await;
}

#[tokio::test]
async fn with_no_secret_nothing_is_taken() {
    let weft = story(PIPELINE, Access::Nothing).start_empty().await;
    let (status, answer) = deliver(&weft, "ping", "", b"{}".into()).await;
    assert!(
        status == 401 && answer.contains("WEFT_WEBHOOK_SECRET"),
        "{status} {answer}"
    );
}

#[tokio::test]
async fn an_event_is_acknowledged_only_once_it_is_stored() {
    let mut weft = story(PIPELINE, Access::Token).cuttable().start().await;
    weft.github
        .faults(|faults| (faults.drop_deliveries, faults.outage) = (true, true));
    let pull = open(&weft, FINE).await;
    let body = weft
        .github
        .deliveries()
        .pop()
        .unwrap()
        .1
        .to_string()
        .into_bytes();
    weft.database.cut();
    assert_eq!(
        deliver(&weft, "pull_request", WEBHOOK_SECRET, body.clone())
            .await
            .0,
        503
    );
    weft.database.restore();
    let accepted = async || {
        deliver(&weft, "pull_request", WEBHOOK_SECRET, body.clone()).await
            == (202, "accepted".into())
    };
    until("the event to be taken", accepted).await;

    weft.crash().await;
    // With an empty list, reconciliation cannot be what finds it.
    weft.github
        .faults(|faults| (faults.outage, faults.truncate_lists) = (false, Some(0)));
    weft.restart().await;
    gate_becomes(&weft, &pull.head(), State::Pending).await;
}
