//! The GPU catalog, pipeline format and planner of Weft.

pub mod change;
