//! What the server's own HTTP requests have in common.

use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Starts a client for one host. It honours `HTTPS_PROXY`.
pub(crate) fn client(scheme: &str, host: Option<&str>) -> reqwest::ClientBuilder {
    let mut http = reqwest::Client::builder()
        .user_agent(concat!("weft/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT);
    if matches!(host, Some("localhost" | "127.0.0.1" | "[::1]")) {
        // A proxy would take this machine's name for its own.
        http = http.no_proxy();
        if scheme == "http" {
            // Reading the system's certificates is slow, and a bare container has none.
            http = http.tls_certs_only([]);
        }
    }
    http
}
