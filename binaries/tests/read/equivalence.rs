//! The digest passes over the noise, and over nothing else.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use memchr::memmem::find_iter;
use proptest::prelude::*;
use proptest::sample::Index;
use sha2::{Digest, Sha256};

use super::*;

const RECORD: &str = "k-1.dist-info/RECORD";

fn digest(bytes: &[u8]) -> [u8; 32] {
    weft_binaries::equivalence_digest(Cursor::new(bytes)).unwrap()
}

fn record(members: &[(&str, &[u8])]) -> String {
    let lines = members.iter().map(|(name, content)| {
        let hash = URL_SAFE_NO_PAD.encode(Sha256::digest(content));
        format!("{name},sha256={hash},{}\n", content.len())
    });
    lines.chain([format!("{RECORD},,\n")]).collect()
}

fn wheel_with(options: SimpleFileOptions, members: &[(&str, &[u8])]) -> Vec<u8> {
    zip_with(
        options,
        &[members, &[(RECORD, record(members).as_bytes())]].concat(),
    )
}

fn wheel(options: SimpleFileOptions, library: &str) -> Vec<u8> {
    wheel_with(
        options,
        &[("k/__init__.py", b"pass\n"), ("k/k.so", &sample(library))],
    )
}

#[test]
fn two_builds_of_one_source_are_equivalent() {
    for extension in ["o", "a", "so"] {
        let first = sample(&format!("first.{extension}"));
        let second = sample(&format!("second.{extension}"));
        assert_ne!(first, second);
        assert_eq!(digest(&first), digest(&second), "{extension}");
    }
}

#[test]
fn wheels_are_equivalent_whatever_their_times_and_compression() {
    let later = zip::DateTime::from_date_and_time(2030, 1, 2, 3, 4, 6).unwrap();
    let first = digest(&wheel(deflated(), "first.so"));
    for options in [
        deflated().last_modified_time(later),
        deflated().compression_level(Some(1)),
        stored(),
    ] {
        assert_eq!(digest(&wheel(options, "second.so")), first);
    }
    let zip64 = |options: SimpleFileOptions, name| digest(&wheel(options.large_file(true), name));
    assert_eq!(zip64(deflated(), "first.so"), zip64(stored(), "second.so"));
}

#[test]
fn wheels_differ_by_content_name_order_mode_and_record() {
    let one: (&str, &[u8]) = ("a.py", b"1");
    let two: (&str, &[u8]) = ("b.py", b"2");
    let false_record = record(&[one, ("b.py", b"3")]);
    let plain = wheel_with(deflated(), &[one, two]);
    let all = [
        wheel_with(deflated(), &[one, ("b.py", b"3")]),
        wheel_with(deflated(), &[one, ("c.py", b"2")]),
        wheel_with(deflated(), &[two, one]),
        wheel_with(deflated().unix_permissions(0o755), &[one, two]),
        zip(&[one, two, (RECORD, false_record.as_bytes())]),
        [&plain, &b"more"[..]].concat(),
        plain,
    ];
    let digests: std::collections::BTreeSet<_> = all.iter().map(|wheel| digest(wheel)).collect();
    assert_eq!(digests.len(), all.len());
}

#[test]
fn a_zip_file_that_is_no_wheel_is_hashed_as_it_is() {
    let members: &[(&str, &[u8])] = &[("a.py", b"1")];
    assert_ne!(digest(&zip(members)), digest(&zip_with(stored(), members)));
}

#[test]
fn a_wheel_that_states_too_large_a_size_is_hashed_as_it_is() {
    let bomb = wheel(deflated(), "first.so");
    let bomb = patched(
        &bomb,
        find(&bomb, b"PK\x01\x02") + 24,
        &(u32::MAX - 1).to_le_bytes(),
    );
    assert_ne!(digest(&bomb), digest(&patched(&bomb, 10, &[1])));
}

