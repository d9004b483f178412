//! A release's notes, ready to copy.

use maud::html;
use weft_protocol::{NotesQuery, ReleaseNotes, RepoName};

use super::notes_link;
use crate::Page;
use crate::layout::RepoTab;
use crate::ui;

/// `notes` is `None` until both releases are named. `names` are the branches and tags to suggest.
pub fn page(
    repo: &RepoName,
    query: &NotesQuery,
    names: &[String],
    notes: Option<Result<&ReleaseNotes, &str>>,
) -> Page {
    let field = |label: &str, name: &str, value: &str| {
        html! { label.field { (label) input name=(name) value=(value) list="releases" required spellcheck="false" autocapitalize="off"; } }
    };
    let body = html! {
        (ui::heading("Release notes", "The picks, the support, the size and the speed of a release, beside an earlier one.", html! {}))
        form #choice .card.pad.stack action=(notes_link(repo, None)) {
            div.release-fields {
                (field("Branch or tag", "branch", &query.branch))
                (field("Since the branch or tag", "since", &query.since))
            }
            datalist #releases { @for name in names { option value=(name) {} } }
            div.row { button #write .button.primary { "Write the notes" } }
        }
        @match notes {
            Some(Ok(notes)) => {
                (ui::warnings(&notes.warnings))
                (ui::card("notes", "In Markdown", html! {}, html! { div.pad { (ui::command(&notes.markdown)) } }))
            },
            Some(Err(why)) => (ui::mistake(why)),
            None => {},
        }
    };
    Page::new("Release notes", body).in_repo(repo, RepoTab::Releases)
}
