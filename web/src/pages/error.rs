//! What is shown in place of a page that cannot be.

use maud::html;

use crate::ui;
use crate::{Page, links};

/// `message` names the cause and the fix. `again` is the page to try again from, if there is one.
pub fn page(status: u16, message: &str, again: Option<&str>) -> Page {
    let title = match status {
        401 => "Sign in first",
        403 => "Not allowed",
        404 => "Not found",
        409 => "Not possible now",
        410 => "No longer kept",
        400..500 => "That did not work",
        502..=504 => "Unavailable for now",
        _ => "Something went wrong",
    };
    let body = html! {
        div.narrow.card.pad.stack {
            p.muted { "Error " (status) }
            h1 { (title) }
            p #error-message { (ui::message(message)) }
            div.row {
                @if status == 401 { a.button.primary href=(links::sign_in("/")) { "Sign in" } }
                @if let Some(again) = again.filter(|_| status >= 500) { a.button.primary href=(again) { "Try again" } }
                a.button href="/" { "Go to the overview" }
            }
        }
    };
    Page::new(title, body)
}
