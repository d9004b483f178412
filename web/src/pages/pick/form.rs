//! The form that starts a validation, and the buttons that send it ready filled in.

use maud::{Markup, html};
use weft_protocol::{RepoName, StartPick, StartPicks};

use crate::layout::RepoTab;
use crate::pages::release::Rights;
use crate::ui::{self, Tone};
use crate::{Context, Page, links};

/// The flags that a refusal may advise, and the fields that stand for them.
const FLAGS: [(&str, &str); 4] = [
    ("--from", "“Merged into”"),
    ("--label", "“Label”"),
    ("--except", "“Except”"),
    ("--head", "“Branch resolved by hand”"),
];

/// What the form holds.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default)]
pub struct PickForm {
    pub onto: String,
    /// Further branches, with spaces between them.
    pub also_onto: String,
    pub picks: String,
    pub label: String,
    pub except: String,
    pub from: String,
    pub head: String,
    pub open_pr: bool,
    pub revert: bool,
    pub dry_run: bool,
}

impl PickForm {
    pub fn request(&self) -> StartPicks {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let also_onto = self.also_onto.split_whitespace();
        StartPicks {
            also_onto: also_onto
                .map(|name| name.trim_end_matches(',').to_owned())
                .collect(),
            batch: StartPick {
                picks: Vec::from_iter(given(&self.picks)),
                labels: Vec::from_iter(given(&self.label)),
                except: Vec::from_iter(given(&self.except)),
                onto: self.onto.clone(),
                from: given(&self.from),
                head: given(&self.head),
                open_pr: self.open_pr,
                dry_run: self.dry_run,
                revert: self.revert,
            },
        }
    }

    /// The form for a request that names its picks.
    pub(super) fn of(request: &StartPick) -> Self {
        Self {
            onto: request.onto.clone(),
            picks: request.picks.join(" "),
            from: request.from.clone().unwrap_or_default(),
            head: request.head.clone().unwrap_or_default(),
            open_pr: request.open_pr,
            revert: request.revert,
            dry_run: request.dry_run,
            ..Self::default()
        }
    }

    /// The fields that are filled in.
    fn filled(&self) -> Vec<(&'static str, &str)> {
        let switch = |is_on| if is_on { "true" } else { "" };
        let fields = [
            ("onto", self.onto.as_str()),
            ("also_onto", &self.also_onto),
            ("picks", &self.picks),
            ("label", &self.label),
            ("except", &self.except),
            ("from", &self.from),
            ("head", &self.head),
            ("open_pr", switch(self.open_pr)),
            ("revert", switch(self.revert)),
            ("dry_run", switch(self.dry_run)),
        ];
        fields
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .collect()
    }

    /// The form's own page, filled in like this.
    pub fn link(&self, repo: &RepoName) -> String {
        links::with_query(&address(repo), self.filled())
    }
}

fn address(repo: &RepoName) -> String {
    format!("/repos/{repo}/picks")
}

/// A refusal as a page words it, with fields in place of flags.
pub fn without_flags(cause: &str) -> String {
    let replace = |text: String, (flag, field): &(&str, &str)| text.replace(flag, field);
    FLAGS.iter().fold(cause.to_owned(), replace)
}

/// The form on a page of its own, which needs neither git nor GitHub. `cause` says why it has just been refused.
pub fn page(
    cx: &Context,
    repo: &RepoName,
    form: &PickForm,
    cause: Option<&str>,
    rights: Rights,
) -> Page {
    let board = html! { @if !form.onto.is_empty() { a.button href=(links::release(repo, form.onto.trim())) { "Back to the board" } } };
    let body = html! {
        (ui::heading("Validate a batch", "Apply merged pull requests to a release branch, and test the result.", board))
        @if let Some(cause) = cause {
            div #refusal role="alert" data-address=(form.link(repo)) {
                (ui::notice(Tone::Bad, html! { p #error-message { (ui::message(&without_flags(cause))) } }))
            }
        }
        section #validate .card { (fields(cx, repo, form, rights)) }
    };
    Page::new("Validate a batch", body).in_repo(repo, RepoTab::Releases)
}

pub(crate) fn fields(cx: &Context, repo: &RepoName, form: &PickForm, rights: Rights) -> Markup {
    let field = |label: &str, name: &str, value: &str, example: &str| {
        html! { label.field { (label) input name=(name) value=(value) placeholder=(example) spellcheck="false" autocapitalize="off"; } }
    };
    let switch = |label: &str, name: &str, is_on: bool| {
        html! { label.release-switch { input type="checkbox" name=(name) value="true" checked[is_on]; (label) } }
    };
    let rare = [&form.label, &form.except, &form.from, &form.head];
    let fields = html! {
        div.pad.stack {
            div.release-fields {
                (field("Pull requests or commits", "picks", &form.picks, "25391 25611"))
                (field("Onto", "onto", &form.onto, ""))
                (field("Also onto", "also_onto", &form.also_onto, "other release branches"))
            }
            details #more-fields open[rare.iter().any(|value| !value.is_empty())] {
                summary { "More ways to choose" }
                div.release-fields {
                    @if rights.has_labels {
                        (field("Label", "label", &form.label, "adds what has it"))
                        (field("Except", "except", &form.except, "left out of the label"))
                    }
                    (field("Merged into", "from", &form.from, "the default branch"))
                    (field("Branch resolved by hand", "head", &form.head, ""))
                }
            }
            (switch("Take these picks back off the branch", "revert", form.revert))
            @if rights.can_land { (switch("Open a pull request with the results", "open_pr", form.open_pr)) }
            div.row {
                button #start-pick .button.primary { "Validate" }
                button #try-pick .button name="dry_run" value="true" { "Dry run" }
            }
        }
    };
    ui::form(cx, &address(repo), fields)
}

/// A form of nothing but `button`, which sends `form`.
pub(crate) fn button(cx: &Context, repo: &RepoName, form: &PickForm, button: Markup) -> Markup {
    let fields = html! {
        @for (name, value) in form.filled() { input type="hidden" name=(name) value=(value); }
        (button)
    };
    ui::form(cx, &address(repo), fields)
}
