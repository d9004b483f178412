//! A stand-in for a chat's incoming webhook, which keeps what it is sent.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

/// It serves on the loopback interface until it is dropped.
pub struct Chat {
    url: String,
    room: Arc<Mutex<Room>>,
    _serving: DropGuard,
}

#[derive(Default)]
struct Room {
    posts: Vec<Post>,
    requests: usize,
    trouble: Option<Trouble>,
}

/// One message that was accepted.
#[derive(Clone, Debug)]
pub struct Post {
    pub body: Bytes,
    pub json: Value,
    pub signature: String,
}

/// Ways to fail.
#[derive(Clone, Copy, Debug)]
pub enum Trouble {
    /// A redirect leads back to this chat.
    Answers(u16),
    Hangs,
}

impl Chat {
    pub async fn start() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}/hooks/secret-key", listener.local_addr()?);
        let room = Arc::default();
        let stop = CancellationToken::new();
        let router = Router::new()
            .fallback(receive)
            .with_state(Arc::clone(&room));
        let server =
            axum::serve(listener, router).with_graceful_shutdown(stop.clone().cancelled_owned());
        tokio::spawn(server.into_future());
        Ok(Self {
            url,
            room,
            _serving: stop.drop_guard(),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Oldest first.
    pub fn posts(&self) -> Vec<Post> {
        self.room.lock().posts.clone()
    }

    /// The texts of the posts about `event`.
    pub fn texts(&self, event: &str) -> Vec<String> {
        let posts = self
            .posts()
            .into_iter()
            .filter(|post| post.json["event"] == event);
        posts
            .filter_map(|post| post.json["text"].as_str().map(str::to_owned))
            .collect()
    }

    /// Those that it refused count too.
    pub fn requests(&self) -> usize {
        self.room.lock().requests
    }

    pub fn set_trouble(&self, trouble: Option<Trouble>) {
        self.room.lock().trouble = trouble;
    }
}

/// Like Slack and Mattermost, it wants JSON with a `text`.
async fn receive(
    State(room): State<Arc<Mutex<Room>>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let trouble = {
        let mut room = room.lock();
        room.requests += 1;
        room.trouble
    };
    match trouble {
        Some(Trouble::Hangs) => return std::future::pending().await,
        Some(Trouble::Answers(status)) => {
            return (
                StatusCode::from_u16(status).unwrap_or_default(),
                [(LOCATION, "/elsewhere")],
            )
                .into_response();
        }
        None => {}
    }
    let header = |name: &str| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default()
    };
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    if header(CONTENT_TYPE.as_str()) != "application/json"
        || json["text"].as_str().is_none_or(str::is_empty)
    {
        return (StatusCode::BAD_REQUEST, "no_text").into_response();
    }
    room.lock().posts.push(Post {
        body,
        json,
        signature: header("x-weft-signature-256").to_owned(),
    });
    "ok".into_response()
}
