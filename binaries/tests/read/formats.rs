//! Every format gives its images and their figures.

use std::io::Write;

use flate2::write::ZlibEncoder;
use weft_model::kernels::Figures;

use super::*;

const BOTH_AMD: &str = "gfx90a machine 1, gfx1030 machine 1";

#[test]
fn each_format_gives_its_architectures() {
    let windows = "sm_100f machine 1, gfx90a machine 1, gfx1030 machine 1";
    for (name, expected) in [
        ("first.o", "sm_90a machine 1, sm_80 ptx 1"),
        ("first.a", "sm_90a machine 1, sm_80 ptx 1"),
        ("first.so", "sm_80 machine 1"),
        ("small.cubin", "sm_90a machine 1"),
        ("small.ptx", "sm_90a ptx 1"),
        ("lz4.fatbin", "sm_100f machine 1"),
        (
            "base.fatbin",
            "sm_80 machine 13, sm_90 machine 13, sm_120 machine 13",
        ),
        ("lto.fatbin", "sm_90 lto_ir 0"),
        ("rdc.o", "sm_80 machine 1"),
        ("rdc.so", "sm_80 machine 1"),
        ("empty.o", "sm_90 machine 0"),
        ("hip.o", "gfx90a machine 1"),
        ("hip-rdc.o", "gfx90a bitcode 0"),
        ("spills.hsaco", "gfx906:xnack+ machine 2"),
        ("version2.hipfb", BOTH_AMD),
        ("base.hipfb", "gfx90a machine 13, gfx1030 machine 13"),
        ("package.bin", "gfx90a machine 1"),
        ("windows.dll", windows),
        ("windows.obj", windows),
        ("big.obj", windows),
        ("sycl.o", "pvc bitcode 0, spir64 bitcode 0"),
    ] {
        let sorted = |text: &str| {
            let mut parts: Vec<_> = text.split(", ").map(str::to_owned).collect();
            parts.sort();
            parts
        };
        assert_eq!(sorted(&summary(&sample(name))), sorted(expected), "{name}");
    }
}

fn figures(image: &GpuImage, name: &str) -> Figures {
    let kernel = image.kernels.iter().find(|it| it.name.starts_with(name));
    kernel.unwrap().figures
}

/// The registers and stacks are those that cuobjdump and llvm-readobj print.
#[test]
fn figures_are_the_vendors_and_show_spills() {
    let nvidia = &images("spills.cubin")[0];
    let crowded = figures(nvidia, "crowded(");
    assert_eq!((crowded.registers, crowded.stack), (Some(24), Some(96)));
    assert!(crowded.is_spilling());
    assert_eq!(figures(nvidia, "roomy(").spills, Some(0));

    let amd = &images("spills.hsaco")[0];
    let crowded = figures(amd, "crowded(");
    assert_eq!(crowded.registers, Some(24));
    assert!(crowded.is_spilling() && crowded.stack > Some(0));
    assert_eq!(figures(amd, "roomy(").spills, Some(0));
    assert!(figures(amd, "roomy(").code_bytes < crowded.code_bytes);
}

#[test]
fn shared_memory_is_the_kernels_own_on_every_architecture() {
    for image in ["base.fatbin", "base-rdc.fatbin", "base.hipfb"]
        .map(images)
        .concat()
    {
        assert_eq!(
            figures(&image, "shared_size").shared,
            Some(64 * 4),
            "{}",
            image.arch
        );
        assert_eq!(figures(&image, "instruction").shared, Some(0));
    }
}

#[test]
fn what_a_file_does_not_say_is_unknown() {
    assert_eq!(
        figures(&images("small.ptx")[0], "scale(float*)"),
        Figures::default()
    );
    let unlinked = figures(&images("base-rdc.fatbin")[0], "stack_size");
    assert_eq!(unlinked.stack, None);
    let with_local_array = figures(&images("base.fatbin")[0], "stack_size");
    assert_eq!(
        (with_local_array.stack, with_local_array.spills),
        (Some(256), None)
    );
}

#[test]
fn code_from_an_older_architectures_source_says_so() {
    assert_eq!(
        images("old-source.fatbin")[0].source_arch.as_deref(),
        Some("sm_75")
    );
    assert_eq!(images("lz4.fatbin")[0].source_arch, None);
}

#[test]
fn a_member_is_named_by_its_place() {
    let inner = zip_with(stored(), &[("lib/k.a", &sample("first.a"))]);
    let wheel = zip(&[("k/__init__.py", b"pass\n"), ("k/inner.zip", &inner)]);
    assert_eq!(
        read(&wheel).unwrap()[0].file,
        "f/k/inner.zip/lib/k.a/small.o"
    );
}

