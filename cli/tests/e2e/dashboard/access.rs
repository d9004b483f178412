//! Who may see and do what.

use std::time::Duration;

use reqwest::header::{COOKIE, LOCATION, SET_COOKIE};
use reqwest::{Response, StatusCode};
use weft_demo::github::NewPull;
use weft_protocol::{AddRepo, CreateToken, Role, RunId, RunStatus};

use crate::harness::*;

const ONE_JOB: &str = "triggers: {push: false}\njobs: {hello: {per: run, run: echo hello}}";

/// A browser's cookie, and the CSRF token of the last page that it read.
struct Session<'a> {
    weft: &'a Weft,
    cookie: String,
    csrf: String,
}

impl<'a> Session<'a> {
    async fn anonymous(weft: &'a Weft) -> Self {
        let mut session = Self {
            weft,
            cookie: String::new(),
            csrf: String::new(),
        };
        session.read(session.get("/login").await).await;
        session
    }

    async fn start(weft: &'a Weft, token: &str) -> Self {
        let mut session = Self::anonymous(weft).await;
        session
            .read(session.post("/login", &[("token", token)]).await)
            .await;
        session.read(session.get("/").await).await;
        session
    }

    async fn read(&mut self, response: Response) {
        if let Some(cookie) = response.headers().get(SET_COOKIE) {
            self.cookie = cookie
                .to_str()
                .unwrap()
                .split(';')
                .next()
                .unwrap()
                .to_owned();
        }
        if let Some((_, rest)) = response
            .text()
            .await
            .unwrap()
            .split_once(r#"name="csrf" value=""#)
        {
            self.csrf = rest.split('"').next().unwrap().to_owned();
        }
    }

    async fn get(&self, path: &str) -> Response {
        self.weft
            .http()
            .get(format!("{}{path}", self.weft.url))
            .header(COOKIE, &self.cookie)
            .send()
            .await
            .unwrap()
    }

    async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        let request = self
            .weft
            .http()
            .post(format!("{}{path}", self.weft.url))
            .header(COOKIE, &self.cookie);
        request
            .form(&[&[("csrf", self.csrf.as_str())], fields].concat())
            .send()
            .await
            .unwrap()
    }

    async fn is_signed_in(&self) -> bool {
        self.get("/fleet").await.status() == StatusCode::OK
    }
}

async fn status(weft: &Weft, run: RunId) -> RunStatus {
    weft.client.run(run).await.unwrap().head.status
}

#[tokio::test]
async fn a_repository_is_hidden_until_it_is_made_public_and_the_fleet_stays_hidden() {
    let weft = Weft::start(ONE_JOB).await;
    weft.worker("box", "").await;
    let run = weft.run("main").await;
    let (id, attempt) = (run.head.id, run.cells[0].result.unwrap());
    let mut paths = vec!["/".to_owned(), "/runs".to_owned()];
    paths.extend(["", "/cells/hello", "/export"].map(|path| format!("/runs/{id}{path}")));
    paths.extend(["lines", "log"].map(|path| format!("/attempts/{attempt}/{path}")));
    paths.extend(
        ["", "/branches/main", "/tests", "/flaky", "/workarounds"]
            .map(|path| format!("/repos/{REPO}{path}")),
    );
    let (stranger, viewer) = (
        Session::anonymous(&weft).await,
        weft.token(Role::Viewer).await,
    );
    let with = async |token: &str, path: &str| {
        weft.http()
            .get(format!("{}{path}", weft.url))
            .bearer_auth(token)
            .send()
            .await
            .unwrap()
            .status()
    };

    for path in &paths {
        let refusal = stranger.get(path).await;
        assert!(
            refusal.headers()[LOCATION]
                .to_str()
                .unwrap()
                .starts_with("/login"),
            "{path}"
        );
        assert_eq!(with(&viewer, path).await, StatusCode::OK, "{path}");
    }
    for path in [
        "/runs/999",
        "/repos/acme/other",
        &format!("/attempts/{attempt}/artifacts"),
    ] {
        assert_eq!(
            stranger.get(path).await.status(),
            StatusCode::SEE_OTHER,
            "{path}"
        );
    }
    assert_eq!(with("wrong", "/").await, StatusCode::UNAUTHORIZED);
    assert_eq!(
        with(&weft.token(Role::Worker).await, "/").await,
        StatusCode::FORBIDDEN
    );

    let public = AddRepo {
        public: Some(true),
        ..AddRepo::new(REPO.parse().unwrap())
    };
    weft.client.add_repo(&public).await.unwrap();
    for path in &paths {
        let page = stranger.get(path).await;
        assert_eq!(page.status(), StatusCode::OK, "{path}");
        let policy = page.headers()["content-security-policy"].to_str().unwrap();
        assert!(
            policy.starts_with("default-src 'none'") && !policy.contains("unsafe"),
            "{policy}"
        );
        assert!(!page.text().await.unwrap().contains("/retry"), "{path}");
    }
    assert!(!stranger.is_signed_in().await);
    assert_eq!(
        stranger
            .post(&format!("/runs/{id}/retry"), &[])
            .await
            .status(),
        StatusCode::UNAUTHORIZED
    );
}

