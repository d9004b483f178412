//! What the lines around an error say about it.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

/// The endings that hold none of the signs of an error hold this.
pub(super) const SIGN: &str = r"\[end of output\]|build stopped";

/// A line that is not an error of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Surrounding {
    /// Make says that it goes on in spite of the error before it.
    Ignored,
    /// Its words suggest that the error before it was not allowed to stop the job.
    Dismissal,
    /// A build tool or a script stops because of the error before it.
    BuildFailed,
    /// A compiler or its driver ends after its errors.
    CompilerEnded,
    /// The next Python exception follows from the last one.
    Chained,
    /// It belongs to the error before it, or says nothing.
    Detail,
    /// It belongs to the error before it, unless the program that printed that has ended.
    Indented,
    /// What a job prints on its way out: that something above failed, or that it cleans up.
    Aftermath,
    /// A build starts or ends another step, perhaps beside the one that failed.
    Progress,
    /// A build tool shows the command that it runs.
    Command,
    /// It may report a failure, in no known form.
    Complaint,
    /// The job is doing something else.
    Other,
}

/// These hold even for a line that has the form of an error. The first that matches holds.
const ENDINGS: &[(Surrounding, &str)] = {
    use Surrounding::*;
    &[
        (Ignored, r"make(?:\[\d+\])?: .*Error \d+ \(ignored\)"),
        (
            BuildFailed,
            r"make(?:\[\d+\])?: \*\*\* (?:\[|Waiting for)|ninja: build stopped|Configuring incomplete|Build FAILED",
        ),
        (
            BuildFailed,
            r"Build did NOT complete|^Target \S+ failed to build|error: could not compile|^failed to execute:",
        ),
        (
            BuildFailed,
            r"error: [Cc]ommand .* (?:failed|returned non-zero)|Error (?:compiling objects for|building) extension",
        ),
        (
            BuildFailed,
            r"(?:^|[\s.])(?:CalledProcessError|ChildFailedError|CompileError|LinkError|DistutilsExecError)(?::|$)",
        ),
        (
            BuildFailed,
            r"\[end of output\]$|^ERROR conda\.cli\.main_run|fatal error U1077|Done Building Project .* FAILED",
        ),
        (
            BuildFailed,
            r"^_+ ERROR collecting |Interrupted: \d+ errors? during collection",
        ),
        (
            Aftermath,
            r"(?i)^\s*error: (?:the )?(?:build|compilation|job|script|step) failed\W*$",
        ),
        (
            CompilerEnded,
            r"collect2(?:\.exe)?: error: ld returned|compilation terminated\.$|\d+ errors? (?:generated|detected)",
        ),
        (
            CompilerEnded,
            r": error: .*command failed (?:with exit code|due to signal)|error: aborting due to|fatal error LNK1120",
        ),
    ]
};

/// These hold for any other line.
const OTHERS: &[(Surrounding, &str)] = {
    use Surrounding::*;
    &[
        (
            Chained,
            r"During handling of the above exception|The above exception was the direct cause",
        ),
        (Progress, r"^\s*\[ *\d+(?:%| ?/ ?[\d,]+)\]|^INFO: "),
        (
            Command,
            r"^make(?:\[\d+\])?: |^(?:\S*ccache )?\S*(?:cc|gcc|c\+\+|g\+\+|clang\S*|nvcc|hipcc|icpx) +-",
        ),
        (
            Detail,
            r"^(?:$|\s*\d*\s*\||>>> |In file included from|in kernel: |Command was: |llvm-foreach:|Use --\w+)|Traceback \(most recent",
        ),
        (Indented, r"^\s"),
        (
            Detail,
            r"\S: (?:warning|note|remark|In |At |in function| +required )|^\S*(?:ld|ld\.\w+|cc1\w*|ptxas \w+ *): ",
        ),
        // What clang and icpx print when they crash.
        (
            Detail,
            r"^(?:#\d+ 0x|Target: \w+-|Thread model: |InstalledDir: |Configuration file: |Intel\(R\) oneAPI |PLEASE |Preprocessed source)|\bclang version \d",
        ),
        // The commands that a shell traces with `set -x`.
        (Dismissal, r"^\++ (?:true|:)$"),
        (Detail, r"^\++ (?:echo|printf)\b"),
        (
            Aftermath,
            r"^\++ (?:rm|rmdir|exit|kill|popd|trap|clean_?up|\w+=\d+$)",
        ),
        // The epilogues of make before 4.2, torchrun and pytest.
        (
            Aftermath,
            r"recipe for target .* failed$|closing signal SIG|failed \(exitcode: \d+\) local_rank|^ERROR \S+\.py$|^=+ (?:short test|warnings) summary|^[-=*]{8,}$",
        ),
        (
            Aftermath,
            r"(?i)\b(?:failed|stopped|aborted)\W+(?:without\b|skipping (?:the )?(?:tests|rest|remaining))",
        ),
        (
            Dismissal,
            r"(?i)\b(?:skipping|disabl(?:ed|ing)|fall(?:ing)? ?back|without|continuing|optional|not (?:available|supported))\b|(?:^|\s)(?:off|no)$",
        ),
        // CMake's checks.
        (
            Dismissal,
            r"(?i)^-- .* - (?:failed|not found)$|\bdetection failed\b",
        ),
        (Detail, r"(?i)warn|^note: "),
        (
            Aftermath,
            r"(?i)\b(?:build|compil\w+|link\w*|install\w*) (?:has )?failed\b|failed (?:to build|building)|\bsee (?:the )?(?:\w+ )?above\b|^something went wrong\W*$",
        ),
        (
            Complaint,
            r"(?i)error|fail|fatal|wrong|differ|mismatch|missing|invalid|denied|refused|expected|abort|fault\b|killed|corrupt|exceed|timed? ?out|(?:\b|can)not\b|n't\b|\b(?:no|bad|unable|too|must)\b|!=",
        ),
        (
            Aftermath,
            r"(?i)^\W*(?:clean(?:ing|ed)?[ -]?up|remov(?:ing|ed)|delet(?:ing|ed)|stopp(?:ing|ed)|shutting down|tearing down|exiting|giving up)\b",
        ),
    ]
};

struct Table {
    patterns: RegexSet,
    rows: &'static [(Surrounding, &'static str)],
}

impl Table {
    fn new(rows: &'static [(Surrounding, &'static str)]) -> Self {
        Self {
            patterns: RegexSet::new(rows.iter().map(|row| row.1)).expect("valid patterns"),
            rows,
        }
    }

    fn find(&self, text: &str) -> Option<Surrounding> {
        self.patterns
            .matches(text)
            .iter()
            .next()
            .map(|index| self.rows[index].0)
    }
}

/// What a line means that only reports the consequence of an earlier error.
pub(super) fn ending(text: &str) -> Option<Surrounding> {
    static TABLE: LazyLock<Table> = LazyLock::new(|| Table::new(ENDINGS));
    TABLE.find(text)
}

/// Whether make says in this line that it could not build an object file.
pub(super) fn is_failed_object(text: &str) -> bool {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\*\*\* \[.*\.o(?:bj)?\] ").expect("a valid pattern"));
    LINE.is_match(text)
}

/// What a line means that is neither an error nor an ending.
pub(super) fn other(text: &str) -> Surrounding {
    static TABLE: LazyLock<Table> = LazyLock::new(|| Table::new(OTHERS));
    TABLE.find(text).unwrap_or(Surrounding::Other)
}