#[test]
fn a_member_too_large_to_keep_is_unpacked_again_to_go_back() {
    let mut library = sample("first.so");
    let table = library[number(&library, 40, 8)..].to_vec();
    library.resize(40 << 20, 0);
    let library = [patched(&library, 40, &(40u64 << 20).to_le_bytes()), table].concat();
    assert_eq!(summary(&zip(&[("k.so", &library)])), "sm_80 machine 1");
}

/// No bundler at hand writes version 1 or zlib, so these are made from version 2.
#[test]
fn the_first_version_of_a_compressed_bundle_ends_with_its_stream() {
    let second = sample("version2.hipfb");
    let mut zlib = ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    zlib.write_all(&zstd::decode_all(&second[24..]).unwrap())
        .unwrap();
    let with_zlib = [b"CCOB\x01\0\0\0", &second[12..24], &zlib.finish().unwrap()].concat();
    let with_zstd = [b"CCOB\x01\0\x01\0", &second[12..]].concat();
    let section = [with_zlib, vec![0; 5000], with_zstd, second].concat();
    assert_eq!(summary(&section), [BOTH_AMD; 3].join(", "));
}

#[test]
fn a_code_object_that_states_no_target_has_one_in_its_header() {
    let object = sample("spills.hsaco");
    let object = patched(&object, find(&object, b"amdhsa.target"), b"amdhsa.absent");
    assert_eq!(summary(&object), "gfx906:xnack+ machine 2");
}

#[test]
fn code_that_was_moved_to_another_file_is_reported() {
    let object = sample("hip-rdc.o");
    let name = find(&object, b"__CLANG_OFFLOAD_BUNDLE__hip");
    let object = patched(&object, name, b".rocm_kpack_ref\0");
    assert_eq!(summary(&object), "unknown elsewhere 0");
}

/// Only Intel's driver can compile ahead of time, so the archive is made here, as its compiler lays it out.
#[test]
fn intel_machine_code_is_named_by_its_hardware_version() {
    let member = |name: &str| format!("{name:<16}{:<32}{:<10}`\ncode", 0, 4);
    let members = ["pad_0/", "64.12.60.7/", "64.12.55.8/", "64.99.1.0/"].map(member);
    let archive = format!("!<arch>\n{}", members.concat());
    let packed = zstd::bulk::compress(archive.as_bytes(), 1).unwrap();
    let content = [&packed, &[0; 7][..], archive.as_bytes()].concat();
    let label = b"sycl-spir64_gen";
    let table = [1, 56 + label.len(), content.len(), label.len()].map(|n| (n as u64).to_le_bytes());
    let bundle = [
        b"__CLANG_OFFLOAD_BUNDLE__",
        table.as_flattened(),
        label,
        &content,
    ]
    .concat();
    let each = "pvc machine 0, acm_g10 machine 0, 99.1.0 machine 0";
    assert_eq!(summary(&bundle), [each; 2].join(", "));
}

#[test]
fn other_files_hold_nothing_and_are_no_error() {
    let jar = zip(&[
        ("META-INF/MANIFEST.MF", b"Manifest-Version: 1.0\n"),
        ("A.class", b"\xca\xfe\xba\xbe"),
    ]);
    let thin = format!("!<thin>\n{:<48}{:<10}`\n", "k.o/", 10512);
    let others: [&[u8]; 16] = [
        &sample("first.debug"),
        &sample("powerpc.o"),
        &sample("import.lib"),
        &sample("kernels.cu"),
        &jar,
        &zip(&[]),
        thin.as_bytes(),
        b"",
        b"!<arch>\n",
        b"MZ",
        &[b"MZ", &[7; 200][..]].concat(),
        b"PK,name\n1,Ada\n",
        b"PK\x03\x04 and then some text",
        b"CCOB is the magic word of a compressed bundle",
        b"__CLANG_OFFLOAD_BUNDLE__ starts a plain one",
        b"\x7fELF is all that this has",
    ];
    for (index, bytes) in others.into_iter().enumerate() {
        assert_eq!(summary(bytes), "", "file {index}");
    }
}

#[test]
fn figures_alone_come_without_hashes() {
    let source = Cursor::new(sample("base.fatbin"));
    let mut expected = images("base.fatbin");
    for image in &mut expected {
        assert!(image.data.take().is_some());
        for kernel in &mut image.kernels {
            assert!(kernel.fingerprint.take().is_some());
        }
    }
    assert_eq!(
        weft_binaries::read("f", source, Detail::Figures).unwrap(),
        expected
    );
}
