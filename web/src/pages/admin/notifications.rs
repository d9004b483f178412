//! The receivers of notifications, and the form that adds one.

use maud::{Markup, html};
use weft_protocol::{AddedReceiver, NoticeEvent, Receiver};

use crate::ui::{self, Icon, Look, Tone};
use crate::{Context, Page};

pub const ADDRESS: &str = "/admin/notifications";

pub fn page(cx: &Context, receivers: &[Receiver], added: Option<&AddedReceiver>) -> Page {
    let list = match receivers {
        [] => ui::empty(
            "Nobody is told of anything",
            html! { p { "Add an incoming webhook of Slack or Mattermost below." } },
        ),
        _ => ui::table(
            &["Host", "Hears of", "Latest notice", "Actions"],
            html! { @for receiver in receivers { (row(cx, receiver)) } },
        ),
    };
    let body = html! {
        @if let Some(added) = added { (super::shown_once("This secret signs its notices.", &added.secret)) }
        (ui::card("receivers", "Receivers", html! {}, list))
        (ui::card("new-receiver", "Add a receiver", html! {}, html! { div.pad { (ui::form(cx, ADDRESS, fields(cx))) } }))
    };
    let page = super::section(
        ADDRESS,
        "Notifications",
        "Each change of state is sent once, as signed JSON.",
        body,
    );
    // An update would take the secret off the page.
    if added.is_some() {
        page
    } else {
        page.live(false)
    }
}

fn row(cx: &Context, receiver: &Receiver) -> Markup {
    let address = |action| format!("{ADDRESS}/{}/{action}", receiver.id);
    html! {
        tr id={ "receiver-" (receiver.id) } {
            td { b { (receiver.host) } }
            td.prose {
                @if receiver.events.is_empty() { "Everything" }
                @for event in &receiver.events { span.tag { (event) } " " }
                @if let Some(repo) = &receiver.repo { p.muted { "Only of " (repo) } }
            }
            td.prose {
                @match (&receiver.problem, receiver.delivered_at) {
                    (Some(problem), _) => { (ui::badge(Look::new(Tone::Bad, Icon::Cross, "Failed"))) p.muted.sentence { (problem) } }
                    (None, Some(at)) => { (ui::badge(Look::new(Tone::Good, Icon::Check, "Arrived"))) " " (ui::ago(cx, at)) }
                    (None, None) => span.muted { "None yet" },
                }
                @if receiver.waiting > 0 { p.muted { (receiver.waiting) " waiting" } }
            }
            td { div.row {
                (ui::action(cx, &address("test"), html! { button.button { "Send a test" } }))
                (super::confirmed(cx, &address("remove"), "Remove", "Its waiting notices are dropped.", html! {}))
            } }
        }
    }
}

fn fields(cx: &Context) -> Markup {
    html! {
        div.stack.admin-form {
            label.field {
                "Address, which is stored as a secret"
                input name="url" value=[cx.typed(ADDRESS, "url")] required placeholder="https://chat.example.com/hooks/KEY"
                    autocomplete="off" spellcheck="false";
            }
            label.field {
                "Only this repository"
                input name="repo" value=[cx.typed(ADDRESS, "repo")] placeholder="all, and the fleet" spellcheck="false";
            }
            fieldset.stack.tight {
                legend { "Only these events; with none ticked, all of them" }
                @for event in NoticeEvent::OFFERED { (super::checkbox(cx, ADDRESS, event.as_str(), false, html! { code { (event) } })) }
            }
            button.button.primary { "Add the receiver" }
        }
    }
}
