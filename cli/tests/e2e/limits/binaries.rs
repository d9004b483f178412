//! Files of GPU code that unpack to far more than they weigh.

use std::fs;

use super::commands::{CAP, CAP_OF_JOBS, capped};
use super::squeezed;
use crate::harness::*;

/// Zeros, with these little-endian numbers among them. Each has its offset and its width.
fn record(length: usize, fields: &[(usize, usize, u64)]) -> Vec<u8> {
    let mut bytes = vec![0; length];
    for &(offset, width, value) in fields {
        bytes[offset..][..width].copy_from_slice(&value.to_le_bytes()[..width]);
    }
    bytes
}

/// With one cubin, which says that it has `stated` MiB and has `real`.
fn fatbin(stated: u64, real: usize) -> Vec<u8> {
    let packed = squeezed(0, real);
    let length = packed.len() as u64;
    let start = [(0, 6, 0x0001_ba55_ed50), (6, 2, 16), (8, 8, 64 + length)];
    let entry = [
        (0, 2, 2),
        (4, 4, 64),
        (8, 8, length),
        (16, 4, length),
        (28, 4, 90),
        (40, 8, 0x8000),
        (56, 8, stated << 20),
    ];
    [record(16, &start), record(64, &entry), packed].concat()
}

/// One of Clang's, which says that it has `stated` bytes and has `real` MiB.
fn bundle(stated: u64, real: usize) -> Vec<u8> {
    let packed = squeezed(0, real);
    let fields = [
        (0, 2, 3),
        (2, 2, 1),
        (4, 8, 32 + packed.len() as u64),
        (12, 8, stated),
    ];
    [b"CCOB".to_vec(), record(28, &fields), packed].concat()
}

/// With one member, whose 100 bytes are said to inflate to 3 GiB.
fn wheel() -> Vec<u8> {
    let size = 3 << 30;
    let member = [
        (0, 4, 0x0403_4b50),
        (4, 2, 20),
        (8, 2, 8),
        (18, 4, 100),
        (22, 4, size),
        (26, 2, 1),
        (30, 1, 97),
    ];
    let directory = [
        (0, 4, 0x0201_4b50),
        (6, 2, 20),
        (10, 2, 8),
        (20, 4, 100),
        (24, 4, size),
        (28, 2, 1),
        (46, 1, 97),
    ];
    let end = [
        (0, 4, 0x0605_4b50),
        (8, 2, 1),
        (10, 2, 1),
        (12, 4, 47),
        (16, 4, 131),
    ];
    [
        record(131, &member),
        record(47, &directory),
        record(22, &end),
    ]
    .concat()
}

#[tokio::test]
async fn they_are_refused_by_inspect_and_fail_the_cell_that_made_them() {
    let pipeline = "jobs: {build: {per: run, binaries: [a.so], run: cp given a.so}}";
    let (repo, data) = (GitRepo::new(&[(".weft.yml", pipeline)]), scratch());
    for (file, cap, words) in [
        (wheel(), CAP, "500 times"),
        (fatbin(600, 600), CAP, "512 MiB"),
        (fatbin(400, 400), CAP, "500 times"),
        (fatbin(1, 10_240), CAP, "does not unpack"),
        // An image within the limits is held whole.
        (fatbin(200, 200), CAP_OF_JOBS, "not an ELF file"),
        (bundle(10 << 30, 10_240), CAP, "500 times"),
        (bundle(1000, 1), CAP, "its stated size"),
    ] {
        fs::write(repo.path().join("given"), file).unwrap();
        repo.commit(&[], "Change");
        let exec = cli("exec build --containers none --sandbox none --data-dir");
        for (command, expected) in [(cli("inspect given"), 2), (exec.arg(data.path()), 1)] {
            let (code, said) = capped(cap, command.dir(repo.path())).await;
            assert!(
                code == Some(expected) && said.contains(words),
                "{words}: {code:?} {said:.2000}"
            );
        }
    }
}
