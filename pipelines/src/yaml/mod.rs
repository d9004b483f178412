//! YAML as a tree whose scalars keep their text and their place in the file.
//!
//! serde's data model has room for neither, so the tree is built from the parser's events.

mod load;

use std::sync::Arc;

pub(crate) use load::{Documents, decode};
pub use load::{check_yaml_size, yaml_problems};

use crate::diagnostic::Mark;

/// Cheap to clone: an alias shares what it names.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) at: Mark,
    pub(crate) value: Value,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Scalar { text: Arc<str>, quoted: bool },
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) key: Arc<str>,
    pub(crate) at: Mark,
    pub(crate) value: Node,
}

/// Reads `true`, `yes` or `on`, and `false`, `no` or `off`, in any letter case.
pub fn parse_switch(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

impl Node {
    pub(crate) fn map(at: Mark, entries: impl IntoIterator<Item = Entry>) -> Self {
        Self {
            at,
            value: Value::Map(entries.into_iter().collect()),
        }
    }

    /// How many nodes it holds, and how many bytes of text, with its aliases expanded.
    pub(crate) fn size(&self) -> (usize, usize) {
        let add =
            |(nodes, bytes), (more_nodes, more_bytes)| (nodes + more_nodes, bytes + more_bytes);
        match &self.value {
            Value::Scalar { text, .. } => (1, text.len()),
            Value::List(items) => items.iter().map(Self::size).fold((1, 0), add),
            Value::Map(entries) => entries
                .iter()
                .map(|entry| add((1, entry.key.len()), entry.value.size()))
                .fold((1, 0), add),
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(&self.value, Value::Scalar { text, quoted: false } if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    /// Whether it is text of several lines with no quotes, `|` or `>`, which YAML joins with spaces.
    pub(crate) fn is_joined_text(&self) -> bool {
        matches!(self.value, Value::Scalar { quoted: false, .. })
            && !self.is_null()
            && self.at.width == Mark::SEVERAL_LINES
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub(crate) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub(crate) fn boolean(&self) -> Option<bool> {
        parse_switch(self.text()?)
    }

    /// A single value stands for a list of one.
    pub(crate) fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ if self.is_null() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// A map's entries, less the free `x-` keys.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        let entries: &[Entry] = if let Value::Map(entries) = &self.value {
            entries
        } else {
            &[]
        };
        entries.iter().filter(|entry| !entry.key.starts_with("x-"))
    }

    /// A key with no value counts as absent.
    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.entries()
            .find(|entry| &*entry.key == key)
            .map(|entry| &entry.value)
            .filter(|value| !value.is_null())
    }

    pub(crate) fn shape(&self) -> &'static str {
        match self.value {
            Value::Scalar { .. } => "a single value",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        }
    }

    fn sorted_entries(&self) -> Vec<(&str, &Node)> {
        let mut entries: Vec<_> = self
            .entries()
            .map(|entry| (&*entry.key, &entry.value))
            .collect();
        entries.sort_unstable_by_key(|(key, _)| *key);
        entries
    }
}

/// Layout, quoting, comments and the order of keys make no difference.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (Value::Map(_), Value::Map(_)) => self.sorted_entries() == other.sorted_entries(),
            (Value::List(_), _) | (_, Value::List(_)) => self.items() == other.items(),
            _ => self.text() == other.text() && self.is_null() == other.is_null(),
        }
    }
}
