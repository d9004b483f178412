//! Problems found in a pipeline file, each pointing into it.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use serde::Serialize;

use crate::text::printable;

/// Of each severity. More would only bury the first.
const MAX_DIAGNOSTICS: usize = 200;
const MAX_EXCERPT_BYTES: usize = 1000;

/// A place in a file. Lines and columns count from 1, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Mark {
    /// 0 for the pipeline itself, then each file that it includes.
    #[serde(skip)]
    pub(crate) file: usize,
    pub(crate) line: usize,
    pub(crate) column: usize,
    #[serde(skip)]
    pub(crate) width: usize,
}

impl Mark {
    /// The width of something that ends on a later line.
    pub(crate) const SEVERAL_LINES: usize = usize::MAX;

    pub(crate) const START: Self = Self {
        file: 0,
        line: 1,
        column: 1,
        width: 1,
    };

    pub(crate) fn start_of(file: usize) -> Self {
        Self {
            file,
            ..Self::START
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Diagnostic {
    file: Arc<str>,
    #[serde(flatten)]
    at: Mark,
    severity: Severity,
    message: String,
    help: String,
}

/// One line: `FILE:LINE:COLUMN: cause; suggestion`.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}:{}: {}; {}",
            self.file, self.at.line, self.at.column, self.message, self.help
        )
    }
}

/// All that is wrong with one pipeline, in the order of its files and their lines.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Diagnostics {
    /// The name and the text of each.
    files: Vec<(Arc<str>, Arc<str>)>,
    errors: BTreeSet<Diagnostic>,
    warnings: BTreeSet<Diagnostic>,
    errors_raised: usize,
    truncated: bool,
}

impl Diagnostics {
    pub(crate) fn new(file: &str, text: Arc<str>) -> Self {
        let mut report = Self {
            files: Vec::new(),
            errors: BTreeSet::new(),
            warnings: BTreeSet::new(),
            errors_raised: 0,
            truncated: false,
        };
        report.add_file(file, text);
        report
    }

    /// Gives the number by which marks point into the file.
    pub(crate) fn add_file(&mut self, name: &str, text: Arc<str>) -> usize {
        let name: String = name.chars().map(printable).collect();
        self.files.push((name.into(), text));
        self.files.len() - 1
    }

    /// `FILE:LINE`.
    pub(crate) fn place(&self, at: Mark) -> String {
        format!("{}:{}", self.files[at.file].0, at.line)
    }

    pub fn errors(&self) -> impl ExactSizeIterator<Item = &Diagnostic> {
        self.errors.iter()
    }

    pub fn warnings(&self) -> impl ExactSizeIterator<Item = &Diagnostic> {
        self.warnings.iter()
    }

    /// The first error on one line, and how many follow.
    pub fn summary(&self) -> String {
        let first = self
            .errors
            .first()
            .map(Diagnostic::to_string)
            .unwrap_or_default();
        match self.errors.len() {
            0 | 1 => first,
            count => format!("{first} (and {} more)", count - 1),
        }
    }

    /// Every problem with its line of the file, in a terminal's colours.
    pub fn styled(&self) -> String {
        self.render(&Renderer::styled())
    }

    pub(crate) fn error(&mut self, at: Mark, message: impl AsRef<str>, help: impl AsRef<str>) {
        self.errors_raised += 1;
        self.add(Severity::Error, at, message.as_ref(), help.as_ref());
    }

    pub(crate) fn warn(&mut self, at: Mark, message: impl AsRef<str>, help: impl AsRef<str>) {
        self.add(Severity::Warning, at, message.as_ref(), help.as_ref());
    }

    /// Counts repeats too, so that it rises whenever something fails to read.
    pub(crate) fn errors_raised(&self) -> usize {
        self.errors_raised
    }

    /// Whether looking for more errors is a waste of time.
    pub(crate) fn is_full(&self) -> bool {
        self.errors.len() >= MAX_DIAGNOSTICS
    }

    fn add(&mut self, severity: Severity, at: Mark, message: &str, help: &str) {
        let kept = if severity == Severity::Error {
            &mut self.errors
        } else {
            &mut self.warnings
        };
        if kept.len() >= MAX_DIAGNOSTICS {
            self.truncated = true;
            return;
        }
        let [message, help] = [message, help].map(|text| text.chars().map(printable).collect());
        kept.insert(Diagnostic {
            file: self.files[at.file].0.clone(),
            at,
            severity,
            message,
            help,
        });
    }

    fn render(&self, renderer: &Renderer) -> String {
        let lines: Vec<Vec<&str>> = self
            .files
            .iter()
            .map(|(_, text)| text.lines().collect())
            .collect();
        let all = self.errors.iter().chain(&self.warnings);
        let mut parts: Vec<String> = all
            .map(|found| found.render(renderer, lines[found.at.file].get(found.at.line - 1)))
            .collect();
        if self.truncated || self.is_full() {
            parts.push(format!(
                "Only the first {MAX_DIAGNOSTICS} errors and warnings are shown."
            ));
        }
        parts.join("\n\n")
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

impl Diagnostic {
    fn render(&self, renderer: &Renderer, line: Option<&&str>) -> String {
        let level = if self.severity == Severity::Error {
            Level::ERROR
        } else {
            Level::WARNING
        };
        let title = level.primary_title(&self.message);
        let line = line.filter(|line| line.len() <= MAX_EXCERPT_BYTES && !line.is_empty());
        let excerpt: Option<String> = line.map(|line| line.chars().map(printable).collect());
        let group = match &excerpt {
            Some(line) => {
                let offset = |column: usize| {
                    line.char_indices()
                        .nth(column - 1)
                        .map_or(line.len(), |(at, _)| at)
                };
                let span =
                    offset(self.at.column)..offset(self.at.column.saturating_add(self.at.width));
                let snippet = Snippet::source(line)
                    .line_start(self.at.line)
                    .path(&*self.file);
                title.element(snippet.annotation(AnnotationKind::Primary.span(span)))
            }
            None => title.element(
                Origin::path(&*self.file)
                    .line(self.at.line)
                    .char_column(self.at.column),
            ),
        };
        renderer.render(&[group.element(Level::HELP.message(&self.help))])
    }
}
