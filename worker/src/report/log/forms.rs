//! How compilers, linkers and build tools word an error.

use std::io::BufRead;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use weft_protocol::ErrorKind::{self, BuildTool, Compiler, Linker, Python};

use super::lines::{Lines, indent};
use super::{probes, source};
use crate::report::Job;

/// Every error below holds one of these, and few other lines do.
pub(super) const SIGNS: &str = r"(?-u)rror|ERROR|Exception|fatal|FAILED|undefined ref|multiple def|cannot find|ld[.:]|\*\*\*|\.p[yx][xdi]:|relocation|not recognized|could not read symbols";
/// The most lines that carry on one message.
const MAX_WRAPPED_LINES: usize = 4;

/// An error in a log.
pub(super) struct Error {
    pub kind: ErrorKind,
    pub weight: Weight,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub message: String,
    pub explanation: Option<String>,
    pub log_line: u64,
}

/// How far an error, by itself, shows why the job failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Weight {
    /// Any program may print `error:`, so it counts only once a compiler shows that it was its own.
    Unclaimed,
    /// It looks like a probe's, so it counts only if the job did nothing else after it.
    Probe,
    /// It counts only if the job ended soon after it, with no sign of another failure.
    Doubtful,
    /// It counts, unless the job says that it carries on, and does.
    Firm,
    /// A build tool says that a step failed. That step's own error, which follows, says more.
    Announcement,
}

