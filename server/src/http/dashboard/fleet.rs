//! The fleet's page.

use axum::extract::{Query, State};
use axum::response::Response;
use weft_protocol::{Role, UsageQuery};
use weft_web::pages;

use super::Visitor;
use crate::analysis;
use crate::fleet;
use crate::http::App;
use crate::platform::error::Result;
use crate::repos;

/// Shows the runners and the queue, to the server's viewers and to the maintainers of any
/// repository, whose cells wait for these runners.
pub(super) async fn show(
    State(app): State<App>,
    visitor: Visitor,
    Query(query): Query<UsageQuery>,
) -> Result<Response> {
    if !repos::list(&app)
        .await?
        .iter()
        .any(|repo| visitor.may(Role::Maintainer, Some(repo.id)))
    {
        visitor.require(Role::Viewer, None)?;
    }
    let (runners, queues, usage) = tokio::try_join!(
        fleet::list(&app),
        fleet::queue(&app, None),
        analysis::usage(&app, &query)
    )?;
    visitor.show(pages::fleet::page(
        &visitor.context,
        &runners,
        &queues,
        &usage,
        visitor.may(Role::Viewer, None),
    ))
}
