//! A Windows worker's files: checkouts without a git program, names that Windows lacks, locks, caches and toolkits.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use weft_protocol::CellStatus::{Failed, Passed};

use super::windows::in_cmd;
use super::wine::{Wine, on_drive_z};
use super::{ended, run, serving};
use crate::harness::*;

/// The checkout of the worker's first job.
fn workspace(weft: &Weft) -> PathBuf {
    let leases = fs::read_dir(weft.home.join("win box/workspaces")).unwrap();
    leases
        .map(|lease| lease.unwrap().path())
        .min()
        .unwrap()
        .join("src")
}

/// What a job's git would say there.
fn git_in(workspace: &Path, arguments: &str) -> String {
    let borrowed = fs::read_to_string(workspace.join(".git/objects/info/alternates")).unwrap();
    let mut git = Command::new("git");
    git.env(
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        borrowed.trim_start_matches("Z:").replace('\\', "/"),
    );
    let output = git
        .current_dir(workspace)
        .args(arguments.split(' '))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn a_checkout_has_its_submodules_lfs_files_and_history_and_only_what_differs_is_written_again()
 {
    let Some(wine) = Wine::find() else { return };
    let deep = format!("{}/file.h", ["a-folder-with-a-long-name"; 12].join("/"));
    let oid = hex::encode(Sha256::digest("weights"));
    let job = json!({"run": "echo done", "checkout": {"submodules": true, "lfs": true, "history": true}, "artifacts": "a-folder*"});
    let repo = GitRepo::new(&[
        (".weft.yml", &in_cmd(json!({"job": job}))),
        (
            ".gitattributes",
            "* text=auto\n*.bat eol=crlf\n*.bin filter=lfs -text\n",
        ),
        ("src/é.cu", "a\nb\n"),
        ("src/kept.h", "kept"),
        ("run.bat", "a\nb\n"),
        (&deep, "deep"),
        (
            "data/w.bin",
            &format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 7\n"),
        ),
    ]);
    let objects = repo
        .path()
        .join(".git/lfs/objects")
        .join(&oid[..2])
        .join(&oid[2..4]);
    fs::create_dir_all(&objects)
        .and_then(|()| fs::write(objects.join(&oid), "weights"))
        .unwrap();
    repo.git("tag -a v1 -m First");
    let library = GitRepo::new(&[("lib.h", "library")]);
    for path in ["third/lib", "third/unwanted"] {
        repo.git(&format!(
            "-c protocol.file.allow=always submodule add -q {} {path}",
            library.path().display()
        ));
    }
    repo.git("config -f .gitmodules submodule.third/unwanted.update none");
    symlink("src/kept.h", repo.path().join("link.h")).unwrap();
    repo.commit(&[], "Add more");
    let weft = serving(&repo).await;
    let _worker = wine.worker(&weft, "").await;

    let told = ended(&weft, &run(&weft).await, "job", Passed).await;
    assert_says(
        &told,
        &["symbolic links is a file that holds its target: link.h"],
    );
    let folder = workspace(&weft);
    let read = |name: &str| fs::read_to_string(folder.join(name)).unwrap_or("absent".to_owned());
    let names = [
        "src/é.cu",
        "run.bat",
        &deep,
        "data/w.bin",
        "third/lib/lib.h",
        "third/unwanted/lib.h",
        "link.h",
    ];
    assert_eq!(
        names.map(read),
        [
            "a\nb\n",
            "a\r\nb\r\n",
            "deep",
            "weights",
            "library",
            "absent",
            "src/kept.h"
        ]
    );
    assert_says(&git_in(&folder, "describe"), &["v1-1-"]);
    assert_eq!(
        git_in(
            &folder,
            "status --porcelain --ignore-submodules -- . :!data"
        ),
        ""
    );

    let written = || {
        folder
            .join("src/kept.h")
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    let first_written = written();
    for name in ["run.bat", "left-over.txt"] {
        fs::write(folder.join(name), "by a job").unwrap();
    }
    repo.git("mv src/é.cu src/É.cu");
    repo.commit(&[("src/É.cu", "changed")], "Rename");
    ended(&weft, &run(&weft).await, "job", Passed).await;
    let names = [
        "src/É.cu",
        "src/é.cu",
        "run.bat",
        "left-over.txt",
        "data/w.bin",
    ];
    assert_eq!(
        names.map(read),
        ["changed", "absent", "a\r\nb\r\n", "absent", "weights"]
    );
    assert_eq!(written(), first_written);
    assert_says(&git_in(&folder, "describe"), &["v1-2-"]);
}

#[tokio::test]
async fn a_name_that_windows_cannot_keep_fails_the_job_with_the_cause() {
    let Some(wine) = Wine::find() else { return };
    let cases = [
        (
            "twins",
            "mkdir out; touch out/a.h out/A.h",
            "out/A.h and out/a.h differ only by case",
        ),
        (
            "over",
            "touch readme.md",
            "README.md and readme.md differ only by case",
        ),
        (
            "device",
            "mkdir out; touch out/nul.txt",
            "names the device NUL",
        ),
        (
            "dangling",
            "mkdir out; ln -s /usr/lib out/lib",
            "out/lib leads to /usr/lib",
        ),
    ];
    let mut jobs = json!({});
    for (name, script, _) in cases {
        jobs[name] = json!({"os": "linux", "per": "run", "checkout": false, "run": script, "artifacts": "."});
        jobs[format!("get-{name}")] = json!({"run": "echo got", "needs": name});
    }
    let repo = GitRepo::new(&[(".weft.yml", &in_cmd(jobs)), ("README.md", "")]);
    let weft = serving(&repo).await;
    weft.worker("linux", "--containers none --sandbox none")
        .await;
    let _worker = wine.worker(&weft, "").await;
    let first = run(&weft).await;
    for (name, _, cause) in cases {
        assert_says(
            &ended(&weft, &first, &format!("get-{name}"), Failed).await,
            &[cause],
        );
    }

    let pipeline = in_cmd(json!({"job": {"run": "echo got"}}));
    for (name, cause) in [
        ("Readme.md", "README.md and Readme.md differ"),
        ("src/aux.c", "names the device AUX"),
    ] {
        repo.commit(&[(".weft.yml", &pipeline), (name, "")], "Add");
        assert_says(
            &ended(&weft, &run(&weft).await, "job", Failed).await,
            &["cannot be checked out", cause],
        );
        repo.git(&format!("rm -q {name}"));
    }
}

#[tokio::test]
async fn a_cache_comes_back_and_a_file_that_stays_locked_costs_no_job() {
    let Some(wine) = Wine::find() else { return };
    let script = "if exist build\\made echo warm\nif not exist build mkdir build\necho x>build\\made\necho x>held.txt";
    let repo = GitRepo::new(&[(
        ".weft.yml",
        &in_cmd(json!({"job": {"run": script, "cache": "build"}})),
    )]);
    let weft = serving(&repo).await;
    let _worker = wine.worker(&weft, "").await;
    assert!(
        !ended(&weft, &run(&weft).await, "job", Passed)
            .await
            .contains("warm")
    );

    let mut tool = wine.command("tool.exe");
    tool.arg("lock").args(
        [workspace(&weft).join("held.txt"), weft.out.join("never")].map(|path| on_drive_z(&path)),
    );
    let locker = Process::spawn("the program with the lock", tool, b"");
    until("the lock", async || locker.stdout().contains("locked")).await;
    repo.commit(&[("a", "")], "Change");
    let second = run(&weft).await;
    assert_says(&ended(&weft, &second, "job", Passed).await, &["warm"]);
    assert_eq!(cell(&second, "job").attempts.len(), 1);
}

#[tokio::test]
async fn cuda_and_the_hip_sdk_are_found_where_their_installers_put_them() {
    let Some(wine) = Wine::find() else { return };
    let weft = Weft::with("").start_empty().await;
    for (path, text) in [
        ("NVIDIA GPU Computing Toolkit/CUDA/v12.8/bin/nvcc.exe", ""),
        (
            "NVIDIA GPU Computing Toolkit/CUDA/v12.8/version.json",
            "{\"cuda\": {\"version\": \"12.8.1\"}}\r\n",
        ),
        ("AMD/ROCm/6.4/bin/hipcc.bat", ""),
    ] {
        let path = weft.home.join("root/Program Files").join(path);
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(&path, text))
            .unwrap();
    }
    let (_, said) = wine
        .cli(&weft, "doctor --json --data-dir data --system-root root")
        .await;
    let checkup: Value = serde_json::from_str(&said).expect(&said);
    let machine = &checkup["machine"];
    assert_eq!(
        machine["toolkits"],
        json!([{"vendor": "nvidia", "version": "12.8.1"}, {"vendor": "amd", "version": "6.4"}])
    );
    assert_eq!(
        [&machine["os"], &machine["sandbox"], &machine["containers"]],
        [&json!("windows"), &json!(false), &json!(false)]
    );
    assert!(machine["memory_mib"].as_u64() > Some(0));
}
