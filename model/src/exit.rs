//! What a script's exit code says by itself.

/// Whether a failing exit is one that a program chose, as a test runner does when a test fails.
///
/// Higher codes are not: `timeout` gives 124 and 125, a shell 126 and 127 for a program that it cannot run, and 128 and
/// more for one that a signal killed.
pub fn is_ordinary_failure(exit_code: i32) -> bool {
    (1..=123).contains(&exit_code)
}

/// Whether a script ended in a way that no failed test accounts for.
pub fn is_crash(exit_code: i32) -> bool {
    exit_code != 0 && !is_ordinary_failure(exit_code)
}

/// Whether a script ended in such a way on that system. On Windows, `abort` and a failed `assert` exit with 3.
pub fn is_crash_on(os: &str, exit_code: i32) -> bool {
    is_crash(exit_code) || (os == weft_pipelines::Os::WINDOWS && exit_code == 3)
}
