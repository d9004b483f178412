//! Reads a job's `matrix`.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::jobs::MAX_NAME_BYTES;
use super::{Reader, Scope};
use crate::Variant;
use crate::pipeline::{AxisValue, Row};
use crate::planner::axis_variable;
use crate::text::quoted;
use crate::yaml::{Entry, Node};

const MAX_ROWS: usize = 1000;
const MAX_AXES: usize = 32;
const MAX_FIELDS: usize = 32;
const MAX_FIELD_BYTES: usize = 4096;
const MAX_VALUE_BYTES: usize = Row::MAX_VALUE_BYTES;

/// The axes of a job that has not been read yet, and their fields as `AXIS.FIELD`.
pub(super) fn axis_names(job: &Node) -> impl Iterator<Item = String> {
    let rows = job.get("matrix").map_or(&[][..], Node::items);
    rows.iter().flat_map(axes).flat_map(|axis| {
        let of_values = axis.value.items().iter().flat_map(fields);
        // A name that is too long is an error, and must not be copied once for each field.
        let of_values = of_values.filter(|_| axis.key.len() <= MAX_NAME_BYTES);
        std::iter::once(axis.key.to_string()).chain(of_values.map(|field| field_name(axis, field)))
    })
}

fn fields(value: &Node) -> impl Iterator<Item = &Entry> {
    value.entries().filter(|entry| &*entry.key != "name")
}

fn field_name(axis: &Entry, field: &Entry) -> String {
    format!("{}.{}", axis.key, field.key)
}

fn axes(row: &Node) -> impl Iterator<Item = &Entry> {
    row.entries().filter(|entry| &*entry.key != "cells")
}

/// A value that is another of the same axis with the ending of a probe's id, or of a base branch's cell; and that other.
fn suffixed_twin(rows: &[Row]) -> Option<(&str, &str)> {
    let axes = rows.iter().flat_map(|row| &row.axes);
    let listed: IndexSet<(&str, &str)> = axes
        .flat_map(|(axis, values)| values.iter().map(move |value| (&**axis, &*value.name)))
        .collect();
    listed.iter().find_map(|&(axis, value)| {
        let (plain, variant) = Variant::split_off(value);
        (variant != Variant::None && listed.contains(&(axis, plain))).then_some((value, plain))
    })
}

impl Reader {
    pub(super) fn matrix(&mut self, node: &Node, job: &str) -> Vec<Row> {
        let names = node.items().iter().flat_map(axes).map(|axis| &axis.key);
        if node.items().len() > MAX_ROWS || names.unique().count() > MAX_AXES {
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
        self.check_variables(node);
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

    /// Refuses two axes or fields that would set one variable.
    fn check_variables(&mut self, matrix: &Node) {
        let mut variables: HashMap<String, (&str, Option<&str>)> = HashMap::new();
        let shown = |(axis, field): (&str, Option<&str>)| [axis].into_iter().chain(field).join(".");
        for axis in matrix.items().iter().flat_map(axes) {
            let of_values = axis
                .value
                .items()
                .iter()
                .flat_map(fields)
                .filter(|_| axis.key.len() <= MAX_NAME_BYTES);
            for field in std::iter::once(None).chain(of_values.map(Some)) {
                let own = (&*axis.key, field.map(|field| &*field.key));
                let first = *variables.entry(axis_variable(&shown(own))).or_insert(own);
                if first != own {
                    let (first, own) = (quoted(&shown(first)), quoted(&shown(own)));
                    let message = format!("the axes {first} and {own} would set one variable");
                    self.error(
                        field.unwrap_or(axis).at,
                        message,
                        "spell them alike, or rename one",
                    );
                }
            }
        }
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
        axes.sort_by(|(one, _), (other, _)| one.cmp(other));
        Row { cells, axes }
    }

    fn axis(&mut self, axis: &Entry) -> Option<Vec<AxisValue>> {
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
        let mut values: IndexMap<Arc<str>, AxisValue> = IndexMap::new();
        for item in items {
            let Some(value) = self.value_with_fields(axis, item) else {
                continue;
            };
            let (twice, help) = (
                format!("{} is listed twice", quoted(&value.name)),
                "remove one of the two",
            );
            match values.get(&value.name) {
                None => _ = values.insert(value.name.clone(), value),
                Some(first) if first.fields == value.fields => {
                    self.report.warn(item.at, twice, help)
                }
                Some(_) => self.error(item.at, twice + ", with different fields", help),
            }
        }
        Some(values.into_values().collect())
    }

    fn value_with_fields(&mut self, axis: &Entry, node: &Node) -> Option<AxisValue> {
        let name = if node.is_map() {
            self.required(node, "a value with fields", "name", "TEXT")?
        } else {
            node
        };
        let name = self.axis_value(name)?.into();
        if fields(node).count() > MAX_FIELDS {
            let message = format!("a value is limited to {MAX_FIELDS} fields");
            return self.refuse(node.at, message, "use fewer");
        }
        let fields = fields(node).filter(|_| axis.key.len() <= MAX_NAME_BYTES);
        let fields = fields
            .filter_map(|field| Some((field_name(axis, field).into(), self.field(field)?.into())));
        Some(AxisValue {
            name,
            fields: fields.sorted().collect(),
        })
    }

    fn field<'a>(&mut self, field: &'a Entry) -> Option<&'a str> {
        self.check_name(&field.key, field.at, "a field");
        let text = self.text(&field.value).filter(|_| !field.value.is_null())?;
        if text.len() > MAX_FIELD_BYTES || text.contains("${{") {
            let message =
                format!("a field is limited to {MAX_FIELD_BYTES} bytes, with no placeholder");
            return self.refuse(
                field.value.at,
                message,
                "set a variable with `overrides` instead",
            );
        }
        Some(text)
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
