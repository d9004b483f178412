//! The sign-in form.

use maud::html;

use crate::ui::{self, Tone};
use crate::{Context, Page, links};

/// `next` is where it leads, `problem` why the last try failed, and `github` whether GitHub can vouch for people.
pub fn page(cx: &Context, next: &str, problem: Option<&str>, github: bool) -> Page {
    let fields = html! {
        input type="hidden" name="next" value=(next);
        label.field {
            "Token"
            input #token type="password" name="token" required autofocus[!github] autocomplete="current-password"
                spellcheck="false";
        }
        button.button.primary[!github].wide { "Sign in" }
    };
    let body = html! {
        div.narrow.card.pad.stack {
            h1 { "Sign in to Weft" }
            @if let Some(problem) = problem {
                div role="alert" { (ui::notice(Tone::Bad, html! { p { (ui::message(problem)) } })) }
            }
            @if github {
                a.button.primary.wide href=(links::with_query("/login/github", [("next", next)])) {
                    "Sign in with GitHub"
                }
            }
            (ui::form(cx, "/login", html! { div.stack { (fields) } }))
            p.muted { "The server shows an admin token when it first starts. An admin makes more with:" }
            (ui::command("weft token create --role viewer"))
        }
    };
    Page::new("Sign in", body)
}
