//! A TCP proxy in front of Postgres, which a test can cut or silence.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use sqlx::postgres::PgConnectOptions;
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

pub(crate) struct Proxy {
    address: SocketAddr,
    database: String,
    switches: watch::Sender<Switches>,
    _accepting: AbortOnDropHandle<()>,
}

#[derive(Clone, Copy, Default)]
struct Switches {
    cut: bool,
    /// A connection belongs to the generation in which it was opened. Those of earlier ones are silent.
    generation: u32,
    /// Connections of the generations before this one are closed.
    oldest_kept: u32,
}

impl Proxy {
    /// `url` names a Postgres on a Unix socket.
    pub(crate) async fn start(url: &str) -> Self {
        let options: PgConnectOptions = url.parse().unwrap();
        let socket = options
            .get_socket()
            .unwrap()
            .join(format!(".s.PGSQL.{}", options.get_port()));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let (switches, watched) = watch::channel(Switches::default());
        let accepting = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serve(client, socket.clone(), watched.clone()));
            }
        });
        let database = options.get_database().unwrap().to_owned();
        Self {
            address,
            database,
            switches,
            _accepting: AbortOnDropHandle::new(accepting),
        }
    }

    pub(crate) fn url(&self) -> String {
        format!(
            "postgres://weft@{}/{}?sslmode=disable",
            self.address, self.database
        )
    }

    /// While cut, it drops every connection, old and new.
    pub(super) fn set_cut(&self, cut: bool) {
        self.switches.send_modify(|switches| switches.cut = cut);
    }

    /// The open connections stay open and carry nothing more, as behind a hung pooler. New ones work.
    pub(crate) fn silence(&self) {
        self.switches
            .send_modify(|switches| switches.generation += 1);
    }

    /// Closes the silent connections, as TCP does in the end when a host is dead.
    pub(crate) fn close_silent(&self) {
        self.switches
            .send_modify(|switches| switches.oldest_kept = switches.generation);
    }
}

async fn serve(
    mut client: TcpStream,
    socket: PathBuf,
    mut switches: watch::Receiver<Switches>,
) -> io::Result<()> {
    let generation = switches.borrow().generation;
    client.set_nodelay(true)?;
    let mut postgres = UnixStream::connect(socket).await?;
    tokio::select! {
        biased;
        _ = switches.wait_for(|now| now.cut || now.generation > generation) => {}
        relayed = tokio::io::copy_bidirectional(&mut client, &mut postgres) => return relayed.map(drop),
    }
    // An error means that the proxy is gone, which closes the connection too.
    let _ = switches
        .wait_for(|now| now.cut || now.oldest_kept > generation)
        .await;
    Ok(())
}
