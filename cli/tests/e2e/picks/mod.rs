//! Cherry-picks, from a dry run in a clone to a branch that is ready to ship.

mod artifacts;
mod board;
mod evidence;
mod green;
mod in_chromium;
mod landing;
mod local;
mod readiness;
mod reverts;
mod rounds;
mod tags;
mod validating;

use weft_demo::github::Pull;
use weft_protocol::{PickReport, Release};

use crate::harness::*;

const RELEASE: &str = "rel-1.0";
const TURING: &str = "test/sm_75/cuda-12.8";
const BOX: &str = "--slots 3 --gpu sm_75 --gpu sm_90 --toolkit cuda=12.8";

/// Only picks and pull requests into the release branch run anything. A file `breaks-ARCH` fails that cell.
fn pipeline(script: &str) -> String {
    format!(
        r#"
targets: {{nvidia: {{archs: [sm_75, sm_90], toolkits: [12.8]}}}}
triggers: {{push: false, pull_request: false}}
releases: {{blocker_label: blocker}}
jobs:
  test:
    gpus: 1
    run: |
      echo "$WEFT_ARCH" >> "$OUT/starts"
      {script}
      test ! -e "breaks-$WEFT_ARCH"
"#
    )
}

impl Weft {
    async fn with_release(self) -> Self {
        self.repo.create_branch(RELEASE, "main").await.unwrap();
        self
    }

    /// Squash-merges a pull request that writes one file.
    async fn merge(&self, path: &str, text: &str) -> Pull {
        let pull = self
            .repo
            .open_pull(&format!("Write {path}"), &[(path, text)])
            .await
            .unwrap();
        pull.merge().await.unwrap();
        pull
    }

    async fn pick(&self, arguments: &str, code: i32) -> PickReport {
        self.cli(&format!("pick {arguments} --onto {RELEASE} --json"))
            .await
            .expect_code(code)
            .json()
    }

    async fn board(&self, name: &str, code: i32) -> Release {
        let board = self.cli(&format!("release {name} --json")).await;
        board.expect_code(code).json()
    }

    /// Validates a batch, and squash-merges its pull request.
    async fn land(&self, arguments: &str) {
        let report = self.pick(&format!("{arguments} --open-pr"), 0).await;
        let number = report.pull_request.unwrap().number.0;
        self.repo.pull(number).merge().await.unwrap();
    }

    /// Merges a revert of `pull` into main, which writes `path` as it was before.
    async fn revert(&self, pull: &Pull, path: &str, text: &str) -> Pull {
        let title = format!("Revert \"{} (#{})\"", pull.title(), pull.number());
        let revert = self.repo.open_pull(&title, &[(path, text)]).await.unwrap();
        revert.merge().await.unwrap();
        revert
    }

    /// A page's status and its HTML, as an admin sees it.
    async fn view(&self, path: &str) -> (u16, String) {
        let request = self.http().get(format!("{}{path}", self.url));
        let page = request.bearer_auth(ADMIN_TOKEN).send().await.unwrap();
        (page.status().as_u16(), page.text().await.unwrap())
    }

    fn starts_on(&self, arch: &str) -> usize {
        self.marks("starts")
            .iter()
            .filter(|started| *started == arch)
            .count()
    }
}

fn pick_statuses(report: &PickReport) -> String {
    report
        .picks
        .iter()
        .map(|pick| format!("{} {}", pick.source, pick.status))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Each regression's cell, and its culprit's number.
fn culprits(report: &PickReport) -> Vec<(&str, Option<u64>)> {
    let regressions = report.comparison.regressions.iter();
    regressions
        .map(|it| {
            (
                it.cell.as_str(),
                it.culprit.as_ref().and_then(|culprit| culprit.pr),
            )
        })
        .collect()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} should be in:\n{text}");
    }
}
