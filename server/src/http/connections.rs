//! Takes connections, and bounds their number and how long one may go without a request.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

/// Longer than workers and the usual proxies keep an unused connection, so that they are the ones to close it.
const IDLE: Duration = Duration::from_secs(120);
const MAX_OPEN_FILES: u64 = 1 << 20;

pub(crate) struct Limits {
    open: usize,
    /// The longest wait for a request's line and headers.
    idle: Duration,
}

impl Limits {
    /// Leaves a quarter of the process's files to git, blobs and the database.
    pub(crate) fn of_this_process() -> Self {
        let files =
            getrlimit(RLIMIT_NOFILE).map_or(MAX_OPEN_FILES, |(soft, _)| soft.min(MAX_OPEN_FILES));
        Self {
            open: (files - files / 4) as usize,
            idle: IDLE,
        }
    }
}

/// Returns once `stopping` is cancelled and the requests in hand are answered.
pub(crate) async fn serve(
    mut listener: TcpListener,
    router: Router,
    limits: Limits,
    stopping: CancellationToken,
) {
    let places = Arc::new(Semaphore::new(limits.open));
    let open = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(limits.idle);
    let accepting = async {
        while let Ok(place) = Arc::clone(&places).acquire_owned().await {
            let (stream, _) = Listener::accept(&mut listener).await;
            // Replies are small and workers wait on them, so none may be held back to fill a packet.
            stream.set_nodelay(true).ok();
            let connection = http.serve_connection(
                TokioIo::new(stream),
                TowerToHyperService::new(router.clone()),
            );
            let connection = open.watch(connection);
            tokio::spawn(async move {
                if let Err(error) = connection.await {
                    tracing::trace!("a connection ended: {error}");
                }
                drop(place);
            });
        }
    };
    stopping.run_until_cancelled(accepting).await;
    drop(listener);
    open.shutdown().await;
}

#[cfg(test)]
mod tests {
    use axum::routing::get;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;

    use super::*;

    const REQUEST: &str = "GET / HTTP/1.1\r\nHost: weft\r\n\r\n";
    const BRIEF: Duration = Duration::from_millis(20);

    /// Connects one client for each text, to a server that allows `open` connections. Each client
    /// has sent its text before the server starts. Requests are answered once `answering` is
    /// cancelled.
    async fn clients<const N: usize>(
        open: usize,
        answering: CancellationToken,
        sent: [&str; N],
    ) -> [TcpStream; N] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut streams = Vec::new();
        for text in sent {
            let mut stream = TcpStream::connect(listener.local_addr().unwrap())
                .await
                .unwrap();
            stream.write_all(text.as_bytes()).await.unwrap();
            streams.push(stream);
        }
        let router = Router::new().route("/", get(move || answering.cancelled_owned()));
        tokio::spawn(serve(
            listener,
            router,
            Limits { open, idle: BRIEF },
            CancellationToken::new(),
        ));
        streams.try_into().unwrap()
    }

    async fn heard_until_closed(mut stream: TcpStream) -> String {
        let mut heard = String::new();
        stream.read_to_string(&mut heard).await.unwrap();
        heard
    }

    #[tokio::test]
    async fn a_connection_without_a_whole_request_is_closed_and_one_that_awaits_its_answer_is_not()
    {
        let answering = CancellationToken::new();
        let [waiting, silent, unfinished] =
            clients(3, answering.clone(), [REQUEST, "", "GET / HTTP/1.1\r\nHo"]).await;
        assert_eq!(heard_until_closed(silent).await, "");
        assert_eq!(heard_until_closed(unfinished).await, "");
        answering.cancel();
        assert!(
            heard_until_closed(waiting)
                .await
                .starts_with("HTTP/1.1 200")
        );
    }

    #[tokio::test]
    async fn a_connection_beyond_the_limit_waits_for_a_place() {
        let answering = CancellationToken::new();
        answering.cancel();
        let [silent, mut late] = clients(1, answering, ["", REQUEST]).await;
        assert_eq!(late.read_u8().await.unwrap(), b'H');
        let left_open = std::io::Read::read(&mut silent.into_std().unwrap(), &mut [0]);
        assert_eq!(
            left_open.ok(),
            Some(0),
            "the first was closed before the second was answered"
        );
    }
}
