//! Cells that run in an image which a need left as an artifact.

use super::exec::Here;
use super::podman::Podman;
use crate::harness::*;

const PIPELINE: &str = r#"
    jobs:
      make: {per: run, run: 'cp -P "$OUT/given" image.tar; touch other', artifacts: [image.tar]}
      uses: {per: run, needs: make, image: {artifact: image.tar}, run: 'cat /note'}
      typo: {per: run, needs: make, image: {artifact: other}, run: 'true'}
"#;

#[tokio::test]
async fn an_archive_is_run_and_removed_and_moves_no_tag() {
    let here = Here::new(PIPELINE, &[]);
    let out = here.out.path();
    let Some(podman) = Podman::set_up(out) else {
        return;
    };
    // Another engine gives another image the name that this one's has.
    let elsewhere = scratch();
    let builder = Podman::set_up(elsewhere.path()).unwrap();
    let root = elsewhere.path().join("root");
    std::fs::write(root.join("note"), "from the archive\n").unwrap();
    let packed = elsewhere.path().join("other.tar");
    let mut tar = std::process::Command::new("tar");
    assert!(
        tar.arg("-cf")
            .arg(&packed)
            .arg("-C")
            .arg(root)
            .arg(".")
            .status()
            .unwrap()
            .success()
    );
    builder.run(&["import", packed.to_str().unwrap(), "localhost/tiny"]);

    let images = || podman.run(&["images", "--all", "--format={{.ID}} {{.Names}}"]);
    let (before, given) = (images(), out.join("given"));
    for (format, is_gzipped) in [("docker-archive", true), ("oci-archive", false)] {
        builder.run(&[
            "save",
            "--format",
            format,
            "-o",
            given.to_str().unwrap(),
            "localhost/tiny",
        ]);
        if is_gzipped {
            let zipped = std::process::Command::new("gzip")
                .arg("-c1")
                .arg(&given)
                .output();
            std::fs::write(&given, zipped.unwrap().stdout).unwrap();
        }
        let ran = here.exec_with(&podman, "uses").await.expect_code(0);
        assert_eq!(
            (ran.stdout.as_str(), images()),
            ("from the archive\n", before.clone())
        );
        std::fs::remove_file(&given).unwrap();
    }

    // The very image that the engine has keeps its name, and what a killed worker left is swept.
    podman.run(&["save", "-o", given.to_str().unwrap(), "localhost/tiny"]);
    let label = format!(
        "--change=LABEL weft.data-dir={}",
        out.canonicalize().unwrap().join("data/0").display()
    );
    podman.run(&["import", &label, packed.to_str().unwrap()]);
    assert_ne!(images(), before);
    here.exec_with(&podman, "uses")
        .await
        .expect_code(1)
        .expect_text("/note");
    assert_eq!(images(), before);
}

#[tokio::test]
async fn a_missing_or_bad_archive_is_the_jobs_fault() {
    let here = Here::new(
        &format!(
            "{PIPELINE}      out: {{per: run, needs: make, image: {{artifact: link}}, run: 'true'}}\n"
        ),
        &[],
    );
    let Some(podman) = Podman::set_up(here.out.path()) else {
        return;
    };
    let given = here.out.path().join("given");
    std::fs::write(&given, "text".repeat(1000)).unwrap();
    std::os::unix::fs::symlink(given, here.repo.path().join("link")).unwrap();
    for (cell, why) in [
        (
            "uses",
            "the image archive image.tar is not a whole tar file",
        ),
        (
            "typo",
            "the image archive other is not a file in the workspace",
        ),
        ("out", "the image archive link is outside the workspace"),
    ] {
        here.exec_with(&podman, cell)
            .await
            .expect_code(1)
            .expect_text(why);
    }
}
