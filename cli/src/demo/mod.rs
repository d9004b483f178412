//! The demo: a stage of real parts, and the scenes played on it.

mod compilers;
pub(crate) mod scenes;
mod stage;
mod story;

pub(crate) use compilers::Compilers;
pub(crate) use stage::Stage;
