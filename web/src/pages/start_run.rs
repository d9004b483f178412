//! The form that starts a run.

use maud::{Markup, html};
use weft_pipelines::ManualInput;
use weft_protocol::RepoName;

use crate::layout::RepoTab;
use crate::{Context, Page, links, ui};

/// What the name of an input's field starts with.
pub const INPUT_PREFIX: &str = "input.";

/// `inputs` are those of `name`, or why that cannot be run.
pub fn page(
    cx: &Context,
    repo: &RepoName,
    name: &str,
    inputs: Result<&[ManualInput], &str>,
) -> Page {
    let address = links::start_run(repo, None);
    let choice = html! {
        form.filters action=(address) {
            input name="name" value=(name) aria-label="Branch, tag, schedule or commit" size="26" required
                spellcheck="false" autocapitalize="off";
            button.button { "Choose" }
        }
    };
    let body = html! {
        (ui::heading("Start a run", "Of a branch, a tag, a schedule or a commit.", choice))
        @if let Err(why) = inputs { @if !cx.has_refused(&address) { (ui::mistake(why)) } }
        @if inputs.is_ok() || cx.has_refused(&address) {
            section.card { div.pad { (ui::action(cx, &address, fields(cx, &address, name, inputs.ok()))) } }
        }
    };
    Page::new("Start a run", body).in_repo(repo, RepoTab::Runs)
}

/// Without `inputs`, which may be out of reach, a refused form has the fields that it was sent with.
fn fields(cx: &Context, address: &str, name: &str, inputs: Option<&[ManualInput]>) -> Markup {
    let sent = cx.refused.iter().flat_map(|form| &form.fields);
    html! {
        div.stack {
            input type="hidden" name="name" value=(name);
            @if let Some(inputs) = inputs {
                @for input in inputs { (field(cx, address, input)) }
            } @else {
                @for (field, value) in sent {
                    @if let Some(label) = field.strip_prefix(INPUT_PREFIX) { label.field { (label) input name=(field) value=(value); } }
                }
            }
            label.field {
                "Only these cells, as a selector"
                input.mono name="cells" value=[cx.typed(address, "cells")] placeholder="all that it plans" spellcheck="false";
            }
            div { button #start .button.primary { span.clip { "Run " (name) } } }
        }
    }
}

fn field(cx: &Context, address: &str, input: &ManualInput) -> Markup {
    let name = format!("{INPUT_PREFIX}{}", input.name);
    let value = cx.typed(address, &name).or(input.default.as_deref());
    html! {
        label.field {
            (input.name)
            @if !input.description.is_empty() { span.muted { (input.description) } }
            @if input.options.is_empty() {
                input name=(name) value=[value] required[input.default.is_none()] autocomplete="off";
            } @else {
                select name=(name) required[input.default.is_none()] {
                    @if input.default.is_none() { option value="" { "Choose one" } }
                    @for option in &input.options {
                        option value=(option) selected[value == Some(option)] { (option) }
                    }
                }
            }
        }
    }
}
