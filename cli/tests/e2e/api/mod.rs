//! The API against its own OpenAPI description.

mod description;
mod hostile;
mod roles;
mod samples;
mod stage;

pub(crate) use stage::heartbeat;
