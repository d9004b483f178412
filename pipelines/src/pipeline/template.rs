//! Strings with `${{ ... }}` in them.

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
}

impl Template {
    /// What `value` gives is never searched for more placeholders.
    pub(crate) fn render<'a>(&self, value: impl Fn(&Placeholder) -> &'a str) -> String {
        let mut text = String::with_capacity(self.tail.len());
        for (before, placeholder) in &self.holes {
            text.push_str(before);
            text.push_str(value(placeholder));
        }
        text + &self.tail
    }

    /// Whether it renders as nothing but white space.
    pub(crate) fn is_blank<'a>(&self, value: impl Fn(&Placeholder) -> &'a str) -> bool {
        let mut parts = self
            .holes
            .iter()
            .flat_map(|(before, placeholder)| [before.as_str(), value(placeholder)]);
        self.tail.trim().is_empty() && parts.all(|part| part.trim().is_empty())
    }

    /// An upper bound on the rendered length, if no value is longer than `longest`.
    pub(crate) fn weight(&self, longest: usize) -> usize {
        self.tail.len()
            + self
                .holes
                .iter()
                .map(|(before, _)| before.len() + longest)
                .sum::<usize>()
    }
}
