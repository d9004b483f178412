//! The readers and the digest, on what real compilers made. `samples/README.md` says which.
#![expect(
    clippy::unwrap_used,
    reason = "a panic is how a test's helper fails the test"
)]

mod bad_input;
mod equivalence;
mod fingerprints;
mod formats;

use std::io::{Cursor, Write};
use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};
use weft_binaries::{Detail, Error};
use weft_model::kernels::GpuImage;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

fn samples() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/samples"]
        .iter()
        .collect()
}

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(samples().join(name)).unwrap()
}

fn read(bytes: &[u8]) -> Result<Vec<GpuImage>, Error> {
    weft_binaries::read("f", Cursor::new(bytes), Detail::Fingerprints)
}

fn images(name: &str) -> Vec<GpuImage> {
    read(&sample(name)).unwrap()
}

/// Each image's architecture, kind and number of kernels.
fn summary(bytes: &[u8]) -> String {
    let describe =
        |image: GpuImage| format!("{} {} {}", image.arch, image.kind, image.kernels.len());
    let all: Vec<_> = read(bytes).unwrap().into_iter().map(describe).collect();
    all.join(", ")
}

fn zip_with(options: SimpleFileOptions, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        writer.start_file(*name, options).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn deflated() -> SimpleFileOptions {
    SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Deflated)
}

fn stored() -> SimpleFileOptions {
    SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored)
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    zip_with(deflated(), members)
}

/// Where those bytes first occur.
fn find(bytes: &[u8], wanted: &[u8]) -> usize {
    memchr::memmem::find(bytes, wanted).unwrap()
}

fn patched(bytes: &[u8], offset: usize, with: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[offset..][..with.len()].copy_from_slice(with);
    bytes
}

fn number(bytes: &[u8], offset: usize, width: usize) -> usize {
    let field = bytes[offset..][..width].iter();
    field.rfold(0, |value, &byte| value << 8 | usize::from(byte))
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
