//! The worker of Weft: detects GPUs, claims cells and runs them.

pub mod report;
