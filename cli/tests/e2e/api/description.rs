//! Reads the OpenAPI description, and judges requests and replies by it.

use std::collections::HashMap;

use boon::{Compiler, Draft, SchemaIndex, Schemas};
use serde_json::{Value, json};

use super::samples::Request;

const ADDRESS: &str = "urn:weft:api";

pub(super) struct Reply {
    pub status: u16,
    pub kind: Option<String>,
    pub body: Vec<u8>,
}

#[derive(Clone)]
pub(super) struct Operation {
    pub method: String,
    pub template: String,
    pub details: Value,
}

pub(super) struct Description {
    pub operations: Vec<Operation>,
    compiler: Compiler,
    schemas: Schemas,
    compiled: HashMap<String, SchemaIndex>,
}

/// Makes a field that is not described an error. The parts of an `allOf` stay open, as each has only some fields.
fn close(value: &mut Value, is_part: bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| close(item, is_part)),
        Value::Object(fields) => {
            fields
                .iter_mut()
                .for_each(|(key, field)| close(field, key == "allOf"));
            if let Some(Value::String(target)) = fields.get_mut("$ref") {
                target.insert_str(0, ADDRESS);
                if !is_part {
                    fields.insert("unevaluatedProperties".into(), json!(false));
                }
            }
        }
        _ => {}
    }
}

impl Description {
    pub(super) fn new(mut api: Value) -> Self {
        close(&mut api, false);
        let mut operations = Vec::new();
        for (template, item) in api["paths"].as_object().unwrap() {
            for (method, details) in item.as_object().unwrap() {
                operations.push(Operation {
                    method: method.to_uppercase(),
                    template: template.clone(),
                    details: details.clone(),
                });
            }
        }
        let mut compiler = Compiler::new();
        compiler.set_default_draft(Draft::V2020_12);
        compiler.enable_format_assertions();
        compiler
            .add_resource(ADDRESS, json!({"components": api["components"]}))
            .unwrap();
        Self {
            operations,
            compiler,
            schemas: Schemas::new(),
            compiled: HashMap::new(),
        }
    }

    pub(super) fn operation(&self, request: &Request) -> Operation {
        let fits = |operation: &&Operation| {
            let wanted: Vec<_> = operation.template.split('/').skip(1).collect();
            operation.method == request.method
                && wanted.len() == request.path.len()
                && wanted
                    .iter()
                    .zip(&request.path)
                    .all(|(wanted, part)| wanted.starts_with('{') || wanted == part)
        };
        self.operations
            .iter()
            .find(fits)
            .unwrap_or_else(|| panic!("{request} is not described"))
            .clone()
    }

    fn validate(&mut self, schema: &Value, value: &Value) -> Result<(), String> {
        if schema.is_null() {
            return Err("its JSON has no schema".into());
        }
        let name = format!("urn:weft:schema:{}", self.compiled.len());
        let index = *self.compiled.entry(schema.to_string()).or_insert_with(|| {
            self.compiler.add_resource(&name, schema.clone()).unwrap();
            self.compiler
                .compile(&name, &mut self.schemas)
                .unwrap_or_else(|error| panic!("{schema}: {error:#}"))
        });
        self.schemas
            .validate(value, index)
            .map_err(|error| format!("{error:#}"))
    }

    pub(super) fn judge_request(
        &mut self,
        operation: &Operation,
        request: &Request,
    ) -> Result<(), String> {
        let in_path = operation
            .template
            .split('/')
            .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let mut given = in_path
            .map(|name| ("path", name))
            .chain(request.query.keys().map(|name| ("query", &**name)));
        if let Some((_, name)) =
            given.find(|(place, name)| !operation.parameters(place).any(|known| known == *name))
        {
            return Err(format!("the parameter {name} is not described"));
        }
        match (&operation.details["requestBody"]["content"], &request.body) {
            (Value::Null, None) => Ok(()),
            (Value::Null, Some(_)) | (_, None) => Err("its body is not as described".into()),
            (content, Some(body)) => content
                .get("application/json")
                .map_or(Ok(()), |it| self.validate(&it["schema"], body)),
        }
    }

    /// Whatever was asked, the server must not fail, and its reply must be as described.
    pub(super) fn judge_reply(
        &mut self,
        operation: &Operation,
        reply: &Reply,
    ) -> Result<(), String> {
        let Reply { status, kind, body } = reply;
        let key = match status {
            ..400 => status.to_string(),
            400..500 => "default".to_owned(),
            _ => return Err(format!("{status} {:.300}", String::from_utf8_lossy(body))),
        };
        let response = &operation.details["responses"][key];
        if !response["description"].is_string() {
            return Err(format!("the status {status} has no description"));
        }
        let Some(kind) = kind.as_deref().and_then(|kind| kind.split(';').next()) else {
            let is_bare = body.is_empty() && response["content"].is_null();
            return if is_bare {
                Ok(())
            } else {
                Err(format!("{status} has no content type"))
            };
        };
        let content = response["content"]
            .get(kind)
            .ok_or(format!("{status} is not described as {kind}"))?;
        if kind != "application/json" {
            return Ok(());
        }
        let value: Value = serde_json::from_slice(body).map_err(|error| error.to_string())?;
        if *status >= 400 && value["error"] == "" {
            return Err(format!("{status} gives no cause"));
        }
        self.validate(&content["schema"], &value)
    }
}

impl Operation {
    /// The names of those in the `path`, or in the `query`.
    pub(super) fn parameters(&self, place: &str) -> impl Iterator<Item = &str> {
        let parameters = self.details["parameters"].as_array().into_iter().flatten();
        parameters
            .filter(move |it| it["in"] == place)
            .filter_map(|it| it["name"].as_str())
    }

    pub(super) fn words(&self) -> String {
        format!(
            "{} {}",
            self.details["summary"], self.details["description"]
        )
    }

    pub(super) fn name(&self) -> String {
        format!("{} {}", self.method, self.template)
    }
}

#[test]
fn a_missing_mistyped_or_undescribed_field_is_noticed() {
    let part = |name: &str| json!({"required": [name], "properties": {name: {"type": "integer"}}});
    let whole = json!({"allOf": [{"$ref": "#/components/schemas/Part"}, part("b")]});
    let content = json!({"application/json": {"schema": {"$ref": "#/components/schemas/Whole"}}});
    let mut api = Description::new(json!({
        "components": {"schemas": {"Part": part("a"), "Whole": whole}},
        "paths": {"/x": {"get": {"responses": {"200": {"description": "X", "content": content}}}}},
    }));
    let operation = api.operations[0].clone();
    let bodies = [
        r#"{"a": 1, "b": 2}"#,
        r#"{"a": 1}"#,
        r#"{"a": 1, "b": "2"}"#,
        r#"{"a": 1, "b": 2, "c": 3}"#,
    ];
    let replies = bodies.map(|body| Reply {
        status: 200,
        kind: Some("application/json".into()),
        body: body.into(),
    });
    assert_eq!(
        replies.map(|reply| api.judge_reply(&operation, &reply).is_ok()),
        [true, false, false, false]
    );
}
