//! Makes a job's text fit to upload: no secrets, no terminal codes, and a bounded length.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

pub(super) const MAX_SENTENCE: usize = 500;
const MASK: &str = "***";
const ELLIPSIS: &str = "…";
/// Of a secret's own lines, shorter ones (`}`) would mask half of every message.
const SHORTEST_MASKED_LINE: usize = 4;

/// CTest and pytest write the escape character, which XML forbids, in their own ways.
static TERMINAL_CODES: LazyLock<Regex> = LazyLock::new(|| {
    let escape = r"(?:\x1b|#x1B|\[NON-XML-CHAR-0x1B\])";
    Regex::new(&format!(
        r"{escape}(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"
    ))
    .expect("a valid pattern")
});

pub(super) fn without_terminal_codes(text: &str) -> Cow<'_, str> {
    TERMINAL_CODES.replace_all(text, "")
}

pub(super) struct Scrubber {
    secrets: Vec<String>,
}

impl Scrubber {
    pub(super) fn new(secrets: &[String]) -> Self {
        let forms = secrets.iter().flat_map(|secret| {
            let lines = secret
                .lines()
                .filter(|line| line.trim().len() >= SHORTEST_MASKED_LINE);
            lines
                .chain([secret.as_str()])
                .map(|form| printable(form).trim().to_owned())
        });
        let mut secrets: Vec<String> = forms.filter(|form| !form.is_empty()).collect();
        secrets.sort();
        secrets.dedup();
        Self { secrets }
    }

    /// One line of at most `most` bytes.
    pub(super) fn line(&self, text: &str, most: usize) -> String {
        clip(self.scrub(text).replace(['\n', '\t'], " "), most)
    }

    /// The first `most` bytes.
    pub(super) fn start(&self, text: &str, most: usize) -> String {
        clip(self.scrub(text), most)
    }

    /// The last `most` bytes.
    pub(super) fn end(&self, text: &str, most: usize) -> String {
        let text = self.scrub(text);
        if text.len() <= most {
            return text;
        }
        format!(
            "{ELLIPSIS}{}",
            &text[text.ceil_char_boundary(text.len() - most + ELLIPSIS.len())..]
        )
    }

    /// Comes before any cut, which could leave half of a secret.
    fn scrub(&self, text: &str) -> String {
        let text = printable(text);
        let found = self
            .secrets
            .iter()
            .flat_map(|secret| text.match_indices(secret.as_str()));
        let mut spans: Vec<(usize, usize)> =
            found.map(|(at, secret)| (at, at + secret.len())).collect();
        spans.sort_unstable();
        let (mut masked, mut done) = (String::new(), 0);
        for (start, end) in spans {
            if start >= done {
                masked.push_str(&text[done..start]);
                masked.push_str(MASK);
            }
            done = done.max(end);
        }
        masked.push_str(&text[done..]);
        masked.trim().to_owned()
    }
}

fn printable(text: &str) -> String {
    without_terminal_codes(text).replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}

/// The first `most` bytes of a text that has been scrubbed.
pub(super) fn clip(mut text: String, most: usize) -> String {
    if text.len() > most {
        text.truncate(text.floor_char_boundary(most - ELLIPSIS.len()));
        text.push_str(ELLIPSIS);
    }
    text
}
