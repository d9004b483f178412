//! The form that starts a run.

use maud::{Markup, html};
use weft_pipelines::ManualInput;
use weft_protocol::RepoName;

use crate::layout::RepoTab;
use crate::ui::{self, Tone};
use crate::{Context, Page, links};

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
        @match inputs {
            Ok(inputs) => section.card { div.pad { (ui::action(cx, &address, fields(name, inputs))) } },
            Err(why) => (ui::notice(Tone::Bad, html! { p.sentence { (ui::prose(why)) } })),
        }
    };
    Page::new("Start a run", body).in_repo(repo, RepoTab::Runs)
}

fn fields(name: &str, inputs: &[ManualInput]) -> Markup {
    html! {
        div.stack {
            input type="hidden" name="name" value=(name);
            @for input in inputs { (field(input)) }
            label.field { "Only these cells, as a selector" input.mono name="cells" placeholder="all that it plans" spellcheck="false"; }
            button #start .button.primary { "Run " (name) }
        }
    }
}

fn field(input: &ManualInput) -> Markup {
    let name = format!("{INPUT_PREFIX}{}", input.name);
    html! {
        label.field {
            (input.name)
            @if !input.description.is_empty() { span.muted { (input.description) } }
            @if input.options.is_empty() {
                input name=(name) value=[&input.default] required[input.default.is_none()] autocomplete="off";
            } @else {
                select name=(name) required[input.default.is_none()] {
                    @if input.default.is_none() { option value="" { "Choose one" } }
                    @for option in &input.options {
                        option value=(option) selected[input.default.as_ref() == Some(option)] { (option) }
                    }
                }
            }
        }
    }
}
