//! The pieces that pages are made of.

mod format;
mod icon;
mod look;

use maud::{Markup, PreEscaped, Render, html};

pub(crate) use format::*;
pub(crate) use icon::Icon;
pub(crate) use look::{Look, Tone, badge, legend, square};

use crate::Context;

/// A page's title, a line that explains it, and controls beside them.
pub(crate) fn heading(title: impl Render, lead: impl Render, controls: Markup) -> Markup {
    html! {
        div.heading {
            div { h1 { (title) } p.lead { (lead) } }
            div.row { (controls) }
        }
    }
}

/// A titled section. Tables and lists in it reach its edges; wrap anything else in `div.pad`.
pub(crate) fn card(id: &str, title: impl Render, aside: Markup, body: Markup) -> Markup {
    html! {
        section.card id=(id) {
            header { h2 { (title) } div.row { (aside) } }
            (body)
        }
    }
}

/// Says that there is nothing here, and what to do next.
pub(crate) fn empty(title: &str, next: Markup) -> Markup {
    html! { div.empty { p.empty-title { (title) } (next) } }
}

pub(crate) fn notice(tone: Tone, body: impl Render) -> Markup {
    let icon = match tone {
        Tone::Good => Icon::Check,
        Tone::Bad => Icon::Cross,
        Tone::Warn => Icon::Alert,
        Tone::Busy | Tone::Built | Tone::Plain => Icon::Info,
    };
    html! { div.notice.(tone.class()) { (icon) div { (body) } } }
}

/// The large statement at the top of a page.
pub(crate) fn banner(look: Look, sentences: &[String], side: Markup) -> Markup {
    html! {
        section #verdict .verdict.(look.tone.class()) {
            span.verdict-icon { (look.icon) }
            div.verdict-text role="status" {
                p.verdict-word { (look.word) }
                @for sentence in sentences { p.verdict-sentence.sentence { (prose(sentence)) } }
            }
            (side)
        }
    }
}

pub(crate) fn warnings(warnings: &[String]) -> Markup {
    html! { @for warning in warnings { (notice(Tone::Warn, html! { p.sentence { (prose(warning)) } })) } }
}

/// Says why what somebody typed has no answer.
pub(crate) fn mistake(cause: &str) -> Markup {
    notice(Tone::Bad, html! { p role="alert" { (message(cause)) } })
}

/// A link to GitHub. The address came from there, so only one to the web is followed.
pub(crate) fn outside_link(url: &str, label: &str) -> Markup {
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    html! { a href=[is_web.then_some(url)] rel="noreferrer" { (label) } }
}

/// A table that scrolls sideways where it must. A heading that starts with `>` is for a column of numbers.
pub(crate) fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll tabindex="0" {
            table.table {
                thead { tr {
                    @for heading in headings {
                        th.number[heading.starts_with('>')] scope="col" { (heading.trim_start_matches('>')) }
                    }
                } }
                tbody { (labelled(&rows, headings)) }
            }
        }
    }
}

/// Gives each cell the heading of its column, which a phone shows in it. Text is escaped, so every `<td` is a tag.
fn labelled(rows: &Markup, headings: &[&str]) -> Markup {
    let mut parts = rows.0.split("<td");
    html! {
        (PreEscaped(parts.next().unwrap_or_default()))
        @for (rest, heading) in parts.zip(headings.iter().cycle()) {
            (PreEscaped("<td data-label=\"")) (heading.trim_start_matches('>')) (PreEscaped("\"")) (PreEscaped(rest))
        }
    }
}

/// The form that shows the history of the test or benchmark `name` on another branch.
pub(crate) fn branch_form(name: &str, branch: Option<&str>) -> Markup {
    html! {
        form.filters {
            input type="hidden" name="name" value=(name);
            input name="branch" value=[branch] aria-label="Branch" size="16" data-search;
            button.button { "Show branch" }
        }
    }
}

/// Shell commands, ready to copy.
pub(crate) fn command(text: &str) -> Markup {
    html! {
        div.command {
            pre { (text) }
            button.button.quiet.scripted type="button" data-copy { "Copy" }
        }
    }
}

/// A form that changes something, and leads to another page.
///
/// If its handler fails, the server shows this page again with the cause. Fill its fields from [`Context::typed`].
pub(crate) fn form(cx: &Context, url: &str, body: Markup) -> Markup {
    post(cx, url, false, body)
}

/// A [`form`] that a browser with scripts sends without leaving the page.
pub(crate) fn action(cx: &Context, url: &str, body: Markup) -> Markup {
    post(cx, url, true, body)
}

fn post(cx: &Context, url: &str, in_place: bool, body: Markup) -> Markup {
    html! {
        form method="post" action=(url) data-in-place[in_place] data-keep[cx.has_refused(url)] {
            input type="hidden" name="csrf" value=[&cx.csrf];
            input type="hidden" name="page" value=(cx.address);
            (body)
        }
    }
}

/// Marks hardware that a runner was told it has.
pub(crate) fn declared(what: &str) -> Markup {
    html! { span.tag.warn title="Given on the worker's command line, not detected. It may be simulated." { (what) } }
}