/// What the lines around an error add to it.
#[derive(Clone, Copy)]
enum Sequel {
    Nothing,
    /// The next line may give its place, in the groups of this pattern.
    Place(&'static str),
    /// It is an error only if one of so many lines before it matches this pattern, whose groups may give its place.
    After(usize, &'static str),
    /// The message may have been wrapped, as gcc and clang do to fit a terminal.
    Wrapped,
    /// The message is the indented paragraph below.
    Paragraph,
}

/// The first that matches holds. A doubtful error becomes firm in a source file, and lighter if it looks like a probe's.
const FORMS: &[(ErrorKind, Weight, &str, Sequel)] = {
    use Sequel::*;
    use Weight::*;
    &[
        // Bazel and ninja.
        (
            BuildTool,
            Announcement,
            r"^ERROR: (?<file>\S*(?:BUILD|WORKSPACE|\.bazel|\.bzl)):(?<line>\d+):(?<column>\d+): (?<message>.+?)(?:: \S+ failed: error executing .*)?$",
            Nothing,
        ),
        (
            BuildTool,
            Announcement,
            r"^ERROR: (?<message>(?:Skipping '|no such (?:package|target)|[Ee]rror loading package|Analysis of target|An error occurred during the fetch).*)",
            Nothing,
        ),
        (
            BuildTool,
            Announcement,
            r"^\s*(?<message>FAILED: (?:\[code=\d+\] )?[^\s:]*[/.][^\s:]+(?: [^\s:]*[/.][^\s:]+)*)$",
            Nothing,
        ),
        // Test runners print this too, so a target that is no path needs ninja's count of steps before it.
        (
            BuildTool,
            Announcement,
            r"^\s*(?<message>FAILED: (?:\[code=\d+\] )?[^:]+)$",
            After(1, r"\[\d+/\d+\] "),
        ),
        (
            BuildTool,
            Firm,
            r"^ERROR: (?<message>Config value .+|\S+ :: Unrecognized option.*)",
            Nothing,
        ),
        (
            BuildTool,
            Firm,
            r"^Error in (?:fail|download\w*|execute|repository_rule|glob): (?<message>.+)",
            Nothing,
        ),
        (
            BuildTool,
            Firm,
            r"\bninja: (?:error|fatal): (?<message>.+)",
            Nothing,
        ),
        // Make's own errors.
        (
            BuildTool,
            Firm,
            r"(?<file>[^\s:]+):(?<line>\d+): \*\*\* (?<message>.+?)\.? +Stop\.$",
            Nothing,
        ),
        (
            BuildTool,
            Firm,
            r"make(?:\[\d+\])?: \*\*\* (?<message>No (?:rule to make target|targets).+?)\.?(?: +Stop\.)?$",
            Nothing,
        ),
        // GNU ld and gold, with debug information and without.
        (
            Linker,
            Doubtful,
            r"(?<file>[^\s:]+\.\w+):(?<line>\d+):.*? (?<message>(?:undefined reference|multiple definition) .*)",
            Nothing,
        ),
        (
            Linker,
            Doubtful,
            r": (?<message>(?:undefined reference to|multiple definition of|cannot find -l|relocation truncated to fit).*)",
            Nothing,
        ),
        (
            Linker,
            Doubtful,
            r"\b(?:ld|lld|ld\.\w+|mold|lld-link)(?:-\d+)?: (?:fatal )?error: (?<message>.+)",
            Place(r"^>>> (?:referenced by|defined at) (?:\S+ \()?(?<file>[^\s:()]+):(?<line>\d+)"),
        ),
        // GNU ld gives most of its reasons without the word "error". A line that ends with a colon only says where.
        (
            Linker,
            Doubtful,
            r"(?:^\s*|[/-])ld(?:\.bfd|\.gold)?: ?(?<message>.*[^:])$",
            Nothing,
        ),
        (
            Linker,
            Doubtful,
            r"(?<message>\S+: (?:file not recognized|error adding symbols|could not read symbols): .+)",
            Nothing,
        ),
        (
            Linker,
            Doubtful,
            r"\bnvlink (?:error|fatal) *: (?<message>.+)",
            Nothing,
        ),
        // MSVC. MSBuild adds the project's name.
        (
            Compiler,
            Doubtful,
            r"(?<file>(?:\b[A-Za-z]:[\\/])?[^:]+\.\w+)\((?<line>\d+)(?:,(?<column>\d+))?\) ?: (?:fatal )?error (?<message>C\d{4}: .+?)(?: \[[^\]]*proj\])?$",
            Nothing,
        ),
        (
            Linker,
            Doubtful,
            r": (?:fatal )?error (?<message>LNK\d{4}: .+?)(?: \[[^\]]*proj\])?$",
            Nothing,
        ),
        (
            Compiler,
            Doubtful,
            r": (?:fatal |[Cc]ommand line )?error (?<message>[CD]\d{4} ?: .+?)(?: \[[^\]]*proj\])?$",
            Nothing,
        ),
        // Cython starts a warning with a word, and an error with its file.
        (
            Compiler,
            Firm,
            r"^\s*(?<file>[^\s:]+\.(?:pyx|pxd|pxi)):(?<line>\d+):(?<column>\d+): (?<message>.+)",
            Nothing,
        ),
        // gcc, clang, hipcc and icpx.
        (
            Compiler,
            Doubtful,
            r"(?<file>(?:\b[A-Za-z]:[\\/])?[^:]*[^\s:\d]|[^\s:]+\.[fF]\d\d):(?<line>\d+):(?:(?<column>\d+):)? (?:fatal |internal compiler )?[eE]rror:(?: (?<message>.+))?$",
            Wrapped,
        ),
        (
            Compiler,
            Doubtful,
            r"<(?:command[- ]line|built-in)>: (?:fatal )?error: (?<message>.+)",
            Wrapped,
        ),
        // gfortran gives the place, then the source, then the message.
        (
            Compiler,
            Doubtful,
            r"^\s*(?:Fatal )?Error: (?<message>.+)",
            After(
                4,
                r"(?<file>[^\s:]+\.(?i:f\w*|inc|h)):(?<line>\d+):(?<column>\d+)(?:-\d+)?:$",
            ),
        ),
        // nvcc.
        (
            Compiler,
            Doubtful,
            r"(?<file>(?:\b[A-Za-z]:[\\/])?[^:]+\.\w+)\((?<line>\d+)(?:,(?<column>\d+))?\) ?: (?:fatal |catastrophic )?error(?: [#\w-]+)?:(?: (?<message>.+))?$",
            Wrapped,
        ),
        // The line that ptxas gives is in a temporary file.
        (
            Compiler,
            Doubtful,
            r"\b(?:ptxas .*?|nvcc )(?:error|fatal) *: (?<message>.+)",
            Nothing,
        ),
        // A compiler's driver, which may have a target before its name and a version after it.
        (
            Compiler,
            Doubtful,
            r"(?:^|[\s/\\-])(?:gcc|g\+\+|c\+\+|cc|cc1|cc1plus|f951|lto1|(?:amd)?clang(?:\+\+|-[a-z-]+)?|hipcc|icpx|icx|ifx|gfortran|nvc\+\+|mpic(?:c|xx|\+\+))(?:-[\d.]+)?(?:\.exe)?: (?:fatal |internal compiler )?error:(?: (?<message>.+))?$",
            Wrapped,
        ),
        (
            Compiler,
            Doubtful,
            r"^\s*(?:LLVM ERROR|fatal error: error in backend): (?<message>.+)",
            Nothing,
        ),
        (
            Compiler,
            Firm,
            r"^error\[E\d+\]: (?<message>.+)",
            Place(RUST_PLACE),
        ),
        (
            Compiler,
            Firm,
            r"^\s*(?<message>CMake Error) at (?<file>[^:]+):(?<line>\d+)",
            Paragraph,
        ),
        (
            Compiler,
            Firm,
            r"^\s*(?<message>CMake Error) in (?<file>[^:]+):$",
            Paragraph,
        ),
        (Compiler, Firm, r"^\s*CMake Error: (?<message>.+)", Nothing),
        // An exception without its traceback.
        (
            Python,
            Doubtful,
            r"^(?:\[\w+\]: ?)?(?<message>(?:\w+\.)*[A-Z]\w+(?:Error|Exception): .+)",
            Nothing,
        ),
        // pytest cannot import a file of tests. Its other exceptions are those of single tests.
        (
            Python,
            Doubtful,
            r"^E +(?<message>(?:Import|ModuleNotFound)Error: .+)",
            Nothing,
        ),
        // hipcc and icpx give no place for what they find in code that is already compiled. Some of it only they say.
        (
            Compiler,
            Doubtful,
            r"^\s*error: (?:<unknown>:0:0: )?(?<message>(?:(?:local memory|stack frame size|[\w ]+ registers) (?:\(\d+\) exceeds )?limit|Illegal instruction detected|ran out of registers).*)",
            Wrapped,
        ),
        (
            Compiler,
            Unclaimed,
            r"^\s*(?:\[\d+\]: )?(?:fatal )?error:(?: (?:<unknown>:0:0: )?(?<message>.+))?$",
            Wrapped,
        ),
    ]
};
const RUST_PLACE: &str = r"^\s*--> (?<file>[^:]+):(?<line>\d+):(?<column>\d+)";

struct Form {
    kind: ErrorKind,
    weight: Weight,
    first_line: Regex,
    sequel: Sequel,
    place: Option<Regex>,
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

static COMPILED: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let form = |&(kind, weight, first_line, sequel)| {
        let place = if let Sequel::Place(pattern) | Sequel::After(_, pattern) = sequel {
            Some(compile(pattern))
        } else {
            None
        };
        Form {
            kind,
            weight,
            first_line: compile(first_line),
            sequel,
            place,
        }
    };
    FORMS.iter().map(form).collect()
});

/// What GNU ld says that is no error.
static REMARK: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"\bld[.\w]*: (?:.*: )?(?:warning|NOTE|note|skipping incompatible)\b")
});
/// The line of marks below a line of source, or a line of source with its number.
static MARKS: LazyLock<Regex> = LazyLock::new(|| compile(r"^[\s~]*\^[\s~^]*$|^\s*\d*\s*\|"));

