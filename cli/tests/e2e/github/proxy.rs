//! A server that reaches GitHub only through a proxy.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::*;

/// Plays the proxy for the first request of a server whose API is under `scheme`. Gives that request's line, with `HOST`
/// for the API's, and what the server then says of its token.
async fn through_a_proxy(scheme: &str) -> (String, String) {
    // Not 127.0.0.1, for which no proxy is used. Nothing answers here.
    let (api, proxy) = (
        TcpListener::bind("127.0.0.2:0").await.unwrap(),
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    let host = api.local_addr().unwrap().to_string();
    let weft = Weft::with("")
        .env("WEFT_GITHUB_API_URL", format!("{scheme}://{host}"))
        .env(
            &format!("{}_PROXY", scheme.to_uppercase()),
            format!("http://{}", proxy.local_addr().unwrap()),
        )
        .env("NO_PROXY", "")
        .start_empty()
        .await;
    let github = weft.github.api_url().replace("http://", "");
    let relay = async {
        let (mut server, mut line) = (proxy.accept().await.unwrap().0, Vec::new());
        while !line.ends_with(b"\n") {
            line.push(server.read_u8().await.unwrap());
        }
        let mut github = TcpStream::connect(github).await.unwrap();
        github.write_all(&line).await.unwrap();
        tokio::spawn(async move { tokio::io::copy_bidirectional(&mut server, &mut github).await });
        String::from_utf8(line)
            .unwrap()
            .trim()
            .replace(&host, "HOST")
    };
    let (line, health) = tokio::join!(
        within("a request at the proxy", relay),
        weft.client.github_health()
    );
    (line, health.unwrap().checks.remove(0).detail)
}

#[tokio::test]
async fn requests_to_the_api_take_the_proxy_of_the_environment() {
    let (line, token) = through_a_proxy("http").await;
    assert_eq!(
        (line.as_str(), token.as_str()),
        ("GET http://HOST/user HTTP/1.1", "the token is weft-bot's")
    );
    assert_eq!(through_a_proxy("https").await.0, "CONNECT HOST HTTP/1.1");
}
