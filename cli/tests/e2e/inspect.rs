//! `weft inspect`, on what real compilers made, with no server.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::*;

fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../binaries/tests/samples")
}

async fn shown(arguments: &str) -> String {
    let command = cli(&format!("inspect {arguments}")).dir(samples());
    command.await.expect_code(0).stdout
}

async fn as_json(arguments: &str) -> Value {
    serde_json::from_str(&shown(&format!("{arguments} --json")).await).unwrap()
}

#[tokio::test]
async fn it_shows_each_files_architectures_its_gpus_and_the_spills() {
    let files = "first.a old-source.fatbin empty.o spills.cubin spills.hsaco sycl.o";
    insta::assert_snapshot!(shown(files).await);
}

#[tokio::test]
async fn against_an_earlier_build_it_shows_what_changed() {
    insta::assert_snapshot!(shown("changed-rdc.fatbin hip-rdc.o --against base-rdc.fatbin").await);
    assert_eq!(
        shown("moved.hipfb --against base.hipfb").await,
        "No kernel changed.\n"
    );

    let found = as_json("base.hipfb --against added.hipfb").await;
    assert_eq!(found["changed"], json!([]));
    assert_eq!(found["added"], json!([]));
    assert_eq!(found["removed"], json!(["added_first", "added_last"]));
    assert_eq!(found["changes"].as_array().unwrap().len(), 4);
    assert_eq!(found["data_changed"], json!(["gfx1030", "gfx90a"]));
}

#[tokio::test]
async fn json_has_every_kernel_with_null_for_what_is_unknown() {
    let found = as_json("first.a").await;
    let image = |kind: &str| {
        let mut images = found["images"].as_array().unwrap().iter();
        images.find(|image| image["kind"] == kind).unwrap()
    };
    let ptx = image("ptx");
    assert_eq!(ptx["file"], "first.a/small.o");
    assert_eq!(ptx["vendor"], "nvidia");
    assert_eq!(ptx["arch"], "sm_80");
    assert_eq!(ptx["kernels"][0]["symbol"], "_Z5scalePf");
    assert_eq!(ptx["kernels"][0]["name"], "scale(float*)");
    assert_eq!(ptx["kernels"][0].get("registers"), Some(&Value::Null));
    assert_eq!(image("machine")["kernels"][0]["spills"], 0);
    assert_eq!(found["files"][0]["runs_on"], json!(["sm_90"]));
    assert_eq!(found.get("changed"), None);
}

#[tokio::test]
async fn a_folder_is_searched_without_its_links_and_its_names_stay_text() {
    let folder = scratch();
    let inspect = || cli("inspect .").dir(folder.path());
    fs::write(folder.path().join("notes.txt"), "MZ").unwrap();
    assert_eq!(
        inspect().await.expect_code(0).stdout,
        "No GPU code was found.\n"
    );

    let library = folder.path().join("lib/k\x1b[2J.so.1");
    fs::create_dir(folder.path().join("lib")).unwrap();
    fs::copy(samples().join("first.so"), &library).unwrap();
    symlink(&library, folder.path().join("k.so")).unwrap();
    let listing = inspect().await.expect_code(0).stdout;
    assert!(
        listing.starts_with("./lib/k\u{fffd}[2J.so.1\n"),
        "{listing}"
    );
    assert_eq!(listing.matches("machine code").count(), 1);
}

#[tokio::test]
async fn a_missing_or_damaged_file_is_named() {
    let folder = scratch();
    let whole = fs::read(samples().join("first.so")).unwrap();
    fs::write(folder.path().join("cut.so"), &whole[..5000]).unwrap();
    for (path, reason) in [
        ("cut.so", "cut.so is truncated or damaged"),
        ("gone.so", "gone.so does not exist"),
        ("/dev/null", "/dev/null is not a file or a folder"),
    ] {
        let refused = cli("inspect").arg(path).dir(folder.path()).await;
        refused.expect_code(2).expect_text(reason);
    }
}
