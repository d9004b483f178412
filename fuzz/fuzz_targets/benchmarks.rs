//! Any bytes are refused with a reason, or give one finite value for each name.

#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let values = match weft_worker::report::read_benchmarks(file) {
        Ok(values) => values.measurements,
        Err(reason) => return assert!(!reason.is_empty()),
    };
    assert!(
        values.is_sorted_by(|one, next| one.benchmark.name < next.benchmark.name),
        "a name came twice"
    );
    assert!(values.iter().all(|it| it.value.is_finite()));
});
