//! The format and the planner, through the crate's public interface.

mod base_guards;
mod benchmarks;
mod binaries;
mod cells;
mod deploys;
mod diagnostics;
mod examples;
mod facts;
mod guards;
mod large;
mod needs;
mod properties;
mod reading;
mod ruling_out;
mod selection;
mod settings;
mod support;
mod systems;
