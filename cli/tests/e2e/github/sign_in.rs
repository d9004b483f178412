//! People sign in with GitHub, and see and do what their access there allows.

use reqwest::Response;
use reqwest::header::{COOKIE, LOCATION, SET_COOKIE};
use weft_demo::github::{MAINTAINER, OUTSIDER, STRANGER};

use super::*;

/// Keeps Weft's cookie, and follows redirects only when told to.
struct Person<'a> {
    weft: &'a Weft,
    cookie: String,
}

impl<'a> Person<'a> {
    /// Goes as far as the address that GitHub sends the browser back to.
    async fn leave(weft: &'a Weft, login: &str) -> (Self, String) {
        let mut person = Self {
            weft,
            cookie: String::new(),
        };
        weft.github.browse_as(login);
        assert_says(
            &person.get("/login").await.text().await.unwrap(),
            &["Sign in with GitHub"],
        );
        let github = location(&person.get("/login/github?next=/runs/1").await);
        let back = location(&weft.http().get(github).send().await.unwrap());
        (person, back.strip_prefix(&weft.url).unwrap().to_owned())
    }

    async fn sign_in(weft: &'a Weft, login: &str) -> Self {
        let (mut person, back) = Self::leave(weft, login).await;
        assert_eq!(location(&person.get(&back).await), "/runs/1");
        person
    }

    async fn get(&mut self, path: &str) -> Response {
        let request = self
            .weft
            .http()
            .get(format!("{}{path}", self.weft.url))
            .header(COOKIE, &self.cookie);
        let response = request.send().await.unwrap();
        if let Some(cookie) = response.headers().get(SET_COOKIE) {
            self.cookie = cookie
                .to_str()
                .unwrap()
                .split(';')
                .next()
                .unwrap()
                .to_owned();
        }
        response
    }

    async fn status(&mut self, path: &str) -> u16 {
        self.get(path).await.status().as_u16()
    }

    async fn approve(&mut self) -> u16 {
        let page = self.get("/").await.text().await.unwrap();
        let csrf = page
            .split(r#"name="csrf" value=""#)
            .nth(1)
            .unwrap()
            .split('"')
            .next()
            .unwrap();
        let request = self
            .weft
            .http()
            .post(format!("{}/runs/1/approve", self.weft.url))
            .header(COOKIE, &self.cookie);
        request
            .form(&[("csrf", csrf)])
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    }
}

fn location(response: &Response) -> String {
    let location = response
        .headers()
        .get(LOCATION)
        .unwrap_or_else(|| panic!("no redirect: {response:?}"));
    location.to_str().unwrap().to_owned()
}

async fn with_a_forks_run() -> Weft {
    let weft = story(PIPELINE, Access::App).start().await;
    gate_becomes(
        &weft,
        &open_from_fork(&weft, FINE).await.head(),
        State::Pending,
    )
    .await;
    weft
}

#[tokio::test]
async fn access_on_github_decides_what_a_person_sees_and_does() {
    let weft = with_a_forks_run().await;
    let mut stranger = Person::sign_in(&weft, STRANGER).await;
    assert_eq!(stranger.status("/runs/1").await, 404);
    let mut reader = Person::sign_in(&weft, OUTSIDER).await;
    assert_eq!(
        (reader.status("/runs/1").await, reader.approve().await),
        (200, 403)
    );
    let mut writer = Person::sign_in(&weft, MAINTAINER).await;
    assert_eq!(
        (writer.approve().await, writer.status("/github/setup").await),
        (303, 403)
    );
    assert_eq!(
        weft.latest(1).await.approved_by.as_deref(),
        Some(MAINTAINER)
    );

    weft.repo.make_public().await.unwrap();
    caught_up(&weft).await;
    assert_eq!(
        (stranger.status("/runs/1").await, stranger.approve().await),
        (200, 403)
    );
    contract::check(&weft.github);
}

#[tokio::test]
async fn lost_access_is_lost_here_within_minutes_but_not_through_an_outage() {
    let weft = with_a_forks_run().await;
    let mut person = Person::sign_in(&weft, MAINTAINER).await;
    let mut later = async || {
        weft.clock.advance(Duration::from_secs(6 * 60));
        person.status("/runs/1").await
    };
    weft.github.faults(|faults| faults.outage = true);
    assert_eq!(later().await, 200);
    weft.github.faults(|faults| faults.outage = false);
    weft.repo.set_access(MAINTAINER, "none");
    assert_eq!(later().await, 404);
    weft.github.expire_tokens();
    assert_eq!(later().await, 303, "a revoked token signs them out");
}

#[tokio::test]
async fn a_sign_in_works_once_and_only_in_the_browser_that_began_it() {
    let weft = with_a_forks_run().await;
    let (mut person, back) = Person::leave(&weft, MAINTAINER).await;
    let (mut other, _) = Person::leave(&weft, OUTSIDER).await;
    assert_eq!(other.status(&back).await, 403);

    let before = person.cookie.clone();
    assert_eq!(person.status(&back).await, 303);
    person.cookie = before;
    assert_says(
        &person.get(&back).await.text().await.unwrap(),
        &["bad verification code"],
    );
}
