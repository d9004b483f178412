//! Any text is refused as a version, an architecture or a declaration, or reads back the same.

#![no_main]

use weft_pipelines::{Version, catalog};
use weft_worker::{DeclaredGpu, DeclaredToolkit};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(version) = text.parse::<Version>() {
        assert_eq!(version.to_string().parse().as_ref(), Ok(&version));
        assert!(
            version.starts_with(&version)
                && format!("cuda={version}").parse::<DeclaredToolkit>().is_ok()
        );
    }
    let arch = catalog::parse(text);
    assert_eq!(text.parse::<DeclaredGpu>().is_ok(), arch.is_some());
    if let Some((vendor, name)) = arch.filter(|_| !text.to_ascii_lowercase().contains("intel_gpu_"))
    {
        assert_eq!(catalog::parse(&name), Some((vendor, name)));
    }
    assert!(text.parse::<DeclaredToolkit>().is_err() || text.contains('='));
});
