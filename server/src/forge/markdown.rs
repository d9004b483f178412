//! Puts people's text into GitHub's Markdown so that it stays text: no markup, no links, no mentions.

use std::fmt::Write;

use crate::platform::text::clip;

/// Of one piece of somebody's text.
const MAX_CHARS: usize = 600;
const MAX_BLOCK_CHARS: usize = 8000;
/// GitHub takes 65,535 bytes in a check's summary and 65,536 characters in a comment. The rest is for endings.
const MAX_DOCUMENT_BYTES: usize = 60_000;
/// GitHub finds mentions and references after it has undone escapes, so only a character in between stops them.
const GAP: &str = "&#8203;";

fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}' | '\u{2029}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line of at most `most` characters, for a field that is not Markdown. Statuses refuse 4-byte characters.
pub(crate) fn plain(text: &str, most: usize) -> String {
    let line: String = text
        .chars()
        .filter(|c| c.len_utf8() < 4)
        .map(|c| if is_unsafe(c) { ' ' } else { c })
        .collect();
    clip(line.trim(), most)
}

fn one_line(text: &str) -> String {
    clip(text, MAX_CHARS).replace(is_unsafe, " ")
}

/// `text` as it reads, on one line. It is safe in a table's cell too.
pub(crate) fn text(text: &str) -> String {
    escape(one_line(text).trim())
}

/// Like [`text`], but whole, and an issue's number or address stays a link. Release notes want those.
pub(crate) fn text_with_references(text: &str) -> String {
    escape_with(&text.replace(is_unsafe, " "), References::Linked)
}

/// What becomes of `#7`, `GH-7` and addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum References {
    Linked,
    Plain,
}

fn escape(text: &str) -> String {
    escape_with(text, References::Plain)
}

fn escape_with(text: &str, references: References) -> String {
    let chars: Vec<char> = text.chars().collect();
    let is_word = |index: Option<usize>| {
        index
            .and_then(|index| chars.get(index))
            .is_some_and(|c| c.is_alphanumeric())
    };
    let mut escaped = String::new();
    for (index, &c) in chars.iter().enumerate() {
        let before = &chars[..index];
        let starts_list = match c {
            '-' | '+' | '=' => index == 0,
            '.' | ')' => index > 0 && before.iter().all(char::is_ascii_digit),
            _ => false,
        };
        let starts_link = (c == ':' && chars.get(index + 1) == Some(&'/'))
            || (c == '.' && before.ends_with(&['w'; 3]));
        let starts_emoji =
            c == ':' && !is_word(index.checked_sub(1)) && is_emoji_name(&chars[index + 1..]);
        let is_reference = c == '-'
            && matches!(before, [.., 'G' | 'g', 'H' | 'h'])
            && !is_word(index.checked_sub(3));
        let _ = match c {
            '@' => write!(escaped, "@{GAP}"),
            _ if references == References::Linked && (c == '#' || is_reference || starts_link) => {
                write!(escaped, "{c}")
            }
            _ if starts_emoji || is_reference => write!(escaped, "{c}{GAP}"),
            '#' => write!(escaped, "\\#{GAP}"),
            '<' => write!(escaped, "&lt;"),
            '&' => write!(escaped, "&amp;"),
            '_' if is_word(index.checked_sub(1)) && is_word(Some(index + 1)) => {
                write!(escaped, "_")
            }
            _ if starts_link => write!(escaped, "{GAP}{c}"),
            _ if starts_list || "\\`*_[]>|~$".contains(c) => write!(escaped, "\\{c}"),
            _ => write!(escaped, "{c}"),
        };
    }
    escaped
}

/// Whether `rest` starts like the `tada:` of `:tada:`.
fn is_emoji_name(rest: &[char]) -> bool {
    let name = rest
        .iter()
        .take_while(|c| c.is_ascii_alphanumeric() || "_+-".contains(**c))
        .count();
    name > 0 && rest.get(name) == Some(&':')
}

fn fence(around: &str, shortest: usize) -> String {
    "`".repeat(
        around
            .split(|c| c != '`')
            .map(|run| run.len() + 1)
            .max()
            .unwrap_or(0)
            .max(shortest),
    )
}

