//! The pages on which admins manage the server.

pub mod audit;
pub mod notifications;
pub mod repos;
pub mod runners;
pub mod tokens;

use maud::{Markup, html};

use crate::ui::{self, Tone};
use crate::{Context, Page};

const SECTIONS: [(&str, &str); 6] = [
    ("Repositories", repos::ADDRESS),
    ("Tokens", tokens::ADDRESS),
    ("Notifications", notifications::ADDRESS),
    ("Runners", runners::ADDRESS),
    ("Audit log", audit::ADDRESS),
    ("GitHub", "/github/setup"),
];

/// A page of the section at `address`.
fn section(address: &str, title: &str, lead: &str, body: Markup) -> Page {
    let body = html! {
        nav.segments.admin-sections aria-label="Admin" {
            @for (name, href) in SECTIONS { a href=(href) aria-current=[(href == address).then_some("page")] { (name) } }
        }
        (ui::heading(title, ui::prose(lead), html! {}))
        (body)
    };
    Page::new(title, body)
}

/// A secret that has just been made.
fn shown_once(what: &str, secret: &str) -> Markup {
    let body = html! { div #shown-once .stack.tight { p { (what) " Copy it now: it is not shown again." } (ui::command(secret)) } };
    ui::notice(Tone::Good, body)
}

/// A button that asks again before it does what cannot be undone.
fn confirmed(cx: &Context, address: &str, label: &str, warning: &str, fields: Markup) -> Markup {
    html! {
        details.confirm {
            summary.button { (label) }
            (ui::form(cx, address, html! { (fields) p.muted { (warning) } button.button.danger { "Yes, " (label.to_lowercase()) } }))
        }
    }
}

/// A checkbox of the form that is sent to `action`. It is as `stored`, unless that form has just been refused.
fn checkbox(cx: &Context, action: &str, name: &str, stored: bool, label: Markup) -> Markup {
    let is_ticked = match cx.has_refused(action) {
        true => cx.typed(action, name).is_some(),
        false => stored,
    };
    html! { label { input type="checkbox" name=(name) checked[is_ticked]; " " (label) } }
}
