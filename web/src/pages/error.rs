//! What is shown in place of a page that cannot be.

use maud::html;

use crate::ui;
use crate::{Context, Page, links};

/// `message` names the cause and the fix.
pub fn page(cx: &Context, status: u16, message: &str) -> Page {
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
            p #error-message .message { (ui::prose(message)) }
            div.row {
                @if status == 401 { a.button.primary href=(links::sign_in("/")) { "Sign in" } }
                @if status >= 500 { a.button.primary href=(cx.address) { "Try again" } }
                a.button href="/" { "Go to the overview" }
            }
        }
    };
    Page::new(title, body)
}
