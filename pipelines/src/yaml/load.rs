//! Builds the tree, resolving aliases and merges within fixed limits.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use saphyr_parser::{Event, Parser, ScalarStyle, ScanError, Span, Tag};

use super::{Entry, Node, Value};
use crate::Diagnostics;
use crate::diagnostic::Mark;
use crate::text::quoted;

const MAX_ALIASED_NODES: usize = 250_000;
const MAX_ALIASED_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 64;
/// What word processors and chat programs put in place of `"` and `'`.
const CURLY_QUOTES: [char; 6] = ['“', '”', '„', '‘', '’', '‚'];

/// Text with plain line ends, from UTF-8 or from what a BOM announces.
pub(crate) fn decode(bytes: &[u8]) -> Arc<str> {
    encoding_rs::UTF_8
        .decode(bytes)
        .0
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .into()
}

/// Loads the files of one pipeline, which share the limits on aliases.
#[derive(Default)]
pub(crate) struct Documents {
    aliased: Size,
}

impl Documents {
    /// The one document of the report's file of that number; none if an error leaves nothing worth reading.
    pub(crate) fn load(
        &mut self,
        file: usize,
        text: &str,
        report: &mut Diagnostics,
    ) -> Option<Node> {
        let mut loader = Loader {
            file,
            aliased: self.aliased,
            ..Loader::new(report)
        };
        loader.read(text)?;
        self.aliased = loader.aliased;
        if loader.root.is_none() {
            let help = match file {
                0 => "add `jobs`, or run `weft init` to write a pipeline",
                _ => {
                    "add `jobs`, or leave it out of `include`; a link must stay inside the repository"
                }
            };
            loader
                .report
                .error(Mark::start_of(file), "the file is empty", help);
        }
        loader.root
    }
}

/// What is wrong with the YAML of a file that is no pipeline, with the advice that a pipeline would get.
pub fn yaml_problems(name: &str, text: &str) -> Diagnostics {
    let text = decode(text.as_bytes());
    let mut report = Diagnostics::new(name, text.clone());
    Loader::new(&mut report).read(&text);
    report
}

/// Refuses YAML whose aliases or nesting would exceed a pipeline's limits. Other mistakes are its reader's to find.
pub fn check_yaml_size(name: &str, text: &str) -> Result<(), Diagnostics> {
    let mut report = Diagnostics::new(name, text.into());
    let mut loader = Loader::new(&mut report);
    let mut events = Parser::new_from_str(text).map_while(Result::ok);
    events
        .try_for_each(|(event, span)| loader.accept(event, mark(0, span)))
        .ok_or(report)
}

/// What a node amounts to once its aliases are expanded.
#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    bytes: usize,
    depth: usize,
}

impl Size {
    fn include(&mut self, child: Size) {
        self.nodes += child.nodes;
        self.bytes += child.bytes;
        self.depth = self.depth.max(child.depth + 1);
    }
}

/// A list or map whose end has not come yet.
struct Open {
    at: Mark,
    anchor: usize,
    children: Vec<Node>,
    size: Size,
}

struct Loader<'a> {
    report: &'a mut Diagnostics,
    file: usize,
    open: Vec<Open>,
    anchors: HashMap<usize, (Node, Size)>,
    aliased: Size,
    root: Option<Node>,
}

impl<'a> Loader<'a> {
    fn new(report: &'a mut Diagnostics) -> Self {
        Self {
            report,
            file: 0,
            open: Vec::new(),
            anchors: HashMap::new(),
            aliased: Size::default(),
            root: None,
        }
    }

    /// Reads the whole text into `root`. Gives none if an error stopped it.
    fn read(&mut self, text: &str) -> Option<()> {
        if text.contains('\0') {
            return self.stop(
                Mark::start_of(self.file),
                "the file holds NUL bytes, so it is not UTF-8 text",
                "save it as UTF-8",
            );
        }
        Parser::new_from_str(text).try_for_each(|step| match step {
            Ok((event, span)) => self.accept(event, mark(self.file, span)),
            Err(error) => {
                let at = mark(self.file, Span::empty(*error.marker()));
                self.stop(
                    at,
                    &format!("this is not valid YAML: {}", error.info()),
                    advice(&error, text),
                )
            }
        })
    }

