//! Reads `triggers.manual.inputs`, and the conditions on them.

use super::Reader;
use crate::ManualInput;
use crate::text::{quoted, suggest};
use crate::yaml::{Entry, Node};

pub(super) const KEYS: [&str; 3] = ["default", "options", "description"];
const MAX_INPUTS: usize = 64;
const MAX_OPTIONS: usize = 256;

impl Reader {
    pub(super) fn inputs(&mut self, node: Option<&Node>) -> Vec<ManualInput> {
        let entries = self.named(node, "`inputs`", "inputs: {NAME: {default: VALUE}}");
        if let Some(beyond) = entries.get(MAX_INPUTS) {
            let message = format!("there are more than the limit of {MAX_INPUTS} inputs");
            self.error(beyond.at, message, "use fewer");
            return Vec::new();
        }
        let mut inputs: Vec<ManualInput> = Vec::new();
        for entry in entries {
            let input = self.input(entry);
            if let Some(twin) = inputs.iter().find(|it| it.variable() == input.variable()) {
                let (first, second) = (quoted(&twin.name), quoted(&input.name));
                let message = format!("the inputs {first} and {second} would set one variable");
                self.error(entry.at, message, "rename one");
            }
            inputs.push(input);
        }
        inputs
    }

    /// Reads the `inputs` of a `when`.
    pub(super) fn wanted_inputs(&mut self, node: &Node) -> Vec<(String, Vec<String>)> {
        let mut wanted = Vec::new();
        for entry in self.named(Some(node), "`inputs`", "inputs: {NAME: VALUE}") {
            let values = self.texts(&entry.value);
            let Some(input) = self.manual_inputs.iter().find(|it| it.name == *entry.key) else {
                let help = if self.manual_inputs.is_empty() {
                    "declare it under `triggers.manual.inputs`".to_owned()
                } else {
                    suggest(
                        &entry.key,
                        self.manual_inputs.iter().map(|it| it.name.as_str()),
                    )
                };
                self.error(
                    entry.at,
                    format!("unknown input {}", quoted(&entry.key)),
                    help,
                );
                continue;
            };
            if let Some(value) = values.iter().find(|value| !input.allows(value)) {
                let message = format!("the input `{}` is never {}", input.name, quoted(value));
                let help = suggest(value, input.options.iter().map(String::as_str));
                self.error(entry.value.at, message, help);
            }
            wanted.push((entry.key.to_string(), values));
        }
        wanted
    }

    fn input(&mut self, entry: &Entry) -> ManualInput {
        let node = &entry.value;
        self.check_name(&entry.key, entry.at, "an input");
        self.map(node, "an input", &KEYS);
        let options = node.get("options").map_or(&[][..], Node::items);
        if let Some(beyond) = options.get(MAX_OPTIONS) {
            let message = format!("`options` lists more than the limit of {MAX_OPTIONS}");
            self.error(
                beyond.at,
                message,
                "list fewer, or leave the key out to allow any text",
            );
        }
        let input = ManualInput {
            name: entry.key.to_string(),
            default: node.get("default").and_then(|it| self.input_text(it)),
            options: options
                .iter()
                .filter_map(|it| self.input_text(it))
                .collect(),
            description: node
                .get("description")
                .and_then(|it| self.input_text(it))
                .unwrap_or_default(),
        };
        if let Some((written, default)) = node.get("default").zip(input.default.as_ref())
            && !input.allows(default)
        {
            let message = format!("the default {} is not among the `options`", quoted(default));
            self.error(written.at, message, "add it to them, or choose one of them");
        }
        input
    }

    fn input_text(&mut self, node: &Node) -> Option<String> {
        let (text, limit) = (self.text(node)?, ManualInput::MAX_VALUE_BYTES);
        if text.len() > limit {
            let message = format!("the text of an input is limited to {limit} bytes");
            return self.refuse(node.at, message, "use a shorter one");
        }
        Some(text.to_owned())
    }
}
