//! The style sheet, scripts and icon, compiled into the binary.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

#[derive(Hash)]
pub struct Asset {
    name: &'static str,
    pub content_type: &'static str,
    pub body: &'static str,
}

macro_rules! asset {
    ($name:literal, $content_type:expr, [$($file:literal),*]) => {
        Asset { name: $name, content_type: $content_type, body: concat!($(include_str!(concat!("../assets/", $file))),*) }
    };
    ($name:literal, $content_type:expr) => { asset!($name, $content_type, [$name]) };
}

const SCRIPT: &str = "text/javascript; charset=utf-8";

static ASSETS: [Asset; 7] = [
    asset!(
        "weft.css",
        "text/css; charset=utf-8",
        [
            "base.css",
            "controls.css",
            "parts.css",
            "tables.css",
            "grid.css",
            "compact.css",
            "log.css",
            "charts.css",
            "releases.css",
            "admin.css"
        ]
    ),
    asset!("icon.svg", "image/svg+xml"),
    asset!("main.js", SCRIPT),
    asset!("controls.js", SCRIPT),
    asset!("live.js", SCRIPT),
    asset!("log.js", SCRIPT),
    asset!("morph.js", SCRIPT),
];

static VERSION: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    ASSETS.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
});

/// Changes whenever an asset does. It is part of their addresses, so that browsers can keep them for ever.
pub fn version() -> &'static str {
    &VERSION
}

pub fn find(name: &str) -> Option<&'static Asset> {
    ASSETS.iter().find(|asset| asset.name == name)
}

pub(crate) fn url(name: &str) -> String {
    format!("/assets/{}/{name}", version())
}
