use std::fs;
use std::path::Path;

use super::{Project, loose_object};
use crate::{Error, Repository};

fn project() -> Project {
    Project::with(&[("a.c", "int one;\nint two;\nint three;\n")])
}

/// Replaces a file's bytes, though git has made it read-only.
fn rewrite(path: &Path, edit: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    edit(&mut bytes);
    fs::remove_file(path).unwrap();
    fs::write(path, bytes).unwrap();
}

fn empty(path: &Path) {
    rewrite(path, Vec::clear);
}

fn garble(path: &Path) {
    rewrite(path, |bytes| {
        let middle = bytes.len() / 2;
        bytes[middle..].fill(b'[');
    });
}

fn truncate(path: &Path) {
    rewrite(path, |bytes| bytes.truncate(bytes.len() / 2));
}

fn delete(path: &Path) {
    fs::remove_file(path).unwrap();
}

fn write_object(repository: &Repository, kind: &str, bytes: impl Into<Vec<u8>>) -> crate::Sha {
    repository
        .git("hash-object")
        .args(["-w", "--literally", "--stdin", "-t", kind])
        .stdin(bytes)
        .sha()
        .unwrap()
}

#[test]
fn a_damaged_or_missing_object_is_found() {
    let project = project();
    for (index, damage) in [empty, garble, truncate, delete].into_iter().enumerate() {
        for (kind, revision) in [
            ("commit", "main"),
            ("tree", "main^{tree}"),
            ("blob", "main:a.c"),
        ] {
            let mirror = project.mirror(&format!("{kind}-{index}"));
            damage(&loose_object(&mirror, &project.sha(revision)));
            assert!(!mirror.is_sound().unwrap(), "{kind}, damage {index}");
        }
    }
}

#[test]
fn a_damaged_pack_is_found() {
    let project = project();
    for (index, damage) in [empty, garble, truncate, delete].into_iter().enumerate() {
        let mirror = project.mirror(&format!("mirror-{index}"));
        mirror.git("gc").arg("--quiet").run().unwrap();
        assert!(mirror.is_sound().unwrap());
        let mut files = fs::read_dir(mirror.git_dir().join("objects/pack"))
            .unwrap()
            .map(|file| file.unwrap().path());
        damage(
            &files
                .find(|path| path.extension().is_some_and(|end| end == "pack"))
                .unwrap(),
        );
        assert!(!mirror.is_sound().unwrap(), "damage {index}");
    }
}

#[test]
fn a_damaged_ref_or_config_is_found() {
    let project = project();
    for (index, damage) in [empty, garble].into_iter().enumerate() {
        for file in ["refs/heads/main", "HEAD", "config"] {
            let mirror = project.mirror(&format!("{index}/{file}"));
            damage(&mirror.git_dir().join(file));
            assert!(!mirror.is_sound().unwrap(), "{file}, damage {index}");
        }
    }
}

#[test]
fn dangling_objects_and_odd_history_are_no_damage() {
    let project = project();
    assert!(
        Repository::open_or_init_bare(project.path().join("empty"))
            .unwrap()
            .is_sound()
            .unwrap()
    );
    let mirror = project.mirror("mirror");
    write_object(&mirror, "blob", "dangling");
    assert!(mirror.is_sound().unwrap());

    let blob = project.sha("main:a.c");
    let digits = |start: usize| u8::from_str_radix(&blob.as_str()[start..start + 2], 16).unwrap();
    let id: Vec<u8> = (0..40).step_by(2).map(digits).collect();
    let unsorted = write_object(
        &mirror,
        "tree",
        [b"0100644 z\0", &id[..], b"100644 a\0", &id[..]].concat(),
    );
    for person in [
        "A <a@example.com> 1 +051800",
        "A 1 +0000",
        "A<a@example.com> never +0000",
    ] {
        let commit = format!("tree {unsorted}\nauthor {person}\ncommitter {person}\n\nOld\n");
        mirror
            .pin(&write_object(&mirror, "commit", commit))
            .unwrap();
    }
    assert!(mirror.git("fsck").run().is_err());
    assert!(mirror.is_sound().unwrap());
    mirror
        .git("repack")
        .args(["-a", "-d", "--quiet", "--no-write-bitmap-index"])
        .run()
        .unwrap();
    assert!(mirror.is_sound().unwrap());
}

#[test]
fn a_fetch_into_a_damaged_mirror_does_not_blame_the_remote() {
    let project = project();
    let old_tip = project.sha("main");
    let mirrors = [project.mirror("emptied"), project.mirror("garbled")];
    project.commit(&[("b.c", "")]);
    for (mirror, damage) in mirrors.iter().zip([empty, garble]) {
        damage(&loose_object(mirror, &old_tip));
        let fetched = mirror.fetch(
            &project.remote(),
            &["refs/heads/main:refs/heads/main".to_owned()],
        );
        assert!(matches!(fetched, Err(Error::Failed { .. })), "{fetched:?}");
    }
}
