//! A sample GPU repository and a stand-in GitHub, for the demo and the tests of Weft.

pub mod chat;
pub mod github;
pub mod sample;
