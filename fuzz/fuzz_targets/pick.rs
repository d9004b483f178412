//! Any text is refused as picks, a commit's subject or an LFS pointer, or gives what is safe to hand to git.

#![no_main]

use weft_git::LfsPointer;
use weft_git::pick::{PickSpec, pull_number};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for spec in PickSpec::parse_all(&[text.to_owned()]).unwrap_or_default() {
        match &spec {
            PickSpec::PullRequest { .. } => {
                assert_eq!(spec.to_string().parse().ok().as_ref(), Some(&spec))
            }
            PickSpec::Commit(name) => {
                assert!(!name.starts_with('-') && !name.contains(char::is_control))
            }
        }
    }
    assert!(pull_number(text).is_none_or(|number| text.contains(&number.to_string())));
    assert_eq!(pull_number(&format!("Edit {text} (#7)")), Some(7));
    if let Some(pointer) = LfsPointer::parse(text.as_bytes()) {
        assert!(
            pointer.oid().len() == 64
                && pointer.oid().bytes().all(|digit| digit.is_ascii_hexdigit())
        );
    }
});
