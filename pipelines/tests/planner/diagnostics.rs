//! Errors and warnings name the place, the cause and the fix.

use itertools::Itertools;
use weft_pipelines::Pipeline;

use crate::support::*;

fn job(keys: &str) -> String {
    nvidia(
        "sm_80, sm_90",
        "12.8",
        &format!("jobs:\n  a: {{run: x, {keys}}}\n"),
    )
}

#[test]
fn every_problem_is_found_in_one_pass() {
    let text = "targets:
  nvidia: {archs: [sm_80, h100, gfx90a], toolkits: [cuda-12]}
ignroe: [docs/**]
jobs:
  build: {run: make, gpu: 1, only: amper}
  test:
    needs: [biuld]
    run: echo é ${{ github.sha }}
    timeout: 30
  build: {run: again}
workarounds:
  - cells: sm_80
    issue: #1146
    skip: true
";
    insta::assert_snapshot!(Pipeline::parse(".weft.yml", text.as_bytes()).unwrap_err());
}

#[test]
fn mistakes_in_a_job_come_with_a_suggestion() {
    for (keys, expected) in [
        (
            "runs-on: big",
            "p.yml:3:15: unknown key `runs-on` in a job; did you mean `runs_on`?",
        ),
        ("if: x", "did you mean `when`?"),
        (
            "only: h100",
            "whose architecture is `sm_90`; `runs_on: h100`",
        ),
        ("only: cuda-12.8", "did you mean `cuda=12.8`?"),
        ("only: has=fp9", "did you mean `fp8`?"),
        (
            "only: bulid=Debug, matrix: {build: Debug}",
            "did you mean `build`?",
        ),
        ("only: {vendor: amd}", "a selector is text, not a map"),
        ("per: tookit", "did you mean `toolkit`?"),
        ("per: run, gpus: 1", "asks for GPUs"),
        ("gpus: -1", "whole number from 0 to 1024"),
        ("shards: 0", "whole number from 1"),
        ("optional: maybe", "write `true` or `false`"),
        ("reuse: false", "write `reuse: never` to always run the job"),
        ("reuse: nevr", "did you mean `never`?"),
        ("reuse: always", "use one of: auto, inputs, never"),
        ("cpu: riscv", "write `x64` or `arm64`"),
        ("needs: a", "cycle: a -> a"),
        ("when: {events: pull}", "unknown event `pull`"),
        ("when: {code: cude}", "did you mean `cuda`?"),
        ("when: {paths: 'src/[a'}", "not a valid glob"),
        (
            "when: {paths: [!src ]}",
            "put quotes around a value that starts with `!`",
        ),
        (
            "when: {paths: [*.cu]}",
            "put quotes around a glob that starts with `*`",
        ),
        ("env: {A B: 1}", "not a variable's name"),
        ("env: {A: '${{ matrix.std }}'}", "add that axis"),
        ("env: {A: '${{ arch'}", "never closed"),
        ("artifacts: ../build", "outside the workspace"),
        ("cache: /tmp/ccache", "outside the workspace"),
        ("matrix: {std: []}", "has no values"),
        (
            "matrix: {std: 17, exclude: [{std: 17}]}",
            "use the job's `except`",
        ),
        ("matrix: {a-b: 1, a_b: 2}", "would set one variable"),
        (
            "overrides: [{cells: all, only: sm_80}]",
            "cannot change `only`",
        ),
        ("overrides: [{gpus: 1}]", "needs `cells`"),
    ] {
        assert_has(errors_of(&job(keys)), expected);
    }
}

#[test]
fn mistakes_elsewhere_come_with_a_suggestion() {
    let valid = job("gpus: 0");
    for (text, expected) in [
        ("# nothing\n".to_owned(), "p.yml:1:1: the file is empty"),
        ("- a\n".to_owned(), "must be a map, not a list"),
        ("env: {}\n".to_owned(), "needs `jobs`"),
        ("jobs: {a: {run: x}}".to_owned(), "give the job `per: run`"),
        (
            "jobs: {a: {per: run, run: []}}".to_owned(),
            "`run` is empty",
        ),
        (
            "jobs: {a/b: {per: run, run: x}}".to_owned(),
            "cannot be the name of a job",
        ),
        ("jobs:\n\ta: {run: x}\n".to_owned(), "spaces, not tabs"),
        (
            format!("```yaml\n{valid}```"),
            "remove the Markdown code fence",
        ),
        (
            valid.replace("jobs:\n", "env:\u{a0}{}\njobs:\n"),
            "replace the no-break spaces",
        ),
        ("jobs: &a {a: *a}".to_owned(), "inside what it names"),
        (valid.replace("nvidia", "cuda"), "did you mean `nvidia`?"),
        (
            valid.replace("sm_90", "sm_130"),
            "`{name: sm_130, like: KNOWN}`",
        ),
        (valid.replace("sm_90", "ampere"), "sm_80, sm_86"),
        (valid.replace("sm_90", "sm_80a"), "did you mean `sm_80`?"),
        (format!("{valid}---\n{valid}"), "one YAML document"),
        (format!("{valid}version: 2"), "write `version: 1`"),
        (
            format!("{valid}unsupported: [{{cells: all}}]"),
            "needs `reason`",
        ),
        (
            format!("{valid}guards: {{mine: {{when: {{code: hip}}}}}}"),
            "needs `require`",
        ),
        (
            format!("{valid}triggers: {{schedule: [{{name: n, cron: daily}}]}}"),
            "not a cron expression",
        ),
        (
            format!("{valid}triggers: {{pick: {{drafts: false}}}}"),
            "unknown key `drafts`",
        ),
        (
            format!("{valid}workarounds: [{{cells: all, issue: i, until: 01-06-27}}]"),
            "is not a date",
        ),
        (
            job("only: sm_80") + "  b: {run: x, needs: a}",
            "p.yml:4:22: `a` has no cell for b/sm_90/cuda-12.8",
        ),
        (
            job("per: toolkit, only: sm_80") + "  b: {run: x, needs: a}",
            "has no cell for b/sm_90/cuda-12.8",
        ),
        (
            format!("{valid}  b: {{run: x, needs: {{job: a, cells: amd}}}}"),
            "no cell that matches `amd`",
        ),
    ] {
        assert_has(errors_of(&text), expected);
    }
}

#[test]
fn each_limit_is_named() {
    let list = |count: usize| format!("[{}]", (0..count).join(","));
    let laughs: String = (1..9)
        .map(|n| format!("x-{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10)))
        .collect();
    let long = "x".repeat(100_000);
    let archs: String = (300..556)
        .map(|sm| format!("{{name: sm_{sm}, like: sm_90}},"))
        .collect();
    let judged = format!(
        "jobs: {{a: {{per: toolkit, run: x, matrix: {{n: {}}}}}}}\n",
        list(500)
    ) + &format!(
        "unsupported: {{cells: job={}, reason: r}}",
        ["b"; 1000].join("|")
    );
    for (text, expected) in [
        (job("gpus: 0") + &"#".repeat(1 << 20), "1 MiB"),
        (format!("x-0: &a0 x\n{laughs}"), "250,000 nodes"),
        (
            format!("x-a: &a {long}\nx-b: [{}]", "*a,".repeat(200)),
            "16 MiB",
        ),
        (
            format!("x-a: {}{}", "[".repeat(100), "]".repeat(100)),
            "64 levels",
        ),
        (
            job(&format!("requires: {}", "sm>=80 ".repeat(65))),
            "64 terms",
        ),
        (nvidia(&archs, "12.8", &judged), "100 million"),
        (job("shards: 5001"), "10,000 cells"),
        (
            job(&format!("matrix: {{a: {0}, b: {0}, c: {0}}}", list(1000))),
            "10,000 cells",
        ),
        (
            job("shards: 1000") + "  b: {run: x, needs: a, shards: 1000}",
            "1,000,000 pairs",
        ),
        (job(&format!("shards: 1000, env: {{A: {long}}}")), "128 MiB"),
        (
            nvidia(
                "sm_80",
                &list(257).replace(['[', ']'], ""),
                "jobs: {a: {run: x}}",
            ),
            "limit of 256",
        ),
    ] {
        assert_has(errors_of(&text), expected);
    }
}

#[test]
fn what_matches_nothing_is_a_warning() {
    let rest = "ignore: [docs, '**/*.md']
jobs:
  a:
    run: x
    when: {paths: ['kernels/**', 'moved/**']}
    matrix: {type: [Debug, Release]}
    except: [type=Debug, type=Relaese]
    overrides: [{cells: type=Debug, gpus: 1}]
unsupported: [{cells: amd, reason: r}]";
    let files = ["docs/a.md", "kernels/a.cu", "ops/b.cu"].map(String::from);
    let problems = Pipeline::check(
        "p",
        nvidia("sm_80, sm_100", "11.8", rest).as_bytes(),
        Some(&files),
        TODAY,
    );
    let found: Vec<String> = problems.warnings().map(ToString::to_string).collect();
    let expected = [
        "p:1:35: no listed toolkit compiles sm_100",
        "p:2:10: the pattern `docs` matches no file; did you mean `docs/**`?",
        "p:4:3: a change to these GPU sources selects no job: ops/b.cu",
        "p:6:34: the pattern `moved/**` matches no file",
        "p:8:26: the selector `type=Relaese` matches no cell of job `a`",
        "p:9:25: the selector `type=Debug` matches no cell of job `a`",
        "p:10:23: the selector `amd` matches no cell;",
    ];
    assert_eq!(
        (problems.errors().len(), found.len()),
        (0, expected.len()),
        "{problems}"
    );
    found
        .iter()
        .zip(expected)
        .for_each(|(found, expected)| assert_has(found, expected));
}

#[test]
fn what_cannot_have_been_meant_is_a_warning() {
    for (text, expected) in [
        (
            job("env: {WEFT_ARCH: sm_70}"),
            "Weft sets `WEFT_ARCH` itself",
        ),
        (job("env: {FLAGS: -O2\u{a0}-g}"), "no-break space"),
        (job("when: {labels: [“gpu”]}"), "curly quotes"),
        (job("os: ‘windows’"), "curly quotes"),
        (
            job("when: {branches: refs/heads/main}"),
            "leave out `refs/heads/`",
        ),
        (
            job("gpus: 0") + "triggers: {tag: {names: refs/tags/v*}}",
            "`refs/tags/v*` matches no tag",
        ),
        (
            job("gpus: 0") + "releases:\n  branches: rel-*, stable",
            "`rel-*, stable` matches no branch",
        ),
        (
            job("when: {unless: {labels: ~}}"),
            "this `unless` has no condition",
        ),
        (job("matrix: {std: [17, 17]}"), "`17` is listed twice"),
        (job("requires: has=wgmma"), "`has=wgmma` matches no cell"),
        (
            job("gpus: 0") + "triggers: {pull_request: {cells: []}}",
            "an empty list of selectors matches no cell",
        ),
        (
            "jobs: {a: {per: run, run: '${{ matrix.cmd }}', matrix: [{cmd: make}, {std: 17}]}}"
                .to_owned(),
            "`run` is empty for a/std=17",
        ),
        (job("only: amd"), "job `a` has no cells"),
        (
            job("gpus: 0") + "triggers: {schedule: {name: n, cron: 0 0 30 2 *}}",
            "never due",
        ),
    ] {
        assert_has(case(&text).plan().warnings(), expected);
    }
}
