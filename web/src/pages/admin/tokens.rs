//! The tokens, and the form that makes one.

use maud::{Markup, html};
use weft_protocol::{CreatedToken, Role, Token};

use crate::{Context, Page, ui};

pub const ADDRESS: &str = "/admin/tokens";
const ROLES: [(Role, &str); 4] = [
    (Role::Worker, "runs jobs"),
    (Role::Viewer, "reads"),
    (Role::Maintainer, "also retries, approves, waives and picks"),
    (Role::Admin, "does everything"),
];

pub fn page(cx: &Context, tokens: &[Token], created: Option<&CreatedToken>) -> Page {
    let rows = html! {
        @for token in tokens {
            tr id={ "token-" (token.id) } {
                td { b { (token.name) } }
                td { (token.role) @if token.forks { ", for forks" } }
                td.nowrap { (ui::ago(cx, token.created_at)) }
                td {
                    @if let Some(at) = token.revoked_at { span.muted { "Revoked " (ui::ago(cx, at)) } }
                    @else {
                        (super::confirmed(cx, &format!("{ADDRESS}/{}/revoke", token.id), "Revoke", "Whatever uses it stops working.", html! {}))
                    }
                }
            }
        }
    };
    let body = html! {
        @if let Some(created) = created { (super::shown_once(&format!("This is the token {}.", created.details.name), &created.token)) }
        (ui::card("tokens", "Tokens", html! {}, ui::table(&["Name", "Role", "Made", "State"], rows)))
        (ui::card("new-token", "Make a token", html! {}, html! { div.pad { (ui::form(cx, ADDRESS, fields(cx))) } }))
    };
    let page = super::section(
        ADDRESS,
        "Tokens",
        "Workers, scripts and people reach the server with these.",
        body,
    );
    // An update would take the new token off the page.
    if created.is_some() {
        page
    } else {
        page.live(false)
    }
}

fn fields(cx: &Context) -> Markup {
    html! {
        div.stack.admin-form {
            label.field { "Name" input name="name" value=[cx.typed(ADDRESS, "name")] placeholder="optional" autocomplete="off"; }
            label.field {
                "Role"
                select name="role" {
                    @for (role, purpose) in ROLES {
                        option value=(role) selected[cx.typed(ADDRESS, "role") == Some(role.as_str())] { (role) ": " (purpose) }
                    }
                }
            }
            (super::checkbox(cx, ADDRESS, "forks", false, html! { "Its worker may run the code of forks" }))
            button.button.primary { "Make the token" }
        }
    }
}
