//! The audit log.

use maud::html;
use weft_protocol::AuditEntry;

use crate::{Context, Page, links, ui};

pub(super) const ADDRESS: &str = "/admin/audit";

/// `entries` are newest first, and `has_more` says that older ones may follow.
pub fn page(cx: &Context, entries: &[AuditEntry], has_more: bool) -> Page {
    let rows = html! {
        @for entry in entries {
            tr id={ "entry-" (entry.id) } {
                td.nowrap { (ui::ago(cx, entry.at)) }
                td { (entry.actor) }
                td { code { (entry.action) } }
                td { @if let Some(repo) = &entry.repo { a href=(links::repo(repo)) { (repo) } } }
                td.prose.audit-detail { (entry.detail) }
            }
        }
    };
    let body = html! {
        section #entries .card { (ui::table(&["When", "Who", "Action", "Repository", "Detail"], rows)) }
        @if let Some(oldest) = entries.last().filter(|_| has_more) {
            p { a.button href=(links::with_query(ADDRESS, [("before", oldest.id)])) { "Older entries" } }
        }
    };
    super::section(
        ADDRESS,
        "Audit log",
        "Who approved, waived, picked or changed what.",
        body,
    )
    .live(false)
}
