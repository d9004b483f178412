//! What the lines around an error say about it.

use std::sync::LazyLock;

use regex::RegexSet;

/// A line that is not an error of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Surrounding {
    /// The error before it was not allowed to stop the job.
    Dismissal,
    /// A build tool or a script stops because of the error before it.
    BuildFailed,
    /// A compiler or its driver ends after its errors.
    CompilerEnded,
    /// The next Python exception follows from the last one.
    Chained,
    /// It belongs to the error before it, or says nothing.
    Detail,
    /// A build starts or ends another step, perhaps beside the one that failed.
    Progress,
    /// A build tool shows the command that it runs.
    Command,
    /// The job is doing something else.
    Other,
}

/// These hold even for a line that has the form of an error. The first that matches holds.
const ENDINGS: &[(Surrounding, &str)] = {
    use Surrounding::*;
    &[
        (Dismissal, r"make(?:\[\d+\])?: .*Error \d+ \(ignored\)"),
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
            r"^make(?:\[\d+\])?: |^\S*(?:cc|gcc|c\+\+|g\+\+|clang\S*|nvcc|hipcc|icpx) +-",
        ),
        (
            Detail,
            r"^(?:\s|$|>>> |In file included from|in kernel: |Command was: |llvm-foreach:|Use --\w+)|Traceback \(most recent",
        ),
        (
            Detail,
            r"\S: (?:warning|note|remark|In |At |in function| +required )|^\S*(?:ld|ld\.\w+|cc1\w*|ptxas \w+ *): ",
        ),
        (
            Dismissal,
            r"(?i)\b(?:skipping|disabl(?:ed|ing)|fall(?:ing)? ?back|without|continuing|optional|not (?:available|supported))\b|(?:^|\s)(?:off|no)$",
        ),
        (
            Detail,
            r"(?i)warn|^note: |\b(?:build|compil\w+|link\w*|install\w*) (?:has )?failed\b|failed (?:to build|building)",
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

/// What a line means that is neither an error nor an ending.
pub(super) fn other(text: &str) -> Surrounding {
    static TABLE: LazyLock<Table> = LazyLock::new(|| Table::new(OTHERS));
    TABLE.find(text).unwrap_or(Surrounding::Other)
}
