use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sha2::{Digest, Sha256};

use super::account::Account;
use super::download::Download;
use super::*;

async fn count_after(postgres: &PrivatePostgres, statement: &'static str) -> sqlx::Result<i64> {
    let mut connection = PgConnection::connect(&postgres.url()).await?;
    sqlx::raw_sql(statement).execute(&mut connection).await?;
    sqlx::query_scalar("select count(*) from kept")
        .fetch_one(&mut connection)
        .await
}

#[tokio::test]
async fn keeps_its_data_in_any_folder_through_stops_and_kills() {
    let home = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
        .unwrap();
    let folder = home
        .path()
        .join("a long name, with \"quotes\", 100% ünusual ".repeat(4));
    let first = PrivatePostgres::start(&folder, Durability::Disposable)
        .await
        .unwrap();
    assert_eq!(
        count_after(&first, "create table kept as select 1")
            .await
            .unwrap(),
        1
    );

    let refusal = PrivatePostgres::start(&folder, Durability::Disposable)
        .await
        .err()
        .unwrap();
    assert!(
        refusal.to_string().contains("another Weft server is using"),
        "{refusal}"
    );

    let pid_file = folder.join("data/postmaster.pid");
    let recorded = fs::read_to_string(&pid_file).unwrap();
    let (pid, rest) = recorded.split_once('\n').unwrap();
    kill(Pid::from_raw(pid.parse().unwrap()), Signal::SIGKILL).unwrap();
    let restarted = async {
        while fs::read_to_string(&pid_file).is_ok_and(|now| now == recorded)
            || count_after(&first, "").await.is_err()
        {
            tokio::time::sleep(POLL).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), restarted)
        .await
        .unwrap();
    first.stop().await;

    // As after a reboot: the recorded pid now belongs to another process of the same user.
    let account = Account::choose(&folder.join("data")).unwrap();
    let mut bystander = account
        .command(Path::new("sleep"))
        .arg("120")
        .spawn()
        .unwrap();
    fs::write(&pid_file, format!("{}\n{rest}", bystander.id())).unwrap();
    let second = PrivatePostgres::start(&folder, Durability::Durable)
        .await
        .unwrap();
    assert_eq!(
        count_after(&second, "insert into kept values (2)")
            .await
            .unwrap(),
        2
    );
    assert!(bystander.try_wait().unwrap().is_none());
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    second.stop().await;

    fs::write(
        folder.join("data/postgresql.auto.conf"),
        "no_such_setting = 1\n",
    )
    .unwrap();
    let failure = PrivatePostgres::start(&folder, Durability::Durable)
        .await
        .err()
        .unwrap();
    assert!(failure.to_string().contains("no_such_setting"), "{failure}");
}

/// An archive laid out as the pinned ones are, whose programs hand over to this machine's.
async fn archive() -> Vec<u8> {
    let installed = ProgramFolders::from_env()
        .find(Account::Own, None)
        .await
        .unwrap();
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        flate2::Compression::fast(),
    ));
    for program in ["postgres", "initdb"] {
        let script = format!(
            "#!/bin/sh\nexec '{}' \"$@\"\n",
            installed.join(program).display()
        );
        let mut header = tar::Header::new_gnu();
        header.set_size(script.len() as u64);
        header.set_mode(0o755);
        tar.append_data(
            &mut header,
            format!("build/bin/{program}"),
            script.as_bytes(),
        )
        .unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

#[tokio::test]
async fn downloads_a_build_once_and_only_with_the_right_checksum() {
    let archive = archive().await;
    let right = hex::encode(Sha256::digest(&archive));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/build.tar.gz", listener.local_addr().unwrap());
    let routes =
        axum::Router::new().route("/build.tar.gz", axum::routing::get(|| async { archive }));
    let mirror = tokio::spawn(axum::serve(listener, routes).into_future());
    let home = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o755))
        .tempdir_in("/tmp")
        .unwrap();
    let cache = home.path().join("cache");
    let folder = home.path().join("postgres");
    let search = |sha256: &str| {
        let url = url.clone();
        let name = "build".into();
        let cache = cache.clone();
        ProgramFolders {
            chosen: None,
            usual: vec![],
            download: Some(Download {
                major: 16,
                url,
                sha256: sha256.into(),
                name,
                cache,
            }),
        }
    };

    let refusal = PrivatePostgres::start_with(&folder, Durability::Disposable, search("00"))
        .await
        .err()
        .unwrap();
    let refusal = refusal.to_string();
    assert!(
        refusal.contains("Install it with `") && refusal.contains("should be 00"),
        "{refusal}"
    );
    assert_eq!(cache.read_dir().unwrap().count(), 0);

    let postgres = PrivatePostgres::start_with(&folder, Durability::Disposable, search(&right))
        .await
        .unwrap();
    assert_eq!(
        count_after(&postgres, "create table kept as select 1")
            .await
            .unwrap(),
        1
    );
    mirror.abort();
    assert_eq!(
        search("00").find(Account::Own, None).await.unwrap(),
        cache.join("build/bin")
    );
}

#[tokio::test]
async fn names_the_version_that_the_data_needs() {
    let search = ProgramFolders {
        chosen: None,
        download: None,
        ..ProgramFolders::from_env()
    };
    let refusal = format!(
        "{:#}",
        search.find(Account::Own, Some(7)).await.unwrap_err()
    );
    assert!(
        refusal.contains("Postgres 7, which made this data"),
        "{refusal}"
    );
}
