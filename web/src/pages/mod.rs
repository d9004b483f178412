//! One module for each page.

pub mod admin;
pub mod badge;
pub mod benchmarks;
pub mod branch;
pub mod cell;
pub mod error;
pub mod flaky;
pub mod fleet;
pub mod github_setup;
pub mod home;
pub mod kernels;
pub mod pick;
pub mod quarantine;
pub mod release;
pub mod run;
pub mod runs;
pub mod sign_in;
pub mod start_run;
pub mod test_history;
pub mod workarounds;
