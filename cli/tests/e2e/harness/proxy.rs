//! A TCP proxy in front of Postgres, which a test can cut.

use std::net::SocketAddr;
use std::path::PathBuf;

use tokio::net::{TcpListener, UnixStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

pub(super) struct Proxy {
    pub address: SocketAddr,
    cut: watch::Sender<bool>,
    _accepting: AbortOnDropHandle<()>,
}

impl Proxy {
    pub(super) async fn start(socket: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, (cut, is_cut)) = (listener.local_addr().unwrap(), watch::channel(false));
        let accepting = tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let (socket, mut is_cut) = (socket.clone(), is_cut.clone());
                let relay = async move {
                    client.set_nodelay(true)?;
                    tokio::io::copy_bidirectional(&mut client, &mut UnixStream::connect(socket).await?).await
                };
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = is_cut.wait_for(|cut| *cut) => {}
                        _ = relay => {}
                    }
                });
            }
        });
        Self { address, cut, _accepting: AbortOnDropHandle::new(accepting) }
    }

    /// While cut, it drops every connection, old and new.
    pub(super) fn set_cut(&self, cut: bool) {
        self.cut.send_replace(cut);
    }
}
