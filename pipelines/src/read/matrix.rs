//! Reads a job's `matrix`.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use super::{Reader, Scope};
use crate::Variant;
use crate::pipeline::Row;
use crate::planner::axis_variable;
use crate::text::quoted;
use crate::yaml::{Entry, Node};

const MAX_ROWS: usize = 1000;
const MAX_AXES: usize = 32;
const MAX_VALUE_BYTES: usize = Row::MAX_VALUE_BYTES;

/// The axes of a job that has not been read yet.
pub(super) fn axis_names(job: &Node) -> impl Iterator<Item = String> {
    let rows = job.get("matrix").map_or(&[][..], Node::items);
    rows.iter().flat_map(axes).map(|axis| axis.key.to_string())
}

fn axes(row: &Node) -> impl Iterator<Item = &Entry> {
    row.entries().filter(|entry| &*entry.key != "cells")
}

/// A value that is another of the same axis with the ending of a probe's id, or of a base branch's cell; and that other.
fn suffixed_twin(rows: &[Row]) -> Option<(&str, &str)> {
    let axes = rows.iter().flat_map(|row| &row.axes);
    let listed: IndexSet<(&str, &str)> = axes
        .flat_map(|(axis, values)| values.iter().map(move |value| (&**axis, &**value)))
        .collect();
    listed.iter().find_map(|&(axis, value)| {
        let (plain, variant) = Variant::split_off(value);
        (variant != Variant::None && listed.contains(&(axis, plain))).then_some((value, plain))
    })
}

impl Reader {
    pub(super) fn matrix(&mut self, node: &Node, job: &str) -> Vec<Row> {
        if node.items().len() > MAX_ROWS || self.axes.len() > MAX_AXES {
            let message = format!(
                "a matrix is limited to {MAX_ROWS} rows and {MAX_AXES} axes, and a pipeline to 10,000 cells"
            );
            self.error(node.at, message, "split the job");
            return Vec::new();
        }
        if node.items().is_empty() {
            self.error(
                node.at,
                "`matrix` has no rows, so the job has no cells",
                "add a row, or remove the key",
            );
        }
        let mut variables = HashMap::new();
        for axis in node.items().iter().flat_map(axes) {
            let first = variables
                .entry(axis_variable(&axis.key))
                .or_insert(&axis.key);
            if **first != axis.key {
                let message = format!(
                    "the axes {} and {} would set one variable",
                    quoted(first),
                    quoted(&axis.key)
                );
                self.error(axis.at, message, "spell them alike, or rename one");
            }
        }
        let rows: Vec<Row> = node.items().iter().map(|row| self.row(row, job)).collect();
        if let Some((value, plain)) = suffixed_twin(&rows) {
            let message = format!(
                "{} gives the id of a cell that Weft adds for {}",
                quoted(value),
                quoted(plain)
            );
            self.error(
                node.at,
                message,
                "rename one of the two; `overrides` can turn a value into any variable",
            );
        }
        rows
    }

    fn row(&mut self, node: &Node, job: &str) -> Row {
        self.named(
            Some(node),
            "a row of `matrix`",
            "matrix: {build_type: [Debug, Release]}",
        );
        let cells = node
            .get("cells")
            .and_then(|cells| self.selector(cells, Scope::Candidates(job.to_owned())));
        let mut axes: Vec<_> = axes(node)
            .filter_map(|axis| Some((axis.key.clone(), self.axis(axis)?)))
            .collect();
        axes.sort();
        Row { cells, axes }
    }

    fn axis(&mut self, axis: &Entry) -> Option<Vec<Arc<str>>> {
        let (name, items) = (&*axis.key, axis.value.items());
        self.check_name(name, axis.at, "an axis");
        if name == "shard" {
            return self.refuse(
                axis.at,
                "`shard` cannot be the name of an axis",
                "split cells with `shards: N`",
            );
        }
        if matches!(name, "include" | "exclude") && items.iter().any(Node::is_map) {
            let help = "to add cells, make `matrix` a list of rows; to remove some, use the job's `except`";
            return self.refuse(axis.at, format!("a matrix has no `{name}`"), help);
        }
        if items.is_empty() {
            return self.refuse(
                axis.at,
                format!("the axis {} has no values", quoted(name)),
                "list some, or remove it",
            );
        }
        let mut values = IndexSet::new();
        for item in items {
            let Some(value) = self.axis_value(item) else {
                continue;
            };
            if !values.insert(Arc::from(value)) {
                self.report.warn(
                    item.at,
                    format!("{} is listed twice", quoted(value)),
                    "remove one of the two",
                );
            }
        }
        Some(values.into_iter().collect())
    }

    fn axis_value<'a>(&mut self, node: &'a Node) -> Option<&'a str> {
        let value = self.text(node)?;
        let looks_like_two_axes = value
            .split_once('/')
            .is_some_and(|(_, rest)| rest.contains('='));
        if value.len() > MAX_VALUE_BYTES
            || looks_like_two_axes
            || value.contains(char::is_control)
            || value.contains("${{")
        {
            let help = format!(
                "keep it to one line of {MAX_VALUE_BYTES} bytes, with no placeholder and no `=` after a `/`; \
                 `overrides` can turn a short value into a long variable"
            );
            return self.refuse(
                node.at,
                format!("{} cannot be part of a cell's id", quoted(value)),
                help,
            );
        }
        Some(value)
    }
}
