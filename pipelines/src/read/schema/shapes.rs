//! The shapes of values that many keys share, as JSON Schema.

use serde_json::{Value, json};

/// A key, its description, and the shape of its value.
pub(super) type Key = (&'static str, &'static str, Value);

pub(super) fn image() -> Value {
    let keys = [
        ("name", "The image", text()),
        (
            "artifact",
            "The path of an image archive that a need left",
            text(),
        ),
        (
            "options",
            "Options for the engine, which the runner must allow",
            texts(),
        ),
    ];
    let mut in_full = object(&[], keys);
    in_full["oneOf"] = json!([{"required": ["name"]}, {"required": ["artifact"]}]);
    either(text(), in_full)
}

/// A key may be left without a value, and `x-` keys and merges may stand anywhere.
pub(super) fn object(required: &[&str], keys: impl IntoIterator<Item = Key>) -> Value {
    let described = |(key, about, value): Key| {
        (
            key.to_owned(),
            json!({"description": about, "anyOf": [value, {"type": "null"}]}),
        )
    };
    let mut object = named(json!(false));
    object["properties"] = Value::Object(keys.into_iter().map(described).collect());
    object["required"] = json!(required);
    object
}

pub(super) fn named(value: Value) -> Value {
    json!({"type": "object", "patternProperties": {"^(x-|<<$)": true}, "additionalProperties": value})
}

pub(super) fn list(item: Value) -> Value {
    either(item.clone(), json!({"type": "array", "items": item}))
}

pub(super) fn either(one: Value, other: Value) -> Value {
    json!({"anyOf": [one, other]})
}

pub(super) fn one_of(words: &[&str]) -> Value {
    json!({"enum": words})
}

/// An editor reads `12.8` as a number and `true` as a boolean; Weft keeps the text of both.
pub(super) fn text() -> Value {
    json!({"type": ["string", "number", "boolean"]})
}

pub(super) fn texts() -> Value {
    json!({"$ref": "#/definitions/texts"})
}

pub(super) fn when() -> Value {
    json!({"$ref": "#/definitions/when"})
}

pub(super) fn env() -> Value {
    named(either(text(), json!({"type": "null"})))
}

pub(super) fn flag() -> Value {
    json!({"type": "boolean"})
}

pub(super) fn number(minimum: u32) -> Value {
    json!({"type": "integer", "minimum": minimum})
}
