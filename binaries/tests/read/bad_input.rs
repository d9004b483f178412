//! Damaged files and bombs are refused quickly, with the reason.

use std::io::{self, Read, Seek, SeekFrom};

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;

fn refusal(bytes: &[u8]) -> String {
    let error = read(bytes).unwrap_err();
    assert!(!error.is_io());
    error.to_string()
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let names = [
        "first.o",
        "first.so",
        "first.a",
        "base.fatbin",
        "small.cubin",
        "base.hipfb",
        "spills.hsaco",
        "windows.dll",
        "package.bin",
    ];
    let wheel = zip(&[("k.so", &sample("first.so"))]);
    for bytes in names.map(sample).into_iter().chain([wheel]) {
        for length in (257..bytes.len() - 8).step_by(97) {
            let refusal = refusal(&bytes[..length]);
            assert!(
                refusal.starts_with("f is truncated or damaged: "),
                "{refusal}"
            );
        }
    }
}

#[test]
fn ptx_that_ends_inside_a_kernel_is_refused() {
    let text = sample("small.ptx");
    assert!(
        refusal(&text[..find(&text, b"ret;")]).contains("the last kernel of its PTX is cut short")
    );
}

#[test]
fn a_refusal_names_the_member() {
    let wheel = zip(&[("k/k.so", &sample("first.so")[..5000])]);
    assert_eq!(
        refusal(&wheel),
        "f/k/k.so is truncated or damaged: its table of sections is cut short"
    );
}

#[test]
fn damage_inside_a_file_is_refused() {
    let object = sample("first.o");
    let fatbin = find(&object, b"\x50\xed\x55\xba");
    let wheel = zip(&[("k.so", &sample("first.so"))]);
    let checksum = find(&wheel, b"PK\x01\x02") + 16;
    let hsaco = sample("spills.hsaco");
    let kernels = find(&hsaco, b"amdhsa.kernels") + 14;
    for (bytes, cause) in [
        (patched(&object, fatbin, b"what"), "holds no fatbin"),
        (patched(&object, fatbin + 20, &[0; 12]), "no valid header"),
        (
            patched(&sample("base.fatbin"), 80, &[0xff; 99]),
            "does not unpack",
        ),
        (patched(&sample("base.hipfb"), 4, &[9]), "unknown version"),
        (patched(&sample("base.hipfb"), 16, &[1]), "its stated size"),
        (patched(&wheel, checksum, b"what"), "checksum is wrong"),
        (patched(&hsaco, kernels, &[0xc0]), "metadata"),
    ] {
        let refusal = refusal(&bytes);
        assert!(refusal.contains(cause), "{refusal}");
    }
}

const UNPACKS_TOO_FAR: &str =
    "is over a limit: it unpacks to more than 256 MiB plus 500 times the file's size";

/// A zstd frame of that many mebibytes of zeros, at 32 bytes for each.
fn zeros(mebibytes: usize) -> Vec<u8> {
    let mut frame = b"\x28\xb5\x2f\xfd\x00\x38".to_vec();
    frame.extend(b"\x02\x00\x10\x00".repeat(8 * mebibytes));
    frame.extend(b"\x01\x00\x00");
    frame
}

/// A fatbin of that many entries of PTX, each of which states that size.
fn fatbin(packed: &[u8], stated: u64, entries: usize) -> Vec<u8> {
    let length = packed.len() as u64;
    let header = [1 | 64 << 32, length, length, 90 << 32, 0, 0x8000, 0, stated];
    let entry = [header.map(u64::to_le_bytes).as_flattened(), packed].concat();
    let size = (entry.len() * entries) as u64;
    [
        b"\x50\xed\x55\xba\x01\0\x10\0",
        &size.to_le_bytes()[..],
        &entry.repeat(entries),
    ]
    .concat()
}

#[test]
fn a_bomb_in_a_fatbin_is_refused_whatever_size_it_states() {
    assert_eq!(summary(&fatbin(&zeros(1), 1 << 20, 1)), "sm_90 ptx 0");
    assert_eq!(
        refusal(&fatbin(&zeros(8192), 8 << 30, 1)),
        "f is over a limit: one GPU image unpacks to more than 512 MiB"
    );
    assert!(refusal(&fatbin(&zeros(8192), 1000, 1)).contains("does not unpack"));
    assert!(refusal(&fatbin(&zeros(8), 8 << 20, 1000)).ends_with(UNPACKS_TOO_FAR));
}

