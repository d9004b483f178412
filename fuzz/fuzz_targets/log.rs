//! Any log gives no error, or one that lies in it and holds no secret and no control character.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use weft_pipelines::Cell;
use weft_worker::report::{Job, Reach, read_log};

/// It occurs in the samples.
const SECRET: &str = "width";

static CELL: LazyLock<Cell> = LazyLock::new(|| {
    let cell = r#"{"id": "build", "job": "build", "vendor": "nvidia", "arch": "sm_80", "toolkit": "12.8",
        "required": true, "needs": [], "why": ""}"#;
    serde_json::from_str(cell).expect("the cell is valid")
});

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let root = Path::new("/tmp/kernels");
    let job = Job {
        cell: CELL.clone(),
        workspace: root.into(),
        seen_as: root.into(),
        log: root.into(),
        secrets: vec![SECRET.to_owned()],
        reach: Reach::Workspace,
        started: std::time::UNIX_EPOCH,
    };
    let Some(found) = read_log(log, &job) else {
        return;
    };
    assert!((1..=log.split(|byte| *byte == b'\n').count() as u64).contains(&found.log_line));
    for text in [Some(found.message), found.file, found.explanation]
        .into_iter()
        .flatten()
    {
        assert!(
            !text.contains(SECRET) && !text.contains(char::is_control),
            "{text:?}"
        );
    }
});
