//! Weft as people meet it on GitHub, and GitHub at its worst.

mod checks;
mod commands;
pub(crate) mod contract;
mod faults;
mod installations;
mod lag;
mod proxy;
mod pulls;
mod repeats;
mod setup;
mod sign_in;
mod tokens;
mod webhooks;

use std::time::Duration;

use weft_demo::github::{NewPull, Pull, State};

use crate::harness::*;

/// `check` fails while the commit or `$OUT` holds a file named `broken`, and waits while `$OUT` holds `hold`.
const PIPELINE: &str = r#"
triggers: {push: false}
jobs:
  check:
    per: run
    run: while [ -e $OUT/hold ]; do sleep 0.1; done; test ! -e broken -a ! -e $OUT/broken
  slow: {per: run, when: {labels: thorough}, run: "true"}
"#;

/// The AMD guard builds on CUDA changes. That build fails as a compiler would while `$OUT/broken` exists.
const MATRIX: &str = r#"
targets:
  nvidia: {archs: [sm_75, {name: sm_90, build_only: true}], toolkits: [12.8]}
  amd: {archs: [gfx90a], toolkits: [6.4], when: {code: hip}}
triggers: {push: false}
jobs:
  build:
    run: |
      if [ "$WEFT_VENDOR" = amd -a -e $OUT/broken ]; then
        echo "conv.cu:2:5: error: use of undeclared identifier '__dp4a'"; exit 1
      fi
  test: {needs: build, gpus: 1, run: "true"}
"#;
const FLEET: &str = "--gpu sm_75 --toolkit cuda=12.8 --toolkit rocm=6.4";
const KERNEL: Files = &[("conv.cu", "__global__ void conv() {\n    __dp4a();\n}\n")];
const FINE: Files = &[("a.c", "int a;\n")];
const BROKEN: Files = &[("broken", "\n")];

/// With the App installed, and a worker.
async fn with_app(pipeline: &str) -> Weft {
    staffed(story(pipeline, Access::App)).await
}

async fn staffed(story: Builder) -> Weft {
    let weft = story.start().await;
    weft.fork_worker("box", FLEET).await;
    weft
}
