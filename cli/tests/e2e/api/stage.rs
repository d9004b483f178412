//! A server with something of everything, and a way to send it any request.

use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use weft_demo::github::NewPull;
use weft_protocol::worker::{Assignment, Claim, Heartbeat, Outcome, Verdict};
use weft_protocol::{Client, CreateToken, PickReport, Role, Run, RunId, RunStatus, TokenId};

use super::description::{Description, Reply};
use super::samples::{ATTEMPT, Request};
use crate::harness::*;

/// `conv` fails on Turing while the commit has the file `broken`, and `gemm` fails once.
const LIBRARY: &str = r##"
targets:
  nvidia: {archs: [sm_75, {name: sm_90, build_only: true}], toolkits: [12.8]}
  amd: {archs: [gfx90a], toolkits: [6.4]}
triggers: {push: false}
releases: {blocker_label: blocker}
workarounds: [{cells: gfx90a, issue: "#7", env: {USE_ASM: "0"}, until: 2020-01-01}]
jobs:
  compile:
    only: sm_90
    binaries: [k.cubin]
    benchmarks: [b.json]
    run: |
      cp SAMPLE k.cubin
      echo '[{"name": "conv", "value": 2, "unit": "ms"}]' > b.json
  test:
    gpus: 1
    retries: 1
    split: echo ops
    reports: [junit.xml]
    artifacts: [junit.xml]
    run: |
      if [ -e broken -a "$WEFT_ARCH" = sm_75 ]; then conv='<failure message="wrong"/>'; echo 'conv.cu:2:5: error: no'; fi
      if mkdir $OUT/once; then gemm='<failure message="late"/>'; fi
      echo "<testsuite><testcase classname='ops' name='conv'>$conv</testcase>" > junit.xml
      echo "<testcase classname='ops' name='gemm' time='0.5'>$gemm</testcase></testsuite>" >> junit.xml
      test -z "$conv$gemm"
"##;
/// Of `acme/plain`. The test itself is the runner of `held`.
const PLAIN: &str = "
jobs:
  build: {per: run, run: touch lib, artifacts: [lib]}
  held: {per: run, needs: build, runs_on: hand, shards: 250, retries: 100, split: ls, run: make, cache: [out], checkout: {history: true}}
";
const NEVER: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub(super) struct Stage {
    pub weft: Weft,
    pub api: Description,
    pub tokens: Vec<(Role, String)>,
    pub spare_token: TokenId,
    /// A pull request's, with a new failure.
    pub failed: Run,
    /// A branch's, with the commit that broke it.
    pub bisected: RunId,
    pub from_fork: RunId,
    pub pick: PickReport,
    /// What the runner `hand` claims with.
    pub claim: Claim,
    /// It is running.
    pub job: Assignment,
    hand: Client,
    http: reqwest::Client,
    _plain: GitRepo,
}

pub(crate) fn heartbeat() -> Value {
    let gpu = json!({
        "id": "0", "vendor": "nvidia", "arch": "sm_80", "product": "A100", "memory_mib": 81920, "driver": "570.26",
        "quarantine": null,
    });
    let machine = json!({
        "engine": "host", "os": "linux", "cpu": weft_pipelines::Cpu::X64, "tags": ["hand"], "slots": 500, "gpus": [gpu],
        "max_gpus_per_job": 1, "toolkits": [{"vendor": "nvidia", "version": "12.8"}], "declared": true,
        "containers": false, "image_options": ["--ipc=host"], "sandbox": false, "paused": null, "version": "0.1.0",
        "protocol": weft_protocol::worker::PROTOCOL,
    });
    json!({"name": "hand", "instance": "first", "machine": machine, "phase": "starting"})
}

fn plain_repository() -> GitRepo {
    let (content, oid) = ("weights\n", hex::encode(Sha256::digest("weights\n")));
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {}\n",
        content.len()
    );
    let repo = GitRepo::new(&[(".weft.yml", PLAIN), ("weights.bin", &pointer)]);
    let folder = repo
        .path()
        .join(".git/lfs/objects")
        .join(&oid[..2])
        .join(&oid[2..4]);
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(oid), content).unwrap();
    repo
}

async fn take(hand: &Client, claim: &Claim) -> Assignment {
    let claim = Claim {
        key: fastrand::u64(..).to_string(),
        ..claim.clone()
    };
    until("a cell to claim", async || {
        hand.claim(&claim).await.unwrap()
    })
    .await
}

