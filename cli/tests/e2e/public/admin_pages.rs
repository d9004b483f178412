//! The pages on which admins manage the server.

use weft_protocol::{Client, Role, RunnerState};

use super::*;

const PAGES: [&str; 6] = [
    "/admin",
    "/admin/repos/acme/kernels",
    "/admin/tokens",
    "/admin/notifications",
    "/admin/runners",
    "/admin/audit",
];

pub(super) async fn get(weft: &Weft, path: &str) -> String {
    let reply = weft
        .http()
        .get(format!("{}{path}", weft.url))
        .bearer_auth(ADMIN_TOKEN)
        .send()
        .await
        .unwrap();
    assert_eq!(reply.status(), 200, "{path}");
    reply.text().await.unwrap()
}

async fn post_as(weft: &Weft, token: &str, path: &str, fields: &[(&str, &str)]) -> (u16, String) {
    let body = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(fields)
        .finish();
    let reply = weft
        .http()
        .post(format!("{}{path}", weft.url))
        .bearer_auth(token)
        .body(body)
        .send()
        .await
        .unwrap();
    (reply.status().as_u16(), reply.text().await.unwrap())
}

/// Sends a form that must be accepted.
pub(super) async fn post(weft: &Weft, path: &str, fields: &[(&str, &str)]) -> String {
    let (status, page) = post_as(weft, ADMIN_TOKEN, path, fields).await;
    assert!(status < 400, "{path}: {page}");
    page
}

fn shown_once(page: &str) -> &str {
    let (_, rest) = page.split_once("shown-once").unwrap();
    rest.split_once("<pre>")
        .unwrap()
        .1
        .split_once("</pre>")
        .unwrap()
        .0
}

#[tokio::test]
async fn only_an_admin_sees_or_changes_anything() {
    let weft = story(PIPELINE, Access::Token).start().await;
    set(&weft, "--public").await;
    let maintainer = weft.token(Role::Maintainer).await;
    for path in PAGES {
        get(&weft, path).await;
        let request = || weft.http().get(format!("{}{path}", weft.url));
        assert_eq!(request().send().await.unwrap().status(), 303);
        assert_eq!(
            request()
                .bearer_auth(&maintainer)
                .send()
                .await
                .unwrap()
                .status(),
            403
        );
    }
    let below = [
        "repos/acme/kernels/public",
        "repos/acme/kernels/secrets",
        "repos/acme/kernels/secrets/remove",
        "tokens/1/revoke",
        "notifications/1/test",
        "notifications/1/remove",
    ];
    let actions = PAGES[..5]
        .iter()
        .map(ToString::to_string)
        .chain(below.map(|path| format!("/admin/{path}")));
    for path in actions {
        assert_eq!(
            post_as(&weft, &maintainer, &path, &[]).await.0,
            403,
            "{path}"
        );
    }
}

#[tokio::test]
async fn an_admin_manages_everything_without_the_command_line() {
    let weft = staffed(story(
        "jobs: {test: {per: run, secrets: [KEY], run: 'printenv KEY > $OUT/key'}}",
        Access::Token,
    ))
    .await;
    let page = post(
        &weft,
        "/admin/tokens",
        &[("role", "viewer"), ("name", "<b>board")],
    )
    .await;
    let viewer = Client::new(&weft.url, shown_once(&page).into()).unwrap();
    assert_eq!(viewer.identity().await.unwrap().role, Role::Viewer);
    assert!(
        !get(&weft, "/admin/tokens")
            .await
            .contains(shown_once(&page))
    );
    let id = weft.client.tokens().await.unwrap().pop().unwrap().id;
    post(&weft, &format!("/admin/tokens/{id}/revoke"), &[]).await;
    assert!(viewer.identity().await.is_err());

    let repo = PAGES[1];
    post(
        &weft,
        &format!("{repo}/secrets"),
        &[("name", " KEY "), ("value", "first\r\nsecond")],
    )
    .await;
    weft.run("main").await;
    assert_eq!(
        std::fs::read_to_string(weft.out.join("key")).unwrap(),
        "first\nsecond\n"
    );
    post(&weft, &format!("{repo}/secrets/remove"), &[("name", "KEY")]).await;
    assert!(!get(&weft, repo).await.contains("secret-KEY"));
    post(
        &weft,
        repo,
        &[("quiet", "on"), ("auto_approve", "members, @outsider")],
    )
    .await;
    let stored = weft.client.repos().await.unwrap().remove(0);
    assert_eq!(
        (stored.quiet, stored.public, stored.auto_approve.len()),
        (true, false, 2)
    );

    let chat = Chat::start().await.unwrap();
    let page = post(
        &weft,
        "/admin/notifications",
        &[("url", chat.url()), ("branch_fixed", "on")],
    )
    .await;
    post(&weft, "/admin/notifications/1/test", &[]).await;
    let sent = chat.posts().remove(0);
    assert_eq!(
        sent.signature,
        weft_demo::github::signature(shown_once(&page), &sent.body)
    );
    post(&weft, "/admin/notifications/1/remove", &[]).await;
    assert!(weft.client.receivers().await.unwrap().is_empty());

    for (draining, state) in [
        ("true", RunnerState::Draining),
        ("false", RunnerState::Idle),
    ] {
        post(
            &weft,
            "/admin/runners",
            &[("name", "box"), ("draining", draining)],
        )
        .await;
        assert_eq!(weft.client.runners().await.unwrap()[0].state, state);
    }
    let log = get(&weft, "/admin/audit").await;
    assert_says(
        &log,
        &[
            "token.revoke",
            "&lt;b&gt;board",
            "secret.set",
            "repo.set",
            "notify.add",
            "runner.drain",
        ],
    );
}

#[tokio::test]
async fn a_refused_form_comes_back_filled_in_but_for_a_secrets_value() {
    let weft = story(PIPELINE, Access::Token).start().await;
    let repo = PAGES[1];
    let fields = [
        ("page", repo),
        ("public", "on"),
        ("auto_approve", "everyone"),
    ];
    let (status, page) = post_as(&weft, ADMIN_TOKEN, repo, &fields).await;
    assert_eq!(status, 400);
    assert_says(
        &page,
        &[
            "is no rule",
            r#"value="everyone""#,
            r#"name="public" checked"#,
        ],
    );
    assert!(!weft.client.repos().await.unwrap()[0].public);

    let fields = [("page", repo), ("name", "1KEY"), ("value", "hunter2")];
    let (_, page) = post_as(&weft, ADMIN_TOKEN, &format!("{repo}/secrets"), &fields).await;
    assert!(page.contains(r#"value="1KEY""#) && !page.contains("hunter2"));
}