#[test]
fn an_id_is_kept_if_a_program_or_another_symbol_can_see_it() {
    use object::read::elf::{ElfFile64, SectionHeader};
    use object::{Endianness, Object, ObjectSection};

    let object = sample("first.o");
    let id = find(&object, b"\0tmpxft_") + 8;
    let elf = ElfFile64::<Endianness>::parse(&*object).unwrap();
    let section = |name| elf.section_by_name(name).unwrap();
    let start = |name| {
        section(name)
            .elf_section_header()
            .sh_offset(Endianness::Little) as usize
    };
    let last_symbol = start(".symtab") + section(".symtab").size() as usize - 24;
    let header = |name| number(&object, 40, 8) + 64 * section(name).index().0;
    let name_in_id = (id + 7 - start(".strtab")) as u32;
    let is_masked = |bytes: &[u8]| digest(bytes) == digest(&patched(bytes, id, b"ffffffff"));

    assert!(is_masked(&object));
    assert!(!is_masked(&patched(
        &object,
        last_symbol,
        &name_in_id.to_le_bytes()
    )));
    assert!(!is_masked(&patched(&object, header(".strtab") + 8, &[2])));
    assert!(!is_masked(&patched(
        &object,
        header(".text") + 24,
        &(id as u64).to_le_bytes()
    )));
}

/// The fields that may be masked, found by their look and not as the digest finds them.
fn noise(bytes: &[u8]) -> Vec<Range<usize>> {
    let fields = |mark: &'static [u8], start: isize, length: usize| {
        let starts = find_iter(bytes, mark).map(move |at| at.saturating_add_signed(start));
        starts.map(move |start| start..start + length)
    };
    if bytes.starts_with(b"PK") {
        // The versions, the level and the time. A member's noise is not here: its checksum would be wrong.
        let local = [(4, 1), (6, 1), (10, 4)].map(|(at, length)| fields(b"PK\x03\x04", at, length));
        let central =
            [(4, 1), (6, 1), (8, 1), (12, 4)].map(|(at, length)| fields(b"PK\x01\x02", at, length));
        return local.into_iter().chain(central).flatten().collect();
    }
    let mut noise: Vec<_> = fields(b"\0tmpxft_", 8, 8).collect();
    noise.extend(fields(b"\x14\0\0\0\x03\0\0\0GNU\0", 12, 20));
    if bytes.starts_with(b"!<arch>") {
        noise.extend(fields(b" `\n", -41, 24));
    }
    noise
}

struct Original {
    bytes: Vec<u8>,
    digest: [u8; 32],
    noise: Vec<Range<usize>>,
}

fn files() -> Vec<Original> {
    let mut files = ["first.o", "first.a", "first.so", "hip.o", "windows.dll"]
        .map(sample)
        .to_vec();
    files.push(wheel(stored(), "first.so"));
    let with_facts = |bytes: Vec<u8>| {
        let digest = digest(&bytes);
        let noise = noise(&bytes);
        assert!(noise.iter().map(Range::len).sum::<usize>() < 100);
        Original {
            bytes,
            digest,
            noise,
        }
    };
    files.into_iter().map(with_facts).collect()
}

#[test]
fn any_change_to_a_byte_outside_the_masked_fields_changes_the_digest() {
    let files = files();
    proptest!(seeded(5000), |(file: Index, place: Index, flipped in 1..=255u8)| {
        let Original { bytes, digest: original, noise } = file.get(&files);
        let offset = place.index(bytes.len());
        let changed = patched(bytes, offset, &[bytes[offset] ^ flipped]);
        let is_noise = noise.iter().any(|field| field.contains(&offset));
        prop_assert!(is_noise || digest(&changed) != *original);
    });
}

#[test]
fn every_byte_outside_the_masked_fields_counts() {
    for Original {
        bytes,
        digest: original,
        noise,
    } in files()
    {
        for offset in (0..bytes.len()).filter(|at| !noise.iter().any(|field| field.contains(at))) {
            let changed = patched(&bytes, offset, &[bytes[offset] ^ 1]);
            assert_ne!(
                digest(&changed),
                original,
                "byte {offset} of {}",
                bytes.len()
            );
        }
    }
}

/// A few bits of a compressed stream are padding, so there the contents must be seen to be the same.
#[test]
fn a_change_to_a_compressed_wheel_changes_the_digest_or_nothing_that_is_unpacked() {
    let unpacked = |bytes: &[u8]| {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
        let member = |index| {
            let mut member = archive.by_index(index).unwrap();
            let mut content = Vec::new();
            std::io::copy(&mut member, &mut content).unwrap();
            (member.name_raw().to_vec(), member.unix_mode(), content)
        };
        [0, 1, 2].map(member)
    };
    let bytes = wheel(deflated(), "first.so");
    let original = digest(&bytes);
    proptest!(seeded(3000), |(place: Index, bit in 0..8u8)| {
        let offset = place.index(bytes.len());
        let changed = patched(&bytes, offset, &[bytes[offset] ^ 1 << bit]);
        prop_assert!(digest(&changed) != original || unpacked(&changed) == unpacked(&bytes));
    });
}