    fn accept(&mut self, event: Event<'_>, at: Mark) -> Option<()> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.refuse_tag(tag.as_deref(), at);
                if text.contains(['\0', char::REPLACEMENT_CHARACTER]) {
                    self.report.error(
                        at,
                        "this value is not UTF-8 text",
                        "save the file as UTF-8, with no NUL in it",
                    );
                }
                if text.contains('\u{a0}') {
                    let help = "text copied from a web page often does; neither YAML nor a shell takes it for a space";
                    self.report.warn(at, "this holds a no-break space", help);
                }
                if style == ScalarStyle::Plain && text.starts_with(CURLY_QUOTES) {
                    self.report.warn(
                        at,
                        "YAML keeps these curly quotes as part of the value",
                        "replace them with straight ones",
                    );
                }
                let size = Size {
                    nodes: 1,
                    bytes: text.len(),
                    depth: 0,
                };
                let value = Value::Scalar {
                    text: text.into(),
                    quoted: style != ScalarStyle::Plain,
                };
                self.place(Node { at, value }, size, anchor)
            }
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                self.refuse_tag(tag.as_deref(), at);
                self.open.push(Open {
                    at,
                    anchor,
                    children: Vec::new(),
                    size: Size {
                        nodes: 1,
                        ..Size::default()
                    },
                });
                self.within_depth(0, at)
            }
            Event::SequenceEnd => {
                let Open {
                    at,
                    anchor,
                    children,
                    size,
                } = self.open.pop()?;
                self.place(
                    Node {
                        at,
                        value: Value::List(children.into()),
                    },
                    size,
                    anchor,
                )
            }
            Event::MappingEnd => {
                let Open {
                    at,
                    anchor,
                    children,
                    size,
                } = self.open.pop()?;
                let at = children.first().map_or(at, |key| key.at);
                let value = Value::Map(self.entries(children).into());
                self.place(Node { at, value }, size, anchor)
            }
            Event::Alias(anchor) => self.alias(anchor, at),
            _ => Some(()),
        }
    }

    fn alias(&mut self, anchor: usize, at: Mark) -> Option<()> {
        let Some((node, size)) = self.anchors.get(&anchor).cloned() else {
            return self.stop(
                at,
                "this alias is inside what it names",
                "move it out of its own anchor",
            );
        };
        self.aliased.include(size);
        if self.aliased.nodes > MAX_ALIASED_NODES {
            return self.stop(
                at,
                "aliases expand to more than the limit of 250,000 nodes",
                "nest fewer aliases",
            );
        }
        if self.aliased.bytes > MAX_ALIASED_BYTES {
            return self.stop(
                at,
                "aliases expand to more than the limit of 16 MiB",
                "move long scripts into files",
            );
        }
        self.within_depth(size.depth, at)?;
        self.place(node, size, 0)
    }

    fn within_depth(&mut self, more: usize, at: Mark) -> Option<()> {
        if self.open.len() + more > MAX_DEPTH {
            return self.stop(
                at,
                &format!("values nest deeper than the limit of {MAX_DEPTH} levels"),
                "flatten them",
            );
        }
        Some(())
    }

    fn place(&mut self, node: Node, size: Size, anchor: usize) -> Option<()> {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), size));
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.size.include(size);
                parent.children.push(node);
            }
            None if node.is_null() => {}
            None if self.root.is_none() => self.root = Some(node),
            None => {
                return self.stop(
                    node.at,
                    "the file must be one YAML document",
                    "remove the `---` above this line",
                );
            }
        }
        Some(())
    }

    /// A map's own keys come first and win; of merged maps, the earlier wins.
    fn entries(&mut self, children: Vec<Node>) -> Vec<Entry> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        let mut seen: HashMap<Arc<str>, usize> = HashMap::new();
        let mut children = children.into_iter();
        while let (Some(Node { at, value: key }), Some(mut value)) =
            (children.next(), children.next())
        {
            let Value::Scalar {
                text: key,
                quoted: is_quoted,
            } = key
            else {
                self.report.error(
                    at,
                    "a key must be text",
                    "put quotes around a value that holds `{` or `[`",
                );
                continue;
            };
            if value.is_null() || value.text().is_none() {
                value.at = at;
            }
            if &*key == "<<" && !is_quoted {
                merged.push(value);
            } else if let Some(line) = seen.get(&key) {
                let help =
                    format!("it is first given on line {line}; remove or rename one of the two");
                self.report
                    .error(at, format!("duplicate key {}", quoted(&key)), help);
            } else {
                seen.insert(key.clone(), at.line);
                entries.push(Entry { key, at, value });
            }
        }
        let mut seen: HashSet<Arc<str>> = seen.into_keys().collect();
        for source in merged.iter().flat_map(Node::items) {
            if !source.is_map() {
                self.report.error(
                    source.at,
                    "`<<` merges only maps",
                    "write `<<: *name`, where `&name` marks a map",
                );
            }
            entries.extend(
                source
                    .entries()
                    .filter(|entry| seen.insert(entry.key.clone()))
                    .cloned(),
            );
        }
        entries
    }

    fn refuse_tag(&mut self, tag: Option<&Tag>, at: Mark) {
        if let Some(tag) = tag.filter(|tag| !tag.is_yaml_core_schema()) {
            let help = "put quotes around a value that starts with `!`";
            self.report.error(
                at,
                format!("YAML reads {} as a tag", quoted(&tag.to_string())),
                help,
            );
        }
    }

    fn stop(&mut self, at: Mark, message: &str, help: &str) -> Option<()> {
        self.report.error(at, message, help);
        None
    }
}

fn mark(file: usize, span: Span) -> Mark {
    let same_line = span.start.line() == span.end.line();
    let width = if same_line {
        span.end.col().saturating_sub(span.start.col()).max(1)
    } else {
        Mark::SEVERAL_LINES
    };
    Mark {
        file,
        line: span.start.line().max(1),
        column: span.start.col() + 1,
        width,
    }
}

fn advice(error: &ScanError, text: &str) -> &'static str {
    let line = text
        .lines()
        .nth(error.marker().line().saturating_sub(1))
        .unwrap_or_default();
    if ["<<<<<<<", ">>>>>>>", "======="]
        .iter()
        .any(|marker| text.lines().any(|line| line.starts_with(marker)))
    {
        "resolve the merge conflict in this file"
    } else if line.starts_with("```") {
        "remove the Markdown code fence around the YAML"
    } else if text.contains(":\u{a0}") || line.contains('\u{a0}') {
        "replace the no-break spaces, as in text copied from a web page, with plain ones"
    } else if line.contains('\t') {
        "indent with spaces, not tabs"
    } else if error.info().contains("anchor") || error.info().contains("alias") {
        "put quotes around a glob that starts with `*`; an alias needs its `&anchor` earlier in the file"
    } else if line.contains("${{") {
        "inside `{...}` or `[...]`, put quotes around a value that holds `${{ }}`"
    } else {
        "check the indentation and brackets, and put quotes around values that hold `: `, `#`, `!` or `*`"
    }
}
