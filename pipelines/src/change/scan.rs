//! What the include graph needs to know of one file: what it includes, and whether it holds kernels.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::Regex;

use super::content::pattern;
use super::lexer::{self, Syntax};
use super::{CodeKind, kernels, patch};

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^ [\ \t]* (?: \# [\ \t]* (?: include | include_next | import ) | (?i: include ) ) (?: [\ \t] | \\ \r? \n )*
           (?: " [^"\x00-\x1f\x7f]+ " | < [^>\x00-\x1f\x7f]+ > | ' [^'\x00-\x1f\x7f]+ ' )"#,
    )
});
/// An include in a string, or on a marked line of a patch.
static QUOTED_INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?: ["'(] | \\ n | ^ [-+!<>] ) [\ \t]* \# [\ \t]* include [\ \t]*
           (?: \\? " ( [^"\\\x00-\x1f\x7f]+ ) \\? " | < ( [^>\x00-\x1f\x7f]+ ) > )"#,
    )
});
static FORTRAN_USE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) ^ [-+]? [\ \t]* use (?: [\ \t]+ | [\ \t]* (?: , [\ \t]* non_intrinsic [\ \t]* )? :: [\ \t]* ) (\w{1,63})
          [\ \t]* (?: [,!&] | \r? $ )",
    )
});
/// A Fortran module stands among the included names as the file that a compiler makes of it, in lower case.
pub(super) const MODULE_ENDING: &str = ".mod";

/// A scan does not know its file's name, so this much of the start must show a language other than C++.
const TELLING_BYTES: usize = 32 << 10;
static FORTRAN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) ^ [-+]? [\ \t]* (?: (?: use | module | program | subroutine ) [\ \t]+ \w+ [\ \t]* (?: [(!&] | , [\ \t]* (?: only | \w+ [\ \t]* => ) | \r? $ )
                               | use [\ \t]* (?: :: | , ) | implicit [\ \t]+ none | [!c*] \$ (?: omp | acc | cuf ) )",
    )
});
static PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^ (?: import [\ ] \w | from [\ ] \S+ [\ ] import | def [\ ] \w+ \( ) | = \s* [rf]? (?: "{3} | '{3} )"#,
    )
});
static PATCH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^ (?: @@ [\ ] - \d | \+\+\+ [\ ] \S | \*{15} \r? \n \*\*\* [\ ] \d )")
});

/// It depends on the file's content alone, so that it can be cached by blob.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scan {
    /// The names that it includes, on any branch of its conditions. None holds a control character.
    pub includes: Vec<String>,
    /// The kinds of GPU code that it defines or launches.
    pub kernels: Vec<CodeKind>,
}

impl Scan {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let text = lexer::decode(bytes);
        // Git stores a symbolic link as the bare path of its target, which is as good as including it.
        let is_in_path = |byte: &u8| byte.is_ascii_alphanumeric() || b"./_+-".contains(byte);
        if (1..=1024).contains(&text.len()) && text.iter().all(is_in_path) {
            let includes = vec![String::from_utf8_lossy(&text).into_owned()];
            return Self {
                includes,
                kernels: Vec::new(),
            };
        }
        let start = &text[..text.len().min(TELLING_BYTES)];
        let mut scan = Self::default();
        scan.add(&text, Syntax::Cpp);
        // What C++ takes for a comment may be code in these, as after `! see src/*.f90`.
        if FORTRAN.is_match(start) {
            scan.add(&text, Syntax::Fortran);
            scan.includes.extend(used_modules(&text));
        }
        if PYTHON.is_match(start) && kernels::may_be_in(&text) {
            scan.add(&text, Syntax::Python);
        }
        if PATCH.is_match(start) {
            let kinds = patch::kinds(&text).into_keys();
            scan.kernels
                .extend(kinds.filter(|kind| CodeKind::GPU.contains(kind)));
            scan.includes
                .extend(included_names(&text).chain(quoted_names(&text)));
        }
        Self {
            includes: scan.includes.into_iter().unique().collect(),
            kernels: scan.kernels.into_iter().sorted().dedup().collect(),
        }
    }

    /// Adds what the text holds when it is read as `syntax`.
    fn add(&mut self, text: &[u8], syntax: Syntax) {
        if kernels::may_be_in(text) {
            self.add_code(&lexer::without_comments(text, syntax));
        } else if let Some(last) = last_directive(text) {
            // Includes are mostly at the top, and nothing after the last one can change what comes before it.
            let start = &text[..text.len().min(last + 4096)];
            self.includes
                .extend(included_names(&lexer::without_comments(start, syntax)));
        }
    }

    fn add_code(&mut self, code: &[u8]) {
        let kernels = kernels::kinds_in(code);
        self.includes.extend(included_names(code));
        if !kernels.is_empty() {
            self.includes.extend(quoted_names(code));
        }
        self.kernels.extend(kernels);
    }
}

fn used_modules(text: &[u8]) -> impl Iterator<Item = String> {
    FORTRAN_USE
        .captures_iter(text)
        .map(|used| String::from_utf8_lossy(&used[1]).to_ascii_lowercase() + MODULE_ENDING)
}

fn quoted_names(code: &[u8]) -> impl Iterator<Item = String> {
    QUOTED_INCLUDE.captures_iter(code).filter_map(|found| {
        let name = found.get(1).or_else(|| found.get(2))?;
        Some(String::from_utf8_lossy(name.as_bytes()).into_owned())
    })
}

fn last_directive(text: &[u8]) -> Option<usize> {
    let words = [&b"include"[..], b"INCLUDE", b"import"];
    words
        .iter()
        .filter_map(|word| memchr::memmem::rfind(text, word))
        .max()
}

fn included_names(code: &[u8]) -> impl Iterator<Item = String> {
    let name = |line: &[u8]| {
        let start = memchr::memchr3(b'"', b'<', b'\'', line)?;
        Some(String::from_utf8_lossy(&line[start + 1..line.len() - 1]).replace('\\', "/"))
    };
    INCLUDE
        .find_iter(code)
        .filter_map(move |line| name(line.as_bytes()))
}