/// Reads the error that starts with `text`, if one does.
pub(super) fn read(
    text: &str,
    log_line: u64,
    lines: &mut Lines<impl BufRead>,
    job: &Job,
) -> Option<Error> {
    if REMARK.is_match(text) {
        return None;
    }
    let (form, first, neighbour) = COMPILED.iter().find_map(|form| {
        let first = form.first_line.captures(text)?;
        let neighbour = match (form.sequel, &form.place) {
            (Sequel::After(count, _), Some(place)) => {
                (lines.earlier().take(count)).find(|line| place.is_match(line))?
            }
            _ => lines.peek(0),
        };
        Some((form, first, neighbour))
    })?;
    let place = form
        .place
        .as_ref()
        .and_then(|place| place.captures(&neighbour));
    let part = |name| {
        [place.as_ref(), Some(&first)]
            .into_iter()
            .flatten()
            .find_map(|groups: &Captures| Some(groups.name(name)?.as_str()))
    };
    let message = part("message").unwrap_or_default();
    let message = match form.sequel {
        Sequel::Wrapped => unwrapped(message, indent(text), lines),
        Sequel::Paragraph => paragraph(indent(text), lines).unwrap_or_else(|| message.to_owned()),
        Sequel::Nothing | Sequel::Place(_) | Sequel::After(..) => message.to_owned(),
    };
    // Such as `<unknown>` and `<inline asm>`.
    let file = part("file")
        .filter(|file| !file.ends_with('>'))
        .map(|file| source::from_root(file, job));
    let number = |name| {
        file.as_ref()
            .and(part(name))
            .and_then(|number| number.parse().ok())
    };
    let weight = match (form.weight, &file) {
        (Weight::Doubtful, Some(file)) if probes::is_probe(file) => Weight::Probe,
        (Weight::Doubtful, Some(_)) => Weight::Firm,
        (Weight::Doubtful, None) if probes::is_usual_answer(text) => Weight::Probe,
        (weight, _) => weight,
    };
    Some(Error {
        kind: form.kind,
        weight,
        line: number("line"),
        column: number("column"),
        message: if message.is_empty() {
            text.trim().to_owned()
        } else {
            message
        },
        file,
        explanation: None,
        log_line,
    })
}

