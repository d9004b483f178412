//! Takes out of a failure's words what differs between two runs of one fault.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// An absolute path, whose folders hold the workspace or a temporary folder.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?<before>^|[\s"'`‘(\[<=,:]|-[IL]|file://)(?<path>(?:[A-Za-z]:\\|/)[\w.~+@-][^\s"'`’:;,()\[\]<>]*)"#,
    )
});
/// A name that says nothing: that of a temporary file, a number, or a single letter.
static EMPTY_NAME: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^(?:\.?tmp|temp[._-]|pip-|cmTC_|TryCompile-|[\d._-]*$|.$)"));
static WORD: LazyLock<Regex> = LazyLock::new(|| compile("[A-Za-z0-9]+"));
/// A word as people write them, such as `gemm`, `README`, `fp8e4m3` or `GemmF16Test`.
static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"^(?:[a-z\d]+|[A-Z\d]+|(?:[A-Z]*[a-z]{2,}\d*|[A-Z]+\d+|\d[dD])+[A-Z]*)$")
});
/// The length from which a word may be a hash, or made up by `mktemp`.
const SHORTEST_RANDOM_WORD: usize = 6;

/// What else is left out. `keep` is a part of the match that stays.
const PASSING: &[&str] = &[
    r"\b(?:tmp[._-]?\w{6,}|cc[A-Za-z0-9]{6}\.\w+)",
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    // NCCL's host, process, thread and device, which could be taken for a time of day.
    r"[\w.-]+:\d+:\d+ \[\d+\]",
    // Dates, times of day and times since 1970.
    r"\b\d{4}[-/]\d\d[-/]\d\d(?:T|\b)|\b\d\d?/\d\d?/\d{2,4}\b|\b[IWEF]\d{3,4} ",
    r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +)?(?:\d\d? +)?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d+\b",
    r"\d\d?:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d| [AP]M)?|\b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b",
    // Durations.
    r"\b(?:\d+[hm] ?)*\d+(?:[.,]\d+)? ?(?:[nuµm]?s|(?:milli|micro|nano)?sec(?:ond)?s?|min(?:ute)?s?|hours?)\b",
    r"\[\d\d?:\d\d(?:\.\d+)?(?:<[^\]]*)?\]",
    r"(?i)(?<keep>\b(?:elapsed|took|duration|time)[ :=]+)\d+(?::\d\d)?[.,]\d+",
    // What GNU time measures.
    r"[\d.]+user [\d.]+system [\d:.]+elapsed(?: [\d?]+%CPU \S+ \S+maxresident\)k)?|\d+inputs\+\d+outputs \S+ \d+swaps",
    // Addresses, processes and ranks.
    r"\b0x[0-9a-fA-F]{5,}\b",
    r"(?i)\b(?:pid|process|rank)[ =:]*\d+|==\d+==",
    r"\bline \d+(?:: +\d+ )?",
    // A line's number after its file, and the progress of a build.
    r"(?<keep>\.\w+|Makefile):\d+(?::\d+)?",
    r"\[ *\d+(?:%|/\d+)\]",
];

static COMPILED: LazyLock<Vec<Regex>> =
    LazyLock::new(|| PASSING.iter().copied().map(compile).collect());

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// Whether two texts are the same but for times, folders, temporary names, addresses, process ids and line numbers.
pub(crate) fn is_alike(one: &str, other: &str) -> bool {
    one == other || lasting_words(one) == lasting_words(other)
}

fn lasting_words(text: &str) -> Vec<String> {
    let text = PATH.replace_all(text, |found: &Captures| {
        format!("{}_/{}", &found["before"], lasting_name(&found["path"]))
    });
    let strip = |text: String, pattern: &Regex| pattern.replace_all(&text, "${keep}_").into_owned();
    COMPILED
        .iter()
        .fold(text.into_owned(), strip)
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}

/// The last part of a path, less what looks temporary or random.
fn lasting_name(path: &str) -> String {
    let mut parts = path.rsplit(['/', '\\']).filter(|part| !part.is_empty());
    let name = parts.next().unwrap_or_default();
    if EMPTY_NAME.is_match(name) {
        return String::new();
    }
    let is_temporary = matches!(parts.next(), Some("tmp" | "temp" | "Temp" | "shm"));
    let lasting = WORD.replace_all(name, |found: &Captures| {
        let word = &found[0];
        let is_plain = word.bytes().all(|byte| byte.is_ascii_lowercase());
        let is_passing = !is_plain && (is_temporary || is_random(word));
        if is_passing { "_" } else { word }.to_owned()
    });
    lasting.into_owned()
}

fn is_random(word: &str) -> bool {
    word.len() >= SHORTEST_RANDOM_WORD
        && (word.bytes().all(|byte| byte.is_ascii_hexdigit()) || !WRITTEN.is_match(word))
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
            (
                "box:812:830 [0] shm.cc:72 NCCL WARN no",
                "gpu-7:99:104 [1] shm.cc:72 NCCL WARN no",
            ),
            (
                "0.00user 0.01system 0:00.60elapsed 2%CPU (0avgtext+0avgdata 1664maxresident)k\n0inputs+0outputs (0major+89minor)pagefaults 0swaps",
                "0.10user 0.00system 0:01.12elapsed 9%CPU (0avgtext+0avgdata 1792maxresident)k\n8inputs+0outputs (1major+92minor)pagefaults 0swaps",
            ),
            ("[00:35] gave up", "[01:02] gave up"),
            ("Elapsed: 0.27578", "Elapsed: 1.9"),
            ("file:///tmp/bYOIdZJ/x.bin", "file:///tmp/bq81LLa/x.bin"),
            ("in /tmp/bYOIdZJ", "in /tmp/bq81lla"),
            ("in /w/1/tmp.a8Kx02", "in /w/2/tmp.zqwert"),
            ("in /w/1/run.bYOIdZ/", "in /w/2/run.q8L1La/"),
            ("/scratch/k-3fa9c1.o: no", "/scratch/k-77b0e2.o: no"),
            ("/scratch/cc4babqR.o: no", "/scratch/ccabcdef.o: no"),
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
            ("cat: /w/weights.bin: gone", "cat: /w/kernels.bin: gone"),
            ("cat: /tmp/weights.bin: gone", "cat: /tmp/kernels.bin: gone"),
            ("/usr/include/cuda_fp16.h", "/usr/include/cuda_bf16.h"),
            ("/w/GemmF16Test crashed", "/w/GemmF32Test crashed"),
            ("/usr/bin/nvcc: not found", "/usr/bin/hipcc: not found"),
            ("needs sm_80", "needs sm_90"),
            ("", "out of luck"),
        ] {
            assert!(!is_alike(one, other), "{one}");
        }
    }
}
