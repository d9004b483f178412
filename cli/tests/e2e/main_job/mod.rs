//! The main job, and the promises that hold around it.

mod bad_input;
mod branches;
mod leases;
mod path;
mod pull_events;
mod survival;
mod together;
mod trust;

use crate::harness::Files;

/// Any change at all.
const A_FILE: Files = &[("a.c", "int a;\n")];

/// One job, which fails if the commit has a file named `broken`.
const CHECK: &str = "
triggers: {push: false}
jobs: {check: {per: run, run: test ! -e broken}}
";

/// One job, which leaves a mark in `starts` and then waits for `go`.
const SLOW: &str = "
triggers: {push: false}
jobs:
  slow:
    per: run
    run: echo started | tee -a $OUT/starts; until [ -e $OUT/go ]; do sleep 0.1; done; echo finished
";