impl Stage {
    pub(super) async fn set() -> Self {
        let sample = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../binaries/tests/samples/small.cubin"
        );
        let weft = Weft::with(&LIBRARY.replace("SAMPLE", &format!("'{sample}'")))
            .config(|config| (config.lease, config.no_runner_timeout) = (NEVER, NEVER));
        let weft = weft.start().await;
        let hardware = "--gpu sm_75 --gpu gfx90a --toolkit cuda=12.8 --toolkit rocm=6.4";
        let worker = weft
            .worker(
                "box",
                &format!("{hardware} --containers none --sandbox none"),
            )
            .await;
        // rel-0.9 has a pick that main has reverted.
        for (branch, subject, text) in [
            ("rel-0.9", "Tune (#90) (#92)", "2"),
            ("main", "Tune (#90)", "2"),
            ("main", "Revert \"Tune (#90)\" (#91)", "1"),
        ] {
            let files = [("tuning", text)];
            weft.repo.push(branch, subject, &files).await.unwrap();
        }
        weft.repo.create_branch("rel-1.0", "main").await.unwrap();
        weft.run("main").await;
        assert!(
            !weft
                .verdict(&weft.push(1, &[("broken", "\n"), ("conv.cu", "\n")]).await)
                .await
        );
        let failed = weft.latest(1).await;
        weft.repo.pull(1).merge().await.unwrap();
        weft.repo.pull(1).label("release:1.0").await.unwrap();
        let bisected = weft.run("main").await.head.id;
        let pick = weft
            .cli("pick 1 --onto rel-1.0 --json")
            .await
            .expect_code(1)
            .json();
        weft.open(
            NewPull {
                fork: true,
                ..NewPull::default()
            },
            &[("a.c", "\n")],
        )
        .await
        .label("blocker")
        .await
        .unwrap();
        weft.settle().await;
        let from_fork = weft.latest(2).await.head;
        assert_eq!(from_fork.status, RunStatus::AwaitingApproval);

        let plain = plain_repository();
        weft.cli("repo add acme/plain --git-url")
            .arg(plain.path())
            .await
            .expect_code(0);
        let start = weft_protocol::StartRun::new("acme/plain".parse().unwrap(), "main");
        let held = weft.client.start_run(&start).await.unwrap().id;
        weft.until_cell(held, "build", weft_protocol::CellStatus::Passed)
            .await;
        // From here on, only requests change anything.
        worker.kill();

        let mut tokens = Vec::new();
        for role in [Role::Worker, Role::Viewer, Role::Maintainer, Role::Admin] {
            tokens.push((role, weft.token(role).await));
        }
        let hand = Client::new(&weft.url, tokens[0].1.as_str().into()).unwrap();
        let beat: Heartbeat = serde_json::from_value(heartbeat()).unwrap();
        let runner = hand.heartbeat(&beat).await.unwrap().runner;
        let claim = Claim {
            runner,
            key: "sample".into(),
            machine: beat.machine,
            free_gpus: vec!["0".into()],
            taken: Default::default(),
        };
        let job = take(&hand, &claim).await;
        let spare = weft
            .client
            .create_token(&CreateToken {
                role: Role::Viewer,
                name: None,
                forks: false,
            })
            .await;
        let (spare_token, from_fork, http) = (spare.unwrap().details.id, from_fork.id, weft.http());
        let api = http
            .get(format!("{}/api/v1/openapi.json", weft.url))
            .send()
            .await
            .unwrap();
        let api = Description::new(api.json().await.unwrap());
        Self {
            weft,
            api,
            tokens,
            spare_token,
            failed,
            bisected,
            from_fork,
            pick,
            claim,
            job,
            hand,
            http,
            _plain: plain,
        }
    }

    pub(super) async fn take_another(&mut self) {
        self.job = take(&self.hand, &self.claim).await;
    }

    pub(super) async fn hand_back(&self, job: &Assignment) {
        self.hand
            .finish(&job.attempt, &Outcome::new(Verdict::HandedBack, None))
            .await
            .unwrap();
    }

    pub(super) async fn send(&self, request: &Request, token: Option<&str>) -> Reply {
        let mut url: url::Url = format!("{}/api/v1", self.weft.url).parse().unwrap();
        let attempt = self.job.attempt.id.to_string();
        url.path_segments_mut().unwrap().extend(
            request
                .path
                .iter()
                .map(|it| if it == ATTEMPT { &attempt } else { it }),
        );
        let mut sending = self
            .http
            .request(request.method.parse().unwrap(), url)
            .query(&request.query);
        if let Some(token) = token {
            sending = sending.bearer_auth(token);
        }
        if let Some(body) = &request.body {
            sending = sending.json(body);
        }
        // A claim that no cell fits is held open until its time has passed.
        let pass_time = async {
            loop {
                tokio::time::sleep(Duration::from_millis(50)).await;
                self.weft.clock.advance(Duration::from_secs(20));
            }
        };
        let reply = tokio::select! {
            reply = sending.send() => reply.unwrap_or_else(|error| panic!("{request}: {error:?}")),
            never = pass_time, if request.path == ["worker", "claim"] => never,
        };
        let kind = reply
            .headers()
            .get("content-type")
            .map(|kind| kind.to_str().unwrap().to_owned());
        Reply {
            status: reply.status().as_u16(),
            kind,
            body: reply.bytes().await.unwrap().into(),
        }
    }
}
