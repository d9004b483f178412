//! Every operation, with every role.

use std::collections::BTreeSet;

use weft_protocol::Role;

use super::description::Operation;
use super::samples;
use super::stage::Stage;

/// The tokens that the operation's own words let in, weakest first.
pub(super) fn allowed(stage: &Stage, operation: &Operation) -> Vec<String> {
    let says = |words: &str| operation.words().contains(words);
    let roles: &[Role] = match () {
        () if says("Role: admin") => &[Role::Admin],
        () if says("Role: maintainer") => &[Role::Admin, Role::Maintainer],
        () if says("Role: viewer") => &[Role::Admin, Role::Maintainer, Role::Viewer],
        () if says("Role: worker") => &[Role::Worker],
        () if says("Any role") => &[Role::Admin, Role::Maintainer, Role::Viewer, Role::Worker],
        () if says("attempt's token") => return vec![stage.job.attempt.token.clone()],
        () => panic!("{} does not say who may use it", operation.name()),
    };
    stage
        .tokens
        .iter()
        .filter(|(role, _)| roles.contains(role))
        .map(|(_, token)| token.clone())
        .collect()
}

#[tokio::test]
async fn every_operation_answers_as_described_and_only_to_the_roles_that_it_names() {
    let mut stage = Stage::set().await;
    let earlier_attempt = stage.job.attempt.token.clone();
    stage.take_another().await;
    let mut callers = vec![
        ("nobody".to_owned(), None),
        ("a stranger".to_owned(), Some("weft_unknown".to_owned())),
        ("another attempt".to_owned(), Some(earlier_attempt)),
        (
            "the attempt".to_owned(),
            Some(stage.job.attempt.token.clone()),
        ),
    ];
    callers.extend(
        stage
            .tokens
            .iter()
            .map(|(role, token)| (role.to_string(), Some(token.clone()))),
    );

    let mut untried: BTreeSet<_> = stage.api.operations.iter().map(Operation::name).collect();
    let mut faults = Vec::new();
    for request in samples::all(&stage) {
        let operation = stage.api.operation(&request);
        untried.remove(&operation.name());
        faults.extend(
            stage
                .api
                .judge_request(&operation, &request)
                .err()
                .map(|fault| format!("{request}: {fault}")),
        );
        let (allowed, mut is_done) = (allowed(&stage, &operation), false);
        for (caller, token) in &callers {
            let reply = stage.send(&request, token.as_deref()).await;
            let may = token.as_ref().is_some_and(|token| allowed.contains(token));
            let is_right = match reply.status {
                401 | 403 => !may,
                200..300 => may && reply.body != b"[]",
                // What one role has done, the next may not be able to do again.
                _ => may && is_done && request.method != "GET",
            };
            is_done |= may;
            let wrong = (!is_right).then(|| {
                format!(
                    "{} {:.200}",
                    reply.status,
                    String::from_utf8_lossy(&reply.body)
                )
            });
            let fault = wrong.or(stage.api.judge_reply(&operation, &reply).err());
            faults.extend(fault.map(|fault| format!("{request} as {caller}: {fault}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(untried.is_empty(), "these need a sample: {untried:?}");
}
