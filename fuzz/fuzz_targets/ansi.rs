//! Any output of a job becomes HTML with no control codes, and with no markup but colours and marks.

#![no_main]

use weft_protocol::AttemptId;
use weft_web::log::{Line, Query, Window, fragment};

fn other_tags(bytes: &[u8], search: Option<&str>) -> usize {
    let lines = vec![Line {
        number: 1,
        bytes: bytes.to_vec(),
        omitted: 0,
    }];
    let query = Query {
        q: search.map(str::to_owned),
        ..Query::default()
    };
    let html = fragment(
        AttemptId(1),
        &query,
        &Window {
            lines,
            ..Window::default()
        },
    );
    assert!(
        !html.contains(|c: char| c.is_control() && !"\t\n".contains(c)),
        "{html:?}"
    );
    let is_paint = |tag: &&str| {
        ["span", "/span>", "mark>", "/mark>"]
            .iter()
            .any(|start| tag.starts_with(start))
    };
    html.split('<').filter(|tag| !is_paint(tag)).count()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for search in [None, Some("e")] {
        assert_eq!(other_tags(bytes, search), other_tags(b"e", search));
    }
});
