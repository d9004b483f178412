//! Any bytes are refused with a sentence or give images, fingerprints never change that answer, and there is a digest.

#![no_main]

use std::io::Cursor;

use weft_binaries::{Detail, equivalence_digest, read};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let kernels = |detail| match read("file", Cursor::new(bytes), detail) {
        Ok(images) => Some(images.iter().map(|it| it.kernels.len()).sum::<usize>()),
        Err(error) => {
            assert!(!error.is_io() && error.to_string().starts_with("file"));
            None
        }
    };
    assert_eq!(kernels(Detail::Figures), kernels(Detail::Fingerprints));
    equivalence_digest(Cursor::new(bytes)).expect("memory can be read");
});
