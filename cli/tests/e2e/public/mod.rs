//! A large public project: who hears of what, who is let in, and what it costs of GitHub's quota.

mod admin_pages;
mod blame;
mod contributors;
mod doctor;
mod marks;
mod notices;
mod quota;
mod trials;

use weft_demo::chat::Chat;
use weft_demo::github::{NewPull, Pull, State};
use weft_protocol::{CellStatus, Run, RunStatus, Sha};

use crate::harness::*;

/// `test` fails while the commit or `$OUT` holds a file named `broken`. A change to the docs runs nothing.
const PIPELINE: &str = r#"
ignore: ["*.md"]
triggers: {push: {narrow: true}}
jobs:
  test: {per: run, run: "test ! -e broken -a ! -e $OUT/broken"}
"#;
const FINE: Files = &[("a.c", "int a;\n")];
const DOCS: Files = &[("notes.md", "Notes\n")];
const BROKEN: Files = &[("broken", "\n")];

async fn staffed(story: Builder) -> Weft {
    let weft = story.start().await;
    weft.fork_worker("box", "--gpu sm_75 --toolkit cuda=12.8")
        .await;
    caught_up(&weft).await;
    weft
}

/// Pushes to a branch, and gives the run once everybody has been told of it.
async fn pushed(weft: &Weft, branch: &str, files: Files<'_>) -> Run {
    let commit = weft.commit(branch, files).await;
    let run = ended_on(weft, commit.as_str()).await;
    caught_up(weft).await;
    run
}

/// A chat that Weft sends to. `flags` are those of `weft notify add`.
async fn listen(weft: &Weft, flags: &str) -> Chat {
    let chat = Chat::start().await.unwrap();
    weft.cli(&format!("notify add {} {flags}", chat.url()))
        .await
        .expect_code(0);
    chat
}

fn events(chat: &Chat) -> Vec<String> {
    let posts = chat.posts().into_iter();
    posts
        .map(|post| post.json["event"].as_str().unwrap().to_owned())
        .collect()
}

async fn set(weft: &Weft, flags: &str) {
    weft.cli(&format!("repo add {REPO} {flags}"))
        .await
        .expect_code(0);
}

/// As anybody can get it.
async fn badge(weft: &Weft, query: &str) -> String {
    let reply = weft
        .http()
        .get(format!("{}/repos/{REPO}/badge.svg{query}", weft.url))
        .send()
        .await
        .unwrap();
    assert_eq!(reply.headers()["content-type"], "image/svg+xml");
    let svg = reply.text().await.unwrap();
    let (_, title) = svg.split_once("<title>").unwrap();
    title.split_once("</title>").unwrap().0.to_owned()
}
