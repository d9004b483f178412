//! Tells code from comments and string literals, just well enough to see what a file uses.

use std::borrow::Cow;

use memchr::{memchr, memmem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Cpp,
    Fortran,
    Python,
    CMake,
    Script,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Code,
    Comment,
    /// With its quotes.
    Literal,
}

/// The text as UTF-8 or whatever ASCII superset it is in, without a byte order mark, and with an LF after each line.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    let mut text = match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, mark)) if encoding == encoding_rs::UTF_8 => Cow::Borrowed(&bytes[mark..]),
        Some((encoding, _)) => Cow::Owned(encoding.decode(bytes).0.into_owned().into_bytes()),
        None => Cow::Borrowed(bytes),
    };
    // Compilers end a line, and so a comment, at a lone CR too.
    let lone: Vec<usize> = memchr::memchr_iter(b'\r', &text)
        .filter(|at| text.get(at + 1) != Some(&b'\n'))
        .collect();
    lone.into_iter().for_each(|at| text.to_mut()[at] = b'\n');
    text
}

/// Gives `each` the pieces of `text`, which together are all of it, in time linear in its length.
pub(crate) fn split<'a>(text: &'a [u8], syntax: Syntax, mut each: impl FnMut(Piece, &'a [u8])) {
    let (mut code_start, mut at) = (0, 0);
    while at < text.len() {
        let found = match (text[at], syntax) {
            (b'\\', _) => {
                at += 1;
                None
            }
            (b'/', Syntax::Cpp) => slash_comment(text, at).map(|end| (Piece::Comment, end)),
            (b'!', Syntax::Fortran) => fortran_comment(text, at).map(|end| (Piece::Comment, end)),
            (b'c' | b'C' | b'*', Syntax::Fortran) => {
                fixed_form_comment(text, at).map(|end| (Piece::Comment, end))
            }
            (b'#', _) => hash_comment(text, at, syntax).map(|end| (Piece::Comment, end)),
            (b'"' | b'\'', _) => literal(text, at, syntax).map(|end| (Piece::Literal, end)),
            _ => None,
        };
        match found {
            Some((piece, end)) => {
                each(Piece::Code, &text[code_start..at]);
                each(piece, &text[at..end]);
                (code_start, at) = (end, end);
            }
            None => at += 1,
        }
    }
    each(Piece::Code, &text[code_start..]);
}

/// The text with a space in place of each comment.
pub(crate) fn without_comments(text: &[u8], syntax: Syntax) -> Vec<u8> {
    let mut kept = Vec::with_capacity(text.len());
    split(text, syntax, |piece, bytes| {
        kept.extend_from_slice(if piece == Piece::Comment { b" " } else { bytes })
    });
    kept
}

fn line_end(text: &[u8], from: usize) -> usize {
    memchr(b'\n', &text[from..]).map_or(text.len(), |offset| from + offset)
}

fn end_of(closer: &[u8], text: &[u8], from: usize) -> usize {
    memmem::find(&text[from..], closer).map_or(text.len(), |offset| from + offset + closer.len())
}

fn slash_comment(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at + 1)? {
        b'/' => Some(line_end(text, at)),
        b'*' => Some(end_of(b"*/", text, at + 2)),
        _ => None,
    }
}

/// Directives look like comments, as in `!$omp` and `!@cuf`, and are code. So is the `!` of a preprocessor's line.
fn fortran_comment(text: &[u8], at: usize) -> Option<usize> {
    let is_directive = matches!(text.get(at + 1), Some(b'$' | b'@'));
    let is_negation = text[at + 1..].starts_with(b"defined");
    (!is_directive && !is_negation).then(|| line_end(text, at))
}

/// In fixed form, a `C` or `*` in the first column starts a comment. A file's name does not settle its form, so what could
/// be free-form code stays code: `call`, `c = 1`, and a line that continues the one before.
fn fixed_form_comment(text: &[u8], at: usize) -> Option<usize> {
    let before = &text[..at];
    if !(before.is_empty() || before.ends_with(b"\n")) || before.trim_ascii_end().ends_with(b"&") {
        return None;
    }
    let end = line_end(text, at);
    let rest = &text[at + 1..end];
    let is_apart = matches!(rest.first()?, b' ' | b'\t' | b'-' | b'*' | b'.' | b'!');
    let is_assigned = matches!(rest.trim_ascii_start().first(), Some(b'=' | b'(' | b'%'));
    (is_apart && !is_assigned).then_some(end)
}

fn hash_comment(text: &[u8], at: usize, syntax: Syntax) -> Option<usize> {
    match syntax {
        Syntax::Cpp | Syntax::Fortran => None,
        // Not `$#` or `${name#prefix}`.
        Syntax::Script if at > 0 && !text[at - 1].is_ascii_whitespace() => None,
        Syntax::CMake if text.get(at + 1) == Some(&b'[') => {
            let equals = text[at + 2..]
                .iter()
                .take_while(|byte| **byte == b'=')
                .count();
            let is_bracket = text.get(at + 2 + equals) == Some(&b'[');
            let closer = format!("]{}]", "=".repeat(equals));
            Some(if is_bracket {
                end_of(closer.as_bytes(), text, at)
            } else {
                line_end(text, at)
            })
        }
        _ => Some(line_end(text, at)),
    }
}

/// Where the literal that starts at `at` ends. A quote that nothing closes is an apostrophe or a typing slip.
fn literal(text: &[u8], at: usize, syntax: Syntax) -> Option<usize> {
    let (quote, previous) = (text[at], at.checked_sub(1).map(|before| text[before]));
    match (syntax, quote) {
        (Syntax::CMake, b'\'') => None,
        (Syntax::CMake, _) => closing(text, at, 1, true),
        (Syntax::Cpp, b'\'')
            if previous.is_some_and(|digit| digit.is_ascii_hexdigit())
                && !text[..at].ends_with(b"u8") =>
        {
            None
        }
        (Syntax::Cpp, b'"') => raw_string(text, at).or_else(|| closing(text, at, 1, false)),
        (Syntax::Python, _) if text[at..].starts_with(&[quote; 3]) => {
            closing(text, at, 3, true).or(Some(text.len()))
        }
        _ => closing(text, at, 1, false),
    }
}

fn closing(text: &[u8], start: usize, quotes: usize, spans_lines: bool) -> Option<usize> {
    let closer = &text[start..start + quotes];
    let mut at = start + quotes;
    loop {
        match *text.get(at)? {
            b'\\' if text[at + 1..].starts_with(b"\r\n") => at += 3,
            b'\\' => at += 2,
            b'\n' if !spans_lines => return None,
            byte if byte == closer[0] && text[at..].starts_with(closer) => {
                return Some(at + quotes);
            }
            _ => at += 1,
        }
    }
}

fn raw_string(text: &[u8], at: usize) -> Option<usize> {
    // Not after a macro that only ends in R, such as PRIxPTR.
    let prefix = text[at.saturating_sub(4)..at]
        .rsplit(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
        .next()?;
    matches!(prefix, b"R" | b"LR" | b"uR" | b"UR" | b"u8R").then_some(())?;
    let opening = &text[at + 1..text.len().min(at + 18)];
    let delimiter = &opening[..memchr(b'(', opening)?];
    let is_valid = delimiter
        .iter()
        .all(|byte| byte.is_ascii_graphic() && !b"\"\\)".contains(byte));
    is_valid.then(|| end_of(&[b")", delimiter, b"\""].concat(), text, at))
}
