//! The dashboard of Weft: API types in, HTML out.
//!
//! Nothing here does I/O. Every page works without JavaScript; the scripts add live updates and an endless log.

pub mod assets;
pub mod links;
pub mod log;
pub mod pages;

mod layout;
mod ui;

pub use layout::{Context, Page, RefusedForm, Theme};
