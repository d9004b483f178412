//! A fingerprint changes with its kernel, and with nothing else.

use std::collections::{BTreeMap, BTreeSet};

use weft_model::kernels::{BuiltKernel, compare};

use super::*;

const BUILDS: [&str; 3] = [".fatbin", "-rdc.fatbin", ".hipfb"];

/// Each is changed in the way that its name says.
const TEN: [&str; 10] = [
    "instruction",
    "double_literal",
    "constant_data",
    "device_data",
    "callee",
    "function_pointer",
    "launch_bounds",
    "shared_size",
    "stack_size",
    "parameter_type",
];

/// Checks that on every architecture, just those kernels differ from the base, and whether the data does.
fn check(variant: &str, expected: &[&str], data_differs: bool) {
    for build in BUILDS {
        let before = images(&format!("base{build}"));
        let after = images(&format!("{variant}{build}"));
        let mut by_arch: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for change in compare(&BuiltKernel::all_in(&before), &BuiltKernel::all_in(&after)) {
            by_arch.entry(change.arch).or_default().insert(change.name);
        }
        let expected: BTreeSet<_> = expected.iter().map(ToString::to_string).collect();
        assert!(!before.is_empty() && before.len() == after.len());
        for (old, new) in before.iter().zip(&after) {
            let seen = by_arch.remove(&old.arch).unwrap_or_default();
            assert_eq!(seen, expected, "{} in {build}", old.arch);
            assert_eq!(
                old.data != new.data,
                data_differs,
                "{} in {build}",
                old.arch
            );
        }
    }
}

#[test]
fn each_of_ten_kinds_of_change_is_seen() {
    check("changed", &TEN, true);
}

#[test]
fn new_kernels_and_variables_mark_no_other_kernel() {
    check("added", &["added_first", "added_last"], true);
}

#[test]
fn another_path_and_line_tables_change_nothing() {
    let hidden = |name| {
        let mut kernels = images(name).remove(0).kernels.into_iter();
        kernels
            .find(|kernel| kernel.name.contains("hidden"))
            .unwrap()
    };
    assert_ne!(hidden("base.fatbin").symbol, hidden("moved.fatbin").symbol);
    check("moved", &[], false);
}

#[test]
fn an_image_without_variables_has_no_hash_of_them() {
    assert_eq!(images("small.cubin")[0].data, None);
    assert_eq!(images("hip.o")[0].data, None);
}
