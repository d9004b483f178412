//! What the include graph needs to know of one file: what it includes, and whether it holds kernels.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::content::pattern;
use super::lexer::{self, Syntax};
use super::{CodeKind, kernels};

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^ [\ \t]* (?: \# [\ \t]* (?: include | include_next | import ) | (?i: include ) ) (?: [\ \t] | \\ \r? \n )*
           (?: " [^"\x00-\x1f\x7f]+ " | < [^>\x00-\x1f\x7f]+ > | ' [^'\x00-\x1f\x7f]+ ' )"#,
    )
});
static FORTRAN_USE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^ [\ \t]* (?: use | USE | Use ) (?: [\ \t]+ | [\ \t]* :: [\ \t]* ) (\w{1,63}) [\ \t]* (?: [,!] | \r? $ )",
    )
});
/// A Fortran module is by custom in a file of its own name.
const MODULE_EXTENSIONS: [&str; 4] = ["f90", "F90", "cuf", "CUF"];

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
        let mut scan = Self::default();
        if kernels::may_be_in(&text) {
            let code = lexer::without_comments(&text, Syntax::Cpp);
            scan.includes = included_names(&code);
            scan.kernels = kernels::kinds_in(&code);
        } else if let Some(last) = last_directive(&text) {
            // Includes are mostly at the top, and nothing after the last one can change what comes before it.
            let start = &text[..text.len().min(last + 4096)];
            scan.includes = included_names(&lexer::without_comments(start, Syntax::Cpp));
        }
        for used in FORTRAN_USE.captures_iter(&text) {
            let module = String::from_utf8_lossy(&used[1]);
            scan.includes
                .extend(MODULE_EXTENSIONS.map(|extension| format!("{module}.{extension}")));
        }
        scan
    }
}

fn last_directive(text: &[u8]) -> Option<usize> {
    let words = [&b"include"[..], b"INCLUDE", b"import"];
    words
        .iter()
        .filter_map(|word| memchr::memmem::rfind(text, word))
        .max()
}

fn included_names(code: &[u8]) -> Vec<String> {
    let name = |line: &[u8]| {
        let start = memchr::memchr3(b'"', b'<', b'\'', line)?;
        Some(String::from_utf8_lossy(&line[start + 1..line.len() - 1]).replace('\\', "/"))
    };
    INCLUDE
        .find_iter(code)
        .filter_map(|line| name(line.as_bytes()))
        .collect()
}
