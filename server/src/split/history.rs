//! What earlier deals say of each item.

use std::collections::HashMap;

use weft_model::split::ItemPast;
use weft_pipelines::Cell;

use super::StoredResults;
use crate::analysis::test_id;
use crate::auth::LiveAttempt;
use crate::platform::Connection;
use crate::platform::error::Result;

/// How many of a job's latest deals are searched, and how many of those are read.
const DEALS_SEARCHED: i64 = 500;
const DEALS_READ: i64 = 5;

/// The past of each item: in this cell, else on its architecture, else anywhere in its job. A fork's results count only
/// for its own pull request.
pub(super) async fn of_items(
    db: &mut Connection,
    attempt: &LiveAttempt,
    cell: &Cell,
    items: &[String],
) -> Result<Vec<Option<ItemPast>>> {
    let rows = sqlx::query!(
        r#"select d.distance as "distance!", s.results as "results!: StoredResults"
           from (select d.id, case when d.cell = $3 then 0 when d.arch is not distinct from $4 then 1 else 2 end as distance
                 from (select id, run_id, cell, arch from deals where repo_id = $1 and job = $2 order by id desc limit $6) d
                     join runs r on r.id = d.run_id
                 where (not r.fork or r.pr = (select pr from runs where id = $5 and fork))
                     and exists (select from shares where deal_id = d.id and results <> '[]')
                 order by distance, d.id desc limit $7) d
               join shares s on s.deal_id = d.id
           where s.results is not null order by d.distance"#,
        attempt.repo.0,
        cell.job,
        cell.id.without_shard().to_string(),
        cell.arch,
        attempt.run.0,
        DEALS_SEARCHED,
        DEALS_READ
    );
    let mut nearest: HashMap<i64, (i32, Vec<ItemPast>)> = HashMap::new();
    for row in rows.fetch_all(db).await? {
        for (item, millis, outcome) in row.results.0 {
            let (distance, results) = nearest.entry(item).or_insert((row.distance, Vec::new()));
            if *distance == row.distance {
                results.push(ItemPast { millis, outcome });
            }
        }
    }
    let past_of = |item: &String| ItemPast::of(&nearest.get(&test_id(attempt.repo, item))?.1);
    Ok(items.iter().map(past_of).collect())
}
