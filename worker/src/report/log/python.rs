//! Follows a Python traceback to its exception.

use std::sync::LazyLock;

use regex::Regex;
use weft_protocol::ErrorKind;

use super::forms::{Error, Weight};
use super::{probes, source};
use crate::report::Job;

/// Every frame holds this.
pub(super) const SIGN: &str = "  File \"";

/// A launcher or pip may put something before each line.
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?<prefix>.*)  File "(?<file>[^"]+)", line (?<line>\d+)"#)
        .expect("a valid pattern")
});
static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[\w<>]+\.)*[A-Za-z_]\w*(?<words>:(?: .*)?)?$").expect("a valid pattern")
});

/// The traceback that is being read, if any.
#[derive(Default)]
pub(super) struct Traceback(Option<Frames>);

#[derive(Default)]
struct Frames {
    /// The length of what stands before each line.
    prefix: usize,
    /// The innermost frame that is in the repository, or else the innermost of all.
    place: Option<(String, u32)>,
    /// The code of the innermost frame.
    code: Option<String>,
}

/// What a line is to a traceback.
pub(super) enum Part {
    Frame,
    Exception(Error),
}

impl Traceback {
    pub(super) fn is_open(&self) -> bool {
        self.0.is_some()
    }

    /// Takes in the next line. `None` if it is no part of a traceback.
    pub(super) fn read(&mut self, text: &str, log_line: u64, job: &Job) -> Option<Part> {
        if let Some(frame) = FRAME.captures(text) {
            let frames = self.0.get_or_insert_default();
            frames.prefix = frame["prefix"].len();
            frames.code = None;
            frames.enter(
                &frame["file"],
                frame["line"].parse().unwrap_or_default(),
                job,
            );
            return Some(Part::Frame);
        }
        let mut frames = self.0.take()?;
        let rest = text.get(frames.prefix..).filter(|rest| !rest.is_empty())?;
        if rest.starts_with(' ') {
            frames.code.get_or_insert_with(|| rest.trim().to_owned());
            self.0 = Some(frames);
            return Some(Part::Frame);
        }
        let has_words = EXCEPTION.captures(rest)?.name("words").is_some();
        // A bare `AssertionError` does not tell one failure from another.
        let message = match frames.code {
            Some(code) if !has_words => format!("{rest} at `{code}`"),
            _ => rest.to_owned(),
        };
        let (file, line) = frames.place.unzip();
        Some(Part::Exception(Error {
            kind: ErrorKind::Python,
            weight: if probes::is_usual_answer(rest) {
                Weight::Probe
            } else {
                Weight::Doubtful
            },
            file,
            line,
            column: None,
            message,
            explanation: None,
            log_line,
        }))
    }
}

impl Frames {
    fn enter(&mut self, printed: &str, line: u32, job: &Job) {
        // Such as `<string>` and `<frozen importlib._bootstrap>`.
        if printed.starts_with('<') {
            return;
        }
        let is_own = |file: &str| !file.starts_with('/') && !file.contains("-packages/");
        let file = source::from_root(printed, job);
        if is_own(&file) || self.place.as_ref().is_none_or(|(outer, _)| !is_own(outer)) {
            self.place = Some((file, line));
        }
    }
}
