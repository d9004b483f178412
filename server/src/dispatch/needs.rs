//! What an attempt is told of how its needs ended: their outputs, and for a cell with `always`, which did not pass.

use std::collections::BTreeMap;

use itertools::Itertools;
use sqlx::types::Json;
use weft_model::outputs::{self, Outputs, UNPASSED_VARIABLE};
use weft_pipelines::{CellId, FromOutputs, Spec};
use weft_protocol::worker::{Outcome, Verdict};
use weft_protocol::{AttemptId, CellStatus};

use crate::platform::Platform;
use crate::platform::error::Result;
use crate::runs::attempts::{self, EndedBy};

/// Keeps the variable well below the size at which Linux refuses to start a process.
const MAX_UNPASSED: usize = 200;

/// Fills the outputs into `spec`, and gives the variables that come from the needs, in whose values a worker expands nothing.
/// `None` if the attempt had to be ended.
pub(super) async fn fill_in(
    platform: &Platform,
    attempt: AttemptId,
    spec: &mut Spec,
) -> Result<Option<BTreeMap<String, String>>> {
    if !spec.always && spec.from_outputs == FromOutputs::default() {
        return Ok(Some(BTreeMap::new()));
    }
    let needs = sqlx::query!(
        r#"select n.key, n.status as "status: CellStatus",
               (select outputs from attempts where id = n.attempt_id and n.status = 'passed') as "outputs: Json<Outputs>"
           from attempts a join cell_needs e on e.cell_id = a.cell_id join cells n on n.id = e.need_id
           where a.id = $1 order by n.position"#,
        attempt.0
    );
    let needs = needs.fetch_all(&platform.db).await?;
    let end = async |verdict, why, by| {
        let outcome = Outcome::new(verdict, Some(why));
        Box::pin(attempts::end(platform, attempt, &outcome, by))
            .await
            .map(|_| None)
    };
    if let Some(need) = needs.iter().find(|need| !need.status.is_finished()) {
        let why = format!("its need {} has just been restarted", need.key);
        return end(Verdict::HandedBack, why, EndedBy::Runner).await;
    }
    let unpassed = needs
        .iter()
        .filter(|need| need.status != CellStatus::Passed);
    let unpassed = unpassed.take(MAX_UNPASSED).map(|need| &need.key).join("\n");
    let given = needs
        .into_iter()
        .filter_map(|need| Some((CellId::from(need.key), need.outputs?.0)));
    let mut resolved = match outputs::resolve(spec, &given.collect_vec()) {
        Ok(resolved) => resolved,
        Err(why) => return end(Verdict::Failed, why, EndedBy::Server).await,
    };
    if let Some((image, name)) = spec.image.as_mut().zip(resolved.image) {
        image.name = name;
    }
    spec.env.extend(resolved.env.clone());
    if spec.always {
        resolved.env.insert(UNPASSED_VARIABLE.to_owned(), unpassed);
    }
    Ok(Some(resolved.env))
}