#[tokio::test]
async fn an_action_needs_the_role_and_the_form_of_the_same_session() {
    let weft = Weft::start(ONE_JOB).await;
    weft.open(
        NewPull {
            title: "From a fork",
            fork: true,
            ..NewPull::default()
        },
        &[("a.c", "")],
    )
    .await;
    let run = weft.latest(1).await.head.id;
    weft.settle().await;
    let viewer = Session::start(&weft, &weft.token(Role::Viewer).await).await;
    let maintainer = Session::start(&weft, &weft.token(Role::Maintainer).await).await;
    let forged = |csrf: &str| Session {
        weft: &weft,
        cookie: maintainer.cookie.clone(),
        csrf: csrf.to_owned(),
    };

    for session in [&viewer, &forged(""), &forged(&viewer.csrf)] {
        for action in ["approve", "cancel", "retry", "waive"] {
            let answer = session
                .post(
                    &format!("/runs/{run}/{action}"),
                    &[("cells", "all"), ("reason", "no")],
                )
                .await;
            assert_eq!(answer.status(), StatusCode::FORBIDDEN, "{action}");
        }
    }
    assert_eq!(status(&weft, run).await, RunStatus::AwaitingApproval);
    assert!(
        !viewer
            .get(&format!("/runs/{run}"))
            .await
            .text()
            .await
            .unwrap()
            .contains("/approve")
    );
    assert!(
        maintainer
            .get(&format!("/runs/{run}"))
            .await
            .text()
            .await
            .unwrap()
            .contains("/approve")
    );

    maintainer.post(&format!("/runs/{run}/approve"), &[]).await;
    assert_eq!(status(&weft, run).await, RunStatus::Running);
    let answer = maintainer
        .post(&format!("/runs/{run}/cancel"), &[("next", "//example.com")])
        .await;
    assert_eq!(answer.headers()[LOCATION], "/");
    assert_eq!(status(&weft, run).await, RunStatus::Cancelled);
    assert!(
        weft.client
            .audit_log()
            .await
            .unwrap()
            .iter()
            .any(|entry| entry.action == "run.cancel")
    );
}

#[tokio::test]
async fn a_session_ends_by_signing_out_with_its_token_or_with_time() {
    let weft = Weft::start(ONE_JOB).await;
    let visitor = Session::anonymous(&weft).await;
    let answer = visitor
        .post("/login", &[("token", ADMIN_TOKEN), ("next", "/fleet")])
        .await;
    assert_eq!(answer.headers()[LOCATION], "/fleet");
    assert!(
        answer.headers()[SET_COOKIE]
            .to_str()
            .unwrap()
            .ends_with("HttpOnly; SameSite=Lax")
    );
    assert!(
        !visitor.is_signed_in().await,
        "the cookie from before signing in must be worthless"
    );
    let no_form = Session {
        csrf: String::new(),
        ..visitor
    };
    assert_eq!(
        no_form
            .post("/login", &[("token", ADMIN_TOKEN)])
            .await
            .status(),
        StatusCode::FORBIDDEN
    );
    assert!(
        !Session::start(&weft, &weft.token(Role::Worker).await)
            .await
            .is_signed_in()
            .await
    );

    let token = weft
        .client
        .create_token(&CreateToken {
            role: Role::Viewer,
            name: None,
            forks: false,
        })
        .await
        .unwrap();
    let revoked = Session::start(&weft, &format!("\u{feff}{} \r\n", token.token)).await;
    let (leaving, staying) = (
        Session::start(&weft, ADMIN_TOKEN).await,
        Session::start(&weft, ADMIN_TOKEN).await,
    );
    assert!(revoked.is_signed_in().await && leaving.is_signed_in().await);
    weft.client.revoke_token(token.details.id).await.unwrap();
    leaving.post("/logout", &[]).await;
    assert!(
        !revoked.is_signed_in().await
            && !leaving.is_signed_in().await
            && staying.is_signed_in().await
    );
    weft.clock.advance(Duration::from_secs(31 * 24 * 60 * 60));
    assert!(!staying.is_signed_in().await);
}

#[tokio::test]
async fn behind_https_the_cookie_is_bound_to_its_host() {
    let weft = Weft::with(ONE_JOB)
        .config(|config| config.public_url = Some("https://ci.example".into()))
        .start()
        .await;
    let session = Session::start(&weft, ADMIN_TOKEN).await;
    assert!(session.cookie.starts_with("__Host-") && session.is_signed_in().await);
    let ended = session.post("/logout", &[]).await;
    assert!(
        ended.headers()[SET_COOKIE]
            .to_str()
            .unwrap()
            .ends_with("; Secure")
    );
}

#[tokio::test]
async fn a_maintainer_starts_a_run_with_inputs_and_a_viewer_cannot() {
    let inputs = "{channel: {default: beta, options: [beta, rc]}, note: {default: '<b>'}}";
    let job = r#"{per: run, run: 'echo "$WEFT_INPUT_CHANNEL $WEFT_INPUT_NOTE" > $OUT/got'}"#;
    let weft = Weft::start(&format!(
        "triggers: {{push: false, manual: {{inputs: {inputs}}}}}\njobs: {{say: {job}}}"
    ))
    .await;
    weft.worker("box", "").await;
    let path = format!("/repos/{REPO}/run");
    let fields = [
        ("name", "main"),
        ("input.channel", "rc"),
        ("input.note", "$(a) & b"),
    ];
    let viewer = Session::start(&weft, &weft.token(Role::Viewer).await).await;
    assert_eq!(
        viewer.post(&path, &fields).await.status(),
        StatusCode::FORBIDDEN
    );

    let maintainer = Session::start(&weft, &weft.token(Role::Maintainer).await).await;
    let form = maintainer.get(&path).await.text().await.unwrap();
    assert_says(
        &form,
        &[r#"<option value="beta" selected>"#, r#"value="&lt;b&gt;""#],
    );
    let unknown = maintainer
        .get(&format!("{path}?name=nothing"))
        .await
        .text()
        .await
        .unwrap();
    assert_says(&unknown, &["no such tag"]);
    assert_eq!(
        maintainer.post(&path, &fields).await.headers()[LOCATION],
        "/runs/1"
    );
    weft.finished(RunId(1)).await;
    assert_eq!(weft.marks("got"), ["rc $(a) & b"]);
}
