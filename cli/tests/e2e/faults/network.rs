//! A load balancer that loses replies and repeats requests when told to.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};

pub(super) struct Network {
    pub url: String,
    /// Writes reach a server, and their senders are told that they failed.
    pub losing_replies: AtomicBool,
    /// Each request is sent to both servers.
    pub repeating: AtomicBool,
    /// The ids of the webhooks that a server said it had stored.
    pub acknowledged: Mutex<Vec<String>>,
    servers: [String; 2],
    turn: AtomicU32,
    http: reqwest::Client,
}

impl Network {
    pub(super) async fn start(servers: [String; 2], http: reqwest::Client) -> Arc<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let network = Arc::new(Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            losing_replies: AtomicBool::default(),
            repeating: AtomicBool::default(),
            acknowledged: Mutex::default(),
            servers,
            turn: AtomicU32::default(),
            http,
        });
        let router = axum::Router::new()
            .fallback(forward)
            .layer(DefaultBodyLimit::disable())
            .with_state(network.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        network
    }
}

async fn forward(
    State(network): State<Arc<Network>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let send = async |turn: u32| {
        let mut request = network.http.request(
            method.clone(),
            format!("{}{uri}", network.servers[turn as usize % 2]),
        );
        for (name, value) in headers
            .iter()
            .filter(|(name, _)| *name != "transfer-encoding")
        {
            request = request.header(name, value);
        }
        let reply = request.body(body.clone()).send().await.ok()?;
        Some((
            reply.status(),
            reply.headers().clone(),
            reply.bytes().await.ok()?,
        ))
    };
    let turn = network.turn.fetch_add(1, Relaxed);
    let reply = match network.repeating.load(Relaxed) {
        true => tokio::join!(send(turn), send(turn + 1)).1,
        false => send(turn).await,
    };
    let Some((status, mut reply_headers, reply)) = reply else {
        return StatusCode::BAD_GATEWAY.into_response();
    };
    if status.is_success()
        && headers
            .get("x-github-event")
            .is_some_and(|event| event == "pull_request")
    {
        network
            .acknowledged
            .lock()
            .unwrap()
            .push(headers["x-github-delivery"].to_str().unwrap().to_owned());
    }
    if network.losing_replies.load(Relaxed) {
        return StatusCode::BAD_GATEWAY.into_response();
    }
    reply_headers.remove("transfer-encoding");
    (status, reply_headers, reply).into_response()
}
