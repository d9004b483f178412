//! Takes out of a failure's words what differs between two runs of one fault.

use std::sync::LazyLock;

use regex::Regex;

/// What is left out. `keep` is a part of the match that stays.
const PASSING: [&str; 12] = [
    // Absolute paths, which hold the workspace or a temporary folder.
    r#"(?<keep>^|[\s"'`‘(\[<=,:]|-[IL])(?:[A-Za-z]:\\|/)[\w.~+@-][^\s"'`’:;,()\[\]<>]*"#,
    r"\b(?:tmp[._-]?\w{6,}|cc[A-Za-z0-9]{6}\.\w+)",
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    // Dates, times of day and times since 1970.
    r"\b\d{4}[-/]\d\d[-/]\d\d(?:T|\b)|\b\d\d?/\d\d?/\d{2,4}\b|\b[IWEF]\d{3,4} ",
    r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +)?(?:\d\d? +)?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d+\b",
    r"\d\d?:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d| [AP]M)?|\b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b",
    // Durations.
    r"\b(?:\d+[hm] ?)*\d+(?:[.,]\d+)? ?(?:[nuµm]?s|(?:milli|micro|nano)?sec(?:ond)?s?|min(?:ute)?s?|hours?)\b",
    // Addresses, processes and ranks.
    r"\b0x[0-9a-fA-F]{5,}\b",
    r"(?i)\b(?:pid|process|rank)[ =:]*\d+|==\d+==",
    r"\bline \d+(?:: +\d+ )?",
    // A line's number after its file, and the progress of a build.
    r"(?<keep>\.\w+|Makefile):\d+(?::\d+)?",
    r"\[ *\d+(?:%|/\d+)\]",
];

static COMPILED: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    PASSING
        .iter()
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
        .collect()
});

/// Whether two texts are the same but for times, absolute paths, addresses, process ids and line numbers.
pub(crate) fn is_alike(one: &str, other: &str) -> bool {
    one == other || lasting_words(one) == lasting_words(other)
}

fn lasting_words(text: &str) -> Vec<String> {
    let strip = |text: String, pattern: &Regex| pattern.replace_all(&text, "${keep}_").into_owned();
    COMPILED
        .iter()
        .fold(text.to_owned(), strip)
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_paths_do_not_tell_failures_apart() {
        for (one, other) in [
            (
                "cannot open '/data/1-0/src/a.bin'",
                "cannot open '/srv/7-12/src/a.bin'",
            ),
            (
                "2026-12-30T02:10:50.123Z gave up",
                "2027-01-02T13:00:01.9Z gave up",
            ),
            (
                "Wed Dec 30 02:10:50 UTC 2026: no",
                "Thu Dec 31 11:00:00 UTC 2026: no",
            ),
            (
                "failed after 1.5s (12 ms idle)",
                "failed after 1m20.25s (7 ms idle)",
            ),
            (
                "at 1798596650123456789 in tmp.a8Kx02",
                "at 1798596999000000001 in tmp.Zq7733",
            ),
            (
                "run.sh: line 3:  812 Aborted",
                "run.sh: line 9: 10433 Aborted",
            ),
            (
                "make: *** [Makefile:12: all] Error 1",
                "make: *** [Makefile:40: all] Error 1",
            ),
            ("[rank1] fault at 0x7f00aa10", "[rank0] fault at 0x7e55bb20"),
        ] {
            assert!(
                is_alike(one, other),
                "{:?} and {:?}",
                lasting_words(one),
                lasting_words(other)
            );
        }
    }

    #[test]
    fn names_and_values_do() {
        for (one, other) in [
            ("cuda/fp8.h: No such file", "cuda/bf16.h: No such file"),
            ("FAILED tests/a.py::conv", "FAILED tests/b.py::conv"),
            ("3/10 checks failed", "4/10 checks failed"),
            ("expected 0x10, got 7", "expected 0x20, got 7"),
            (
                "/x/a.so: undefined symbol: quantize",
                "/x/a.so: undefined symbol: scale",
            ),
            ("needs sm_80", "needs sm_90"),
            ("", "out of luck"),
        ] {
            assert!(!is_alike(one, other), "{one}");
        }
    }
}
