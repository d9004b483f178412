//! The artifacts of many cells at once.

use std::path::Path;
use std::process::Command;

use super::*;

const WHEELS: &str = r#"
targets: {nvidia: {archs: [sm_90], toolkits: [12.8, 13.0]}}
triggers: {push: false}
jobs:
  lint: {per: run, run: "true"}
  wheel:
    per: toolkit
    artifacts: [dist]
    run: |
      mkdir dist; echo "$WEFT_TOOLKIT" > dist/k.whl; echo odd > 'dist/a\b'; ln -s k.whl dist/latest.whl
      test ! -e "breaks-$WEFT_TOOLKIT"
"#;

/// The files that `SHA256SUMS` lists, all of which must check.
fn checked(folder: &Path) -> Vec<String> {
    let mut check = Command::new("sha256sum");
    let output = check
        .args(["--check", "--strict", "SHA256SUMS"])
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let lines = String::from_utf8(output.stdout).unwrap();
    lines
        .lines()
        .map(|line| line.trim_end_matches(": OK").to_owned())
        .collect()
}

#[tokio::test]
async fn a_glob_or_a_selector_collects_each_cell_in_its_own_folder_with_checksums() {
    let weft = Weft::start(WHEELS).await.with_release().await;
    weft.worker("box", "--toolkit cuda=12.8 --toolkit cuda=13.0")
        .await;
    let run = weft.run(RELEASE).await.head.id.to_string();
    let fetch = async |source: &str, cells: &str, code| {
        let folder = scratch();
        let fetch = weft.cli(&format!("artifacts {source} '{cells}' --into"));
        fetch.arg(folder.path()).await.expect_code(code);
        let mut files = checked(folder.path());
        assert_eq!(files.len() % 2, 0, "each cell has two files: {files:?}");
        files.retain(|file| file.ends_with(".whl"));
        files
    };
    let [old, new] = ["wheel_cuda-12.8/dist/k.whl", "wheel_cuda-13.0/dist/k.whl"];
    for cells in ["wheel/*", "wheel", "*", "job=wheel"] {
        assert_eq!(fetch(&run, cells, 0).await, [old, new], "{cells}");
    }
    for source in [&run, RELEASE] {
        assert_eq!(fetch(source, "wheel cuda=13", 0).await, [new]);
    }
    assert_eq!(fetch(&run, "wheel/cuda-12.8", 0).await, ["dist/k.whl"]);
    for (cells, cause) in [
        ("whel", "did you mean `wheel`?"),
        ("job=lint", "has artifacts"),
    ] {
        weft.cli(&format!("artifacts {run} {cells}"))
            .await
            .expect_code(2)
            .expect_text(cause);
    }

    weft.commit(RELEASE, &[("breaks-13.0", "x")]).await;
    let broken = weft.run(RELEASE).await.head.id.to_string();
    assert_eq!(fetch(&broken, "wheel status=passed", 0).await, [old]);
    weft.cli(&format!("artifacts {broken} wheel/cuda-13.0"))
        .await
        .expect_text("warning: wheel/cuda-13.0 has not passed");
    for source in [&broken, RELEASE] {
        assert_eq!(fetch(source, "wheel/*", 1).await, [old]);
    }
}
