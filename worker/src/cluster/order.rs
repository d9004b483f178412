//! What a launcher asks a cluster to run: one `weft` command, with the GPUs and the image of a cell.

use std::collections::BTreeMap;

use weft_pipelines::Spec;
use weft_protocol::AttemptId;
use weft_protocol::worker::Assignment;

pub(super) struct Order {
    /// Ends the native job's name.
    pub id: AttemptId,
    pub spec: Spec,
    /// The cluster adds `--data-dir`, and in a pod `--in-image`.
    pub arguments: Vec<String>,
    /// The server's address as the job reaches it.
    pub url: Option<String>,
    pub token: Option<String>,
    /// For people who look at the cluster.
    pub annotations: BTreeMap<&'static str, String>,
}

impl Order {
    pub(super) fn for_attempt(assignment: &Assignment, url: &str) -> Self {
        let id = assignment.attempt.id;
        Self {
            id,
            spec: assignment.cell.spec.clone(),
            arguments: vec!["worker".to_owned(), "--attempt".to_owned(), id.to_string()],
            url: Some(url.to_owned()),
            token: Some(assignment.attempt.token.clone()),
            annotations: BTreeMap::from([
                ("weft/repo", assignment.repo.to_string()),
                ("weft/run", assignment.run.to_string()),
                ("weft/cell", assignment.cell.id.to_string()),
            ]),
        }
    }
}