/// A message with the lines that carry it on. gcc indents those by three or four spaces, and clang by six,
/// beyond the `margin` of the first.
fn unwrapped(start: &str, margin: usize, later: &mut Lines<impl BufRead>) -> String {
    let mut message = start.to_owned();
    for distance in 0..MAX_WRAPPED_LINES {
        let line = later.peek(distance);
        let indent = indent(&line).saturating_sub(margin);
        let is_source = MARKS.is_match(&line)
            || later
                .peek(distance + 1)
                .trim_start_matches([' ', '~'])
                .starts_with('^');
        let carries_on = message.is_empty()
            || (matches!(indent, 3 | 4 | 6) && !is_source && !line.contains(": error: "));
        if line.is_empty() || !carries_on {
            break;
        }
        message = format!("{message} {}", line.trim()).trim_start().to_owned();
    }
    message
}

fn paragraph(margin: usize, later: &mut Lines<impl BufRead>) -> Option<String> {
    let mut words: Vec<String> = Vec::new();
    for line in (0..MAX_WRAPPED_LINES).map(|distance| later.peek(distance)) {
        // CMake sets off what a colon announces with a blank line.
        let is_announcing = words.last().is_some_and(|word| word.ends_with(':'));
        if indent(&line) <= margin && !(is_announcing && line.trim().is_empty()) {
            break;
        }
        words.extend(line.split_whitespace().map(str::to_owned));
    }
    (!words.is_empty()).then(|| words.join(" "))
}
