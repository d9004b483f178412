//! Finds the first error in a failed job's log.

use std::{
    io::{BufRead, Read},
    path::{Component, Path, PathBuf},
    sync::LazyLock,
};

use regex::{Captures, Regex, RegexSet};
use weft_protocol::{Cause, Diagnosis};

use super::{
    Job, explain,
    text::{MAX_SENTENCE, Scrubber, without_terminal_codes},
};

/// The rest of a longer line is not read.
const MAX_LINE: u64 = 16 << 10;
/// Every error of `FORMS` holds one of these, and few other lines do.
const SIGNS: &str = r"(?-u)rror|fatal|undefined reference|multiple definition|cannot find";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    Everything,
    /// Only mismatches and kernel faults.
    RunTime,
}

/// How tools word an error, and what their next line adds. The first that matches holds.
const FORMS: [(Cause, &str, Option<&str>); 11] = [
    // GNU ld and gold, with debug information and without.
    (
        Cause::Linker,
        r"(?<file>[^\s:]+\.\w+):(?<line>\d+):.*? (?<message>(?:undefined reference|multiple definition) .*)",
        None,
    ),
    (
        Cause::Linker,
        r": (?<message>(?:undefined reference to|multiple definition of|cannot find -l).*)",
        None,
    ),
    (
        Cause::Linker,
        r"\b(?:ld|lld|ld\.\w+|mold|collect2)(?:-\d+)?: (?:fatal )?error: (?<message>.+)",
        Some(r"^>>> (?:referenced by|defined at) (?:\S+ \()?(?<file>[^\s:()]+):(?<line>\d+)"),
    ),
    (
        Cause::Linker,
        r"\bnvlink (?:error|fatal) *: (?<message>.+)",
        None,
    ),
    // gcc, clang, hipcc and icpx.
    (
        Cause::Compiler,
        r"(?<file>[^:]*[^\s:\d]):(?<line>\d+):(?:(?<column>\d+):)? (?:fatal |internal compiler )?[eE]rror: (?<message>.+)",
        None,
    ),
    // nvcc and MSVC.
    (
        Cause::Compiler,
        r"(?<file>[^:]+\.\w+)\((?<line>\d+)(?:,(?<column>\d+))?\) ?: (?:fatal |catastrophic )?error(?: [#\w-]+)?: (?<message>.+)",
        None,
    ),
    // The line that ptxas gives is in a temporary file.
    (
        Cause::Compiler,
        r"\b(?:ptxas .*?|nvcc )(?:error|fatal) *: (?<message>.+)",
        None,
    ),
    (
        Cause::Compiler,
        r"(?:^|[\s/])(?:gcc|g\+\+|c\+\+|cc|cc1|cc1plus|clang|clang\+\+|hipcc|icpx|icx)(?:-\d+)?: (?:fatal )?error: (?<message>.+)",
        None,
    ),
    (
        Cause::Compiler,
        r"^error\[E\d+\]: (?<message>.+)",
        Some(r"^\s*--> (?<file>[^:]+):(?<line>\d+):(?<column>\d+)"),
    ),
    (
        Cause::Compiler,
        r"^(?<message>CMake Error) at (?<file>[^:]+):(?<line>\d+)",
        Some(r"^\s+(?<message>\S.*)"),
    ),
    (Cause::Compiler, r"^CMake Error: (?<message>.+)", None),
];

struct Form {
    cause: Cause,
    first: Regex,
    next: Option<Regex>,
}

static COMPILED: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let compile = |pattern| Regex::new(pattern).expect("a valid pattern");
    FORMS
        .iter()
        .map(|&(cause, first, next)| Form {
            cause,
            first: compile(first),
            next: next.map(compile),
        })
        .collect()
});

static WORTH_READING: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new([SIGNS].into_iter().chain(explain::patterns())).expect("valid patterns")
});

pub(super) fn first_error(
    log: impl BufRead,
    job: &Job,
    search: Search,
    scrubber: &Scrubber,
) -> Option<Diagnosis> {
    let mut lines = lines(log).zip(1..).peekable();
    while let Some((raw, log_line)) = lines.next() {
        if !WORTH_READING.is_match(&raw) {
            continue;
        }
        let text = as_shown(&raw);
        let form = COMPILED
            .iter()
            .find_map(|form| Some((form, form.first.captures(&text)?)));
        let known =
            explain::recognise(&text, job.cell).filter(|_| form.is_some() || !is_warning(&text));
        let cause = match (&known, &form) {
            (Some(known), _) => known.cause,
            (None, Some((form, _))) if search == Search::Everything => form.cause,
            _ => continue,
        };
        let next_text = lines
            .peek()
            .map(|(raw, _)| as_shown(raw))
            .unwrap_or_default();
        let next = form
            .as_ref()
            .and_then(|(form, _)| form.next.as_ref()?.captures(&next_text));
        let first = form.map(|(_, first)| first);
        let part = |name| {
            [&next, &first]
                .into_iter()
                .flatten()
                .find_map(|it: &Captures| Some(it.name(name)?.as_str()))
        };
        return Some(Diagnosis {
            cause,
            file: part("file").map(|file| scrubber.line(&from_root(file, job), MAX_SENTENCE)),
            line: part("line").and_then(|line| line.parse().ok()),
            column: part("column").and_then(|column| column.parse().ok()),
            message: scrubber.line(part("message").unwrap_or(&text), MAX_SENTENCE),
            explanation: known.map(|known| scrubber.line(&known.explanation, MAX_SENTENCE)),
            log_line,
        });
    }
    None
}

fn lines(mut log: impl BufRead) -> impl Iterator<Item = String> {
    let mut line = Vec::new();
    std::iter::from_fn(move || {
        line.clear();
        log.by_ref()
            .take(MAX_LINE)
            .read_until(b'\n', &mut line)
            .ok()
            .filter(|read| *read > 0)?;
        if !line.ends_with(b"\n") {
            log.skip_until(b'\n').ok()?;
        }
        Some(String::from_utf8_lossy(&line).into_owned())
    })
}

/// What a terminal would leave of the line: no colours, and no progress that was written over.
fn as_shown(raw: &str) -> String {
    without_terminal_codes(raw)
        .trim_end()
        .rsplit('\r')
        .next()
        .unwrap_or_default()
        .to_owned()
}

fn is_warning(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.contains("warning") && !text.contains("error")
}

/// `printed` ends with a path, and may start with whatever a build tool puts before its children's lines.
fn from_root(printed: &str, job: &Job) -> String {
    let root = format!("{}/", job.seen_as.to_string_lossy().trim_end_matches('/'));
    let printed = printed.trim();
    let last_word = printed.rsplit(' ').next().unwrap_or(printed);
    let inside = printed
        .match_indices(&root)
        .find(|(at, _)| *at == 0 || printed[..*at].ends_with(' '));
    if let Some((at, _)) = inside {
        return tidy(&printed[at + root.len()..])
            .to_string_lossy()
            .into_owned();
    }
    // A build folder's compiler sees the sources as `../ops/conv.cu`.
    let candidates = [printed, last_word]
        .into_iter()
        .filter(|path| !path.starts_with('/'))
        .map(tidy);
    let found = candidates
        .into_iter()
        .find(|path| job.workspace.join(path).is_file());
    found.map_or_else(
        || last_word.to_owned(),
        |path| path.to_string_lossy().into_owned(),
    )
}

fn tidy(path: &str) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in Path::new(path).components() {
        match component {
            Component::Normal(name) => tidy.push(name),
            Component::ParentDir => _ = tidy.pop(),
            _ => {}
        }
    }
    tidy
}
