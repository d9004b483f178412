//! Any bytes are refused with a reason, or give tests that the server would store.

#![no_main]

use weft_protocol::{MAX_TEST_MESSAGE, MAX_TEST_NAME};

libfuzzer_sys::fuzz_target!(|report: &[u8]| {
    let tests = match weft_worker::report::read_junit(report) {
        Ok(tests) => tests,
        Err(reason) => return assert!(!reason.is_empty()),
    };
    assert!(
        tests.is_sorted_by(|one, next| one.name < next.name),
        "a name came twice"
    );
    for test in tests {
        assert!(
            (1..=MAX_TEST_NAME).contains(&test.name.len()) && !test.name.contains(char::is_control)
        );
        assert!(
            test.message
                .is_none_or(|message| message.len() <= MAX_TEST_MESSAGE && !message.contains('\0'))
        );
    }
});
