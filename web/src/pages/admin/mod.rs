//! The pages on which admins manage the server.