/// `text` in a code span. Not for a table's cell, which a `|` would end.
pub(crate) fn code(text: &str) -> String {
    let text = one_line(text);
    let text = text.trim();
    let fence = fence(text, 1);
    let pad = if text.is_empty() || text.contains('`') {
        " "
    } else {
        ""
    };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A sentence of Weft's that may quote people, and marks code with pairs of backticks.
pub(crate) fn prose(sentence: &str) -> String {
    let sentence = one_line(sentence);
    let parts: Vec<_> = sentence.trim().split('`').collect();
    if parts.len().is_multiple_of(2) || sentence.contains("``") {
        return escape(sentence.trim());
    }
    parts
        .iter()
        .enumerate()
        .map(|(index, part)| {
            if index % 2 == 1 {
                code(part)
            } else {
                escape(part)
            }
        })
        .collect()
}

/// Puts several lines in a code block, as they are.
pub(crate) fn block(text: &str) -> String {
    let text = clip(text, MAX_BLOCK_CHARS)
        .replace("\r\n", "\n")
        .replace(|c| c != '\n' && is_unsafe(c), " ");
    let fence = fence(&text, 3);
    format!("{fence}text\n{}\n{fence}", text.trim_end())
}

/// Markdown that keeps within GitHub's limits by leaving out whole blocks, so that none is cut open.
#[derive(Default)]
pub(crate) struct Document {
    text: String,
    cut: bool,
}

impl Document {
    pub(crate) fn add(&mut self, block: impl AsRef<str>) {
        let block = block.as_ref();
        if self.text.len() + block.len() > MAX_DOCUMENT_BYTES {
            self.cut = true;
        } else if !block.is_empty() {
            self.text.extend([block, "\n\n"]);
        }
    }

    /// The document's text. `ending` is a line of Weft's own, which always stays.
    pub(crate) fn finish(self, ending: &str) -> String {
        format!(
            "{}{}{ending}",
            self.text,
            if self.cut {
                "Some of this report did not fit here. "
            } else {
                ""
            }
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn ordinary_text_is_left_readable() {
        assert_eq!(
            text("test/sm_75/cuda-12.8 failed: exit 1."),
            "test/sm_75/cuda-12.8 failed: exit 1."
        );
        assert_eq!(
            prose("see `weft runs` for *all*"),
            r"see `weft runs` for \*all\*"
        );
    }

    #[test]
    fn markup_mentions_and_links_are_disarmed() {
        assert_eq!(
            text("@team #1\n# <b>|_x_"),
            r"@&#8203;team \#&#8203;1 \#&#8203; &lt;b\>\|\_x\_"
        );
        assert_eq!(
            text("[a](https://www.b)"),
            r"\[a\](https&#8203;://www&#8203;.b)"
        );
        assert_eq!(
            (text("- a"), text("12. b")),
            (r"\- a".to_owned(), r"12\. b".to_owned())
        );
        assert_eq!(
            text(":tada: fixes GH-1 at high-k.cu:100:5"),
            ":&#8203;tada: fixes GH-&#8203;1 at high-k.cu:100:5"
        );
        assert_eq!(prose("one ` @a"), r"one \` @&#8203;a");
    }

    #[test]
    fn release_notes_keep_their_references_and_no_mention() {
        assert_eq!(
            text_with_references("see #7 | https://a.b/1 by @ada"),
            r"see #7 \| https://a.b/1 by @&#8203;ada"
        );
    }

    #[test]
    fn code_cannot_be_closed_from_within() {
        assert_eq!(code("a`` @b"), "``` a`` @b ```");
        assert_eq!(block("```\r\n@b\r"), "````text\n```\n@b\n````");
    }

    #[test]
    fn a_status_gets_no_emoji_and_no_more_than_fits() {
        assert_eq!(plain("🚀 é\nabc", 4), "é a…");
    }

    #[test]
    fn a_document_drops_what_does_not_fit_and_says_so() {
        let mut document = Document::default();
        (0..100).for_each(|_| document.add(block(&"é".repeat(1000))));
        let text = document.finish("End.");
        assert!(
            text.len() < 65_535
                && text.ends_with("```\n\nSome of this report did not fit here. End.")
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn escaped_text_holds_no_live_markup(given in r"[a@#<>`*\[\]|\\\n &!]{0,30}") {
            let escaped = text(&given).replace(r"\\", "").replace(&format!("@{GAP}"), "").replace(GAP, "");
            let live = "`*[]|#>".chars().fold(escaped, |rest, c| rest.replace(&format!("\\{c}"), ""));
            prop_assert!(!live.contains(|c| "@#<>`*[]|\\\n".contains(c)), "{live}");
        }
    }
}
