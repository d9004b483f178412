//! Any text is refused, or is a selector that can be judged and that reads back the same.

#![no_main]

use weft_pipelines::{Selector, catalog};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(selector) = text.parse::<Selector>() else {
        return;
    };
    assert_eq!(selector.to_string().parse().as_ref(), Ok(&selector));
    for entry in ["sm_90", "gfx90a", "pvc"]
        .into_iter()
        .filter_map(catalog::find)
    {
        selector.matches_architecture(entry);
    }
});
