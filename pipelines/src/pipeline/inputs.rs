//! The values that a person can give a manual run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Pipeline;
use crate::Context;
use crate::planner::variable_part;
use crate::text::{quoted, some_of, suggest};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ManualInput {
    pub name: String,
    /// Without one, a manual run must give a value.
    pub default: Option<String>,
    /// The only values allowed. If it is empty, any text is.
    pub options: Vec<String>,
    pub description: String,
}

impl ManualInput {
    pub const MAX_VALUE_BYTES: usize = 4096;

    /// `WEFT_INPUT_DRY_RUN` for `dry-run`.
    pub fn variable(&self) -> String {
        format!("WEFT_INPUT_{}", variable_part(&self.name))
    }

    /// The value that was given, else the default.
    pub(crate) fn value_in<'a>(&'a self, context: &'a Context) -> Option<&'a String> {
        context.inputs.get(&self.name).or(self.default.as_ref())
    }

    pub(crate) fn allows(&self, value: &str) -> bool {
        self.options.is_empty() || self.options.iter().any(|option| option == value)
    }

    fn check(&self, value: Option<&str>) -> Result<(), String> {
        let (name, limit) = (&self.name, Self::MAX_VALUE_BYTES);
        match value {
            None if self.default.is_none() => Err(format!(
                "the input `{name}` has no default; give it with `--input {name}=VALUE`"
            )),
            Some(value) if value.len() > limit => Err(format!(
                "the value of `--input {name}` is longer than the limit of {limit} bytes"
            )),
            Some(value) if value.contains('\0') => {
                Err(format!("the value of `--input {name}` cannot hold a NUL"))
            }
            Some(value) if !self.allows(value) => Err(format!(
                "`--input {name}` cannot be {}; use one of: {}",
                quoted(value),
                some_of(&self.options)
            )),
            _ => Ok(()),
        }
    }
}

impl Pipeline {
    /// In the order written.
    pub fn manual_inputs(&self) -> &[ManualInput] {
        &self.0.triggers.inputs
    }

    /// Whether a manual run can start with these values. The error is a sentence for the person who gave them.
    pub fn check_inputs(&self, given: &BTreeMap<String, String>) -> Result<(), String> {
        let inputs = self.manual_inputs();
        let names = || inputs.iter().map(|input| input.name.as_str());
        if let Some(unknown) = given.keys().find(|name| !names().any(|it| it == *name)) {
            let help = if inputs.is_empty() {
                "the pipeline has no `triggers.manual.inputs`".to_owned()
            } else {
                suggest(unknown, names())
            };
            return Err(format!("unknown `--input` {}; {help}", quoted(unknown)));
        }
        inputs
            .iter()
            .try_for_each(|input| input.check(given.get(&input.name).map(String::as_str)))
    }
}
