//! Any lines are refused, or are globs that can be tried. The first line is the path.

#![no_main]

use weft_pipelines::glob::{Globs, wildcard};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (path, patterns) = text.split_once('\n').unwrap_or((text, ""));
    let patterns = patterns.lines().filter(|pattern| pattern.len() <= 512);
    assert!(wildcard(path, path) && wildcard("*", path));
    for pattern in patterns.clone() {
        assert!(!wildcard(pattern, path) || wildcard(&format!("*{pattern}*"), path));
    }
    for (last, matches) in [("**", true), ("!**", false)] {
        let Ok(globs) = Globs::new(patterns.clone().chain([last])) else {
            return;
        };
        assert_eq!(globs.matches(path), matches, "the last glob decides");
    }
});
