//! One Postgres for the test binary, and a database in it for each test.

use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::runtime::Runtime;
use tokio::sync::OnceCell;
use weft_server::{Durability, PrivatePostgres};

use super::proxy::Proxy;

/// Outlives each test's own runtime.
static SHARED: LazyLock<Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .unwrap()
});
static CLUSTER: OnceCell<Cluster> = OnceCell::const_new();
static MADE: AtomicU32 = AtomicU32::new(0);

struct Cluster {
    postgres: PrivatePostgres,
    _janitor: Child,
}

impl Cluster {
    async fn start() -> Self {
        let folder = super::scratch().keep();
        // A static is never dropped. Postgres ends with this process, and so does the janitor's standard input.
        let mut janitor = Command::new("sh");
        janitor
            .args(["-c", r#"trap '' INT TERM; read -r _; sleep 1; rm -rf "$0""#])
            .arg(&folder);
        let janitor = janitor
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let postgres = PrivatePostgres::start(&folder, Durability::Disposable).await;
        let cluster = Self {
            postgres: postgres.unwrap_or_else(|error| panic!("{error:#}")),
            _janitor: janitor,
        };

        cluster.execute("create database migrated".into()).await;
        let mut template = PgConnection::connect(&cluster.url("migrated"))
            .await
            .unwrap();
        weft_migrations::MIGRATOR.run(&mut template).await.unwrap();
        template.close().await.unwrap();
        cluster
    }

    fn url(&self, database: &str) -> String {
        format!("{}&dbname={database}", self.postgres.url())
    }

    async fn execute(&self, statement: String) {
        let mut connection = PgConnection::connect(&self.postgres.url()).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(statement))
            .execute(&mut connection)
            .await
            .unwrap();
        connection.close().await.unwrap();
    }
}

pub(crate) struct Database {
    cluster: &'static Cluster,
    name: String,
    proxy: Option<Proxy>,
}

impl Database {
    pub(super) async fn create(cuttable: bool) -> Self {
        let cluster = CLUSTER.get_or_init(Cluster::start).await;
        let name = format!("test_{}", MADE.fetch_add(1, Ordering::Relaxed));
        cluster
            .execute(format!("create database {name} template migrated"))
            .await;
        let proxy = if cuttable {
            Some(Proxy::start(&cluster.url(&name)).await)
        } else {
            None
        };
        Self {
            cluster,
            name,
            proxy,
        }
    }

    /// For a server.
    pub(crate) fn url(&self) -> String {
        match &self.proxy {
            Some(proxy) => proxy.url(),
            None => self.cluster.url(&self.name),
        }
    }

    /// For the test itself. It works also while the database is cut off.
    pub(crate) async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.cluster.url(&self.name))
            .await
            .unwrap()
    }

    pub(crate) fn cut(&self) {
        self.proxy().set_cut(true);
    }

    pub(crate) fn restore(&self) {
        self.proxy().set_cut(false);
    }

    /// The server's open connections carry nothing more. New ones work.
    pub(crate) fn silence(&self) {
        self.proxy().silence();
    }

    fn proxy(&self) -> &Proxy {
        self.proxy.as_ref().expect("start Weft with `.cuttable()`")
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        SHARED.spawn(
            self.cluster
                .execute(format!("drop database {} with (force)", self.name)),
        );
    }
}
