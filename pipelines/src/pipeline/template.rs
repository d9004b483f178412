//! Strings with `${{ ... }}` in them.

use crate::TextPart;
use crate::diagnostic::Mark;

/// Variables in the order written; a later one wins.
pub(crate) type Env = Vec<(String, Template)>;

#[derive(Debug)]
pub(crate) struct Template {
    pub(crate) at: Mark,
    /// Each placeholder, with the text before it.
    pub(crate) holes: Vec<(String, Placeholder)>,
    pub(crate) tail: String,
}

#[derive(Debug)]
pub(crate) enum Placeholder {
    Vendor,
    Arch,
    Toolkit,
    Commit,
    Version,
    Axis(String),
    /// What a needed job wrote to `$WEFT_OUTPUT`. A plan can only show it, as `shown`.
    Output {
        job: String,
        key: String,
        shown: String,
    },
}

impl Template {
    /// What `value` gives is never searched for more placeholders.
    pub(crate) fn render<'a>(&'a self, value: impl Fn(&'a Placeholder) -> &'a str) -> String {
        let mut text = String::with_capacity(self.tail.len());
        for (before, placeholder) in &self.holes {
            text.push_str(before);
            text.push_str(value(placeholder));
        }
        text + &self.tail
    }

    /// The jobs whose outputs it holds.
    pub(crate) fn output_jobs(&self) -> impl Iterator<Item = &str> {
        self.holes
            .iter()
            .filter_map(|(_, placeholder)| match placeholder {
                Placeholder::Output { job, .. } => Some(job.as_str()),
                _ => None,
            })
    }

    /// Renders all but the outputs of needs. Gives none if it holds no output.
    pub(crate) fn around_outputs<'a>(
        &'a self,
        value: impl Fn(&'a Placeholder) -> &'a str,
    ) -> Option<Vec<TextPart>> {
        self.output_jobs().next()?;
        let (mut parts, mut text) = (Vec::new(), String::new());
        for (before, placeholder) in &self.holes {
            text.push_str(before);
            if let Placeholder::Output { job, key, .. } = placeholder {
                parts.push(TextPart::Text(std::mem::take(&mut text)));
                parts.push(TextPart::Output {
                    job: job.clone(),
                    key: key.clone(),
                });
            } else {
                text.push_str(value(placeholder));
            }
        }
        parts.push(TextPart::Text(text + &self.tail));
        parts.retain(|part| !matches!(part, TextPart::Text(text) if text.is_empty()));
        Some(parts)
    }

    /// Whether it renders as nothing but white space.
    pub(crate) fn is_blank<'a>(&self, value: impl Fn(&Placeholder) -> &'a str) -> bool {
        let mut parts = self
            .holes
            .iter()
            .flat_map(|(before, placeholder)| [before.as_str(), value(placeholder)]);
        self.tail.trim().is_empty() && parts.all(|part| part.trim().is_empty())
    }

    /// An upper bound on the bytes that it adds to a cell, if no value is longer than `longest`.
    pub(crate) fn weight(&self, longest: usize) -> usize {
        let hole = |(before, placeholder): &(String, Placeholder)| match placeholder {
            Placeholder::Output { shown, .. } => before.len() + longest.max(shown.len()),
            _ => before.len() + longest,
        };
        // A cell holds a text with outputs twice: as it is shown, and in parts.
        let copies = 1 + usize::from(self.output_jobs().next().is_some());
        copies * (self.tail.len() + self.holes.iter().map(hole).sum::<usize>())
    }
}
