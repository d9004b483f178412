//! Artifacts, caches and images, whose archives may unpack to far more than they weigh.

use std::fs;

use sha2::{Digest, Sha256};
use tar::{EntryType, Header};
use weft_protocol::worker::Verdict;
use weft_protocol::{CellStatus, RunStatus};

use super::commands::{CAP, capped};
use super::{THREADS, cap_memory, squeezed};
use crate::harness::*;

/// The compressed header of an entry of `size` bytes.
fn header(kind: EntryType, size: u64) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.set_path("a").unwrap();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    zstd::encode_all(&header.as_bytes()[..], 1).unwrap()
}

/// An archive whose first entry has a name of 1 GiB.
fn long_name() -> Vec<u8> {
    let start = header(EntryType::GNULongName, 1 << 30);
    [start, squeezed(b'a', 1024)].concat()
}

/// The start of an archive with a file of 1 TiB.
fn vast_file() -> Vec<u8> {
    [header(EntryType::Regular, 1 << 40), squeezed(0, 1)].concat()
}

async fn capped_worker(weft: &Weft, name: &str) -> Process {
    let command = weft.worker_command(name, "--containers none --sandbox none");
    let command = command.await.env(THREADS.0, THREADS.1);
    let worker = weft.online(name, command).await;
    cap_memory(&worker, CAP);
    worker
}

#[tokio::test]
async fn archives_of_artifacts_beyond_a_limit_are_refused_by_a_worker_and_by_the_command() {
    let pipeline = r#"
triggers: {push: false}
x-make: &make {per: run, run: make, artifacts: [a]}
jobs:
  long: *make
  vast: *make
  after-long: {per: run, needs: long, run: "true"}
  after-vast: {per: run, needs: vast, run: "true"}
"#;
    let weft = Weft::start(pipeline).await;
    let (runner, id) = (weft.puppet("hand").await, weft.start_run("main").await);
    for job in [runner.take().await, runner.take().await] {
        let archive = match job.cell.id.as_str() {
            "long" => long_name(),
            _ => vast_file(),
        };
        let upload = runner.client.upload_artifacts(&job.attempt, archive.into());
        upload.await.unwrap();
        runner.finish(&job, Verdict::Passed).await;
    }
    let worker = capped_worker(&weft, "box").await;
    let run = weft.finished(id).await;
    worker.expect_running();
    for (job, words) in [("long", "64 KiB of headers"), ("vast", "512 GiB")] {
        let after = cell(&run, &format!("after-{job}"));
        assert!(
            after.status == CellStatus::Failed && after.cell.why.contains(words),
            "after-{job} is {}: {}",
            after.status,
            after.cell.why
        );
        let (code, said) = capped(CAP, weft.cli(&format!("artifacts {id} {job}"))).await;
        assert!(
            code == Some(3) && said.contains(words),
            "{job}: {code:?} {said:.2000}"
        );
    }
}

/// The log of a run on a new runner, which then finishes its uploads.
async fn log_on(weft: &Weft, runner: &str) -> String {
    let worker = capped_worker(weft, runner).await;
    let run = weft.run("main").await;
    assert_eq!(run.head.status, RunStatus::Passed);
    worker.signal(Signal::SIGTERM);
    assert_eq!(worker.wait().await, Some(0));
    weft.log(&run, "build").await
}

#[tokio::test]
async fn a_cache_larger_than_memory_is_restored_and_one_beyond_a_limit_costs_a_cold_start() {
    let pipeline = r#"
triggers: {push: false}
jobs:
  build:
    per: run
    reuse: never
    cache: [kept]
    run: if mkdir $OUT/made; then mkdir -p kept; truncate -s 128M kept/a; fi; wc -c kept/a || true
"#;
    let weft = Weft::start(pipeline).await;
    log_on(&weft, "first").await;
    let log = log_on(&weft, "second").await;
    assert_says(&log, &["comes from branch main", "134217728 kept/a"]);

    let mut database = weft.database.connect().await;
    for (runner, archive, words) in [
        ("long", long_name(), "64 KiB of headers"),
        ("vast", vast_file(), "--cache-size"),
    ] {
        for blob in fs::read_dir(weft.home.join("server/blobs/caches/1")).unwrap() {
            fs::write(blob.unwrap().path(), &archive).unwrap();
        }
        sqlx::query("update caches set bytes = $1, sha256 = $2")
            .bind(i64::try_from(archive.len()).unwrap())
            .bind(Sha256::digest(&archive).to_vec())
            .execute(&mut database)
            .await
            .unwrap();
        assert_says(&log_on(&weft, runner).await, &["starts cold", words]);
    }
}

#[tokio::test]
async fn image_archives_beyond_a_limit_fail_their_cell() {
    let pipeline = r#"
jobs:
  make: {per: run, run: "true", artifacts: [image.tar]}
  uses: {per: run, needs: make, image: {artifact: image.tar}, run: "true"}
"#;
    // No archive gets as far as the engine, which need only answer.
    let repo = GitRepo::new(&[(".weft.yml", pipeline), ("bin/docker", "#!/bin/sh\n")]);
    let (top, data) = (repo.path().display(), scratch());
    let path = format!("{top}/bin:{}", std::env::var("PATH").unwrap());
    let large = [header(EntryType::Regular, 128 << 20), squeezed(0, 129)].concat();
    for (archive, words) in [
        (long_name(), "8 KiB of headers"),
        (vast_file(), "128 GiB"),
        (header(EntryType::Regular, 0).repeat(4001), "4000 files"),
        (large, "holds no image"),
    ] {
        fs::write(repo.path().join("image.tar"), archive).unwrap();
        repo.commit(&[], "Change");
        let exec = cli("exec uses --containers docker --sandbox none --data-dir");
        let exec = exec.arg(data.path()).dir(repo.path()).env("PATH", &path);
        let (code, said) = capped(CAP, exec).await;
        assert!(
            code == Some(1) && said.contains(words),
            "{words}: {code:?} {said:.2000}"
        );
    }
}