#[test]
fn a_bomb_in_a_bundle_is_refused_whatever_size_it_states() {
    let bundle = |stated: u64| {
        let packed = zeros(8192);
        let sizes = [32 + packed.len() as u64, stated, 0].map(u64::to_le_bytes);
        [b"CCOB\x03\0\x01\0", sizes.as_flattened(), &packed].concat()
    };
    assert!(refusal(&bundle(8 << 30)).ends_with(UNPACKS_TOO_FAR));
    assert!(refusal(&bundle(1000)).contains("its stated size"));
}

#[test]
fn a_bomb_in_a_wheel_is_refused_whatever_size_it_states() {
    let mut library = sample("first.so");
    library.resize(1 << 20, 0);
    let wheel = zip(&[("k.so", &library)]);
    let size = find(&wheel, b"PK\x01\x02") + 24;
    let stating = |stated: u32| patched(&wheel, size, &stated.to_le_bytes());
    assert_eq!(refusal(&stating(1 << 30)), format!("f {UNPACKS_TOO_FAR}"));
    assert!(refusal(&stating(20_000)).contains("its stated size"));
}

#[test]
fn archives_nest_only_so_deep() {
    let nested = |depth| (0..depth).fold(sample("first.so"), |inner, _| zip(&[("z", &inner)]));
    assert_eq!(summary(&nested(4)), "sm_80 machine 1");
    assert!(refusal(&nested(5)).ends_with("it nests more than 4 archives or bundles"));
}

/// Fails once, at that read.
struct Flaky(Cursor<Vec<u8>>, isize);

impl Read for Flaky {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1 -= 1;
        match self.1 {
            -1 => Err(io::Error::other("the disk is gone")),
            _ => self.0.read(buffer),
        }
    }
}

impl Seek for Flaky {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn a_failure_of_the_source_is_never_taken_for_content() {
    let wheel = zip(&[("k.a", &sample("first.a")), ("k.dist-info/RECORD", b"")]);
    for bytes in [wheel, sample("first.a")] {
        for failing in 0..100 {
            let mut source = Flaky(Cursor::new(bytes.clone()), failing);
            let error = weft_binaries::read("f", &mut source, Detail::Figures).err();
            assert_eq!(error.is_some_and(|error| error.is_io()), source.1 < 0);
            let mut source = Flaky(Cursor::new(bytes.clone()), failing);
            let digest = weft_binaries::equivalence_digest(&mut source);
            assert_eq!(digest.is_err(), source.1 < 0);
        }
    }
}

/// Every sample, and also what is compressed in some, where a change would seldom get past the decoder.
fn seeds() -> Vec<Vec<u8>> {
    let files = std::fs::read_dir(samples()).unwrap();
    let mut paths: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut seeds: Vec<_> = paths
        .iter()
        .map(|path| std::fs::read(path).unwrap())
        .collect();
    seeds.push(zstd::decode_all(&sample("base.hipfb")[32..]).unwrap());
    for fatbin in ["base.fatbin", "base-rdc.fatbin"].map(sample) {
        let packed = &fatbin[16 + number(&fatbin, 20, 4)..][..number(&fatbin, 32, 4)];
        seeds.push(zstd::decode_all(packed).unwrap());
    }
    seeds.push(zip_with(
        stored(),
        &[("k.o", &sample("powerpc.o")), ("k.dist-info/RECORD", b"")],
    ));
    seeds
}

#[test]
fn no_change_to_a_file_makes_a_reader_panic() {
    let seeds = seeds();
    let value = prop_oneof![
        select(&[0, 1, 1 << 31, 1 << 63, u64::MAX][..]),
        0..300u64,
        any::<u64>()
    ];
    let edit = (any::<Index>(), select(&[1, 2, 4, 8][..]), value);
    proptest!(seeded(6000), |(seed: Index, edits in prop::collection::vec(edit, 1..24))| {
        let mut bytes = seed.get(&seeds).clone();
        for (place, width, value) in edits {
            let offset = place.index(bytes.len() / width) * width;
            bytes[offset..][..width].copy_from_slice(&value.to_le_bytes()[..width]);
        }
        prop_assert!(!read(&bytes).is_err_and(|error| error.is_io()));
        prop_assert!(weft_binaries::equivalence_digest(Cursor::new(bytes)).is_ok());
    });
}
