//! A plan in the words of another CI system.

mod buildkite;
mod github;

use std::collections::BTreeMap;

use itertools::Itertools;
use weft_pipelines::{Cell, FromOutputs, Plan};

use crate::exit::Failure;
use crate::output::{self, warning};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum System {
    /// A GitHub Actions matrix, on one line
    Github,
    /// Steps for `buildkite-agent pipeline upload`
    Buildkite,
}

impl System {
    /// `cells` are some or all of the plan's. More than the system takes is an error: none is ever dropped.
    pub(crate) fn export(self, plan: &Plan, cells: &[&Cell]) -> Result<String, Failure> {
        let (limit, whose) = match self {
            Self::Github => (256, "a GitHub Actions matrix"),
            Self::Buildkite => (500, "one Buildkite upload"),
        };
        if cells.len() > limit {
            return Err(Failure::usage(format_args!(
                "{} cells are more than the {limit} that {whose} takes; emit them in parts with `--cells SELECTOR`, or \
                 plan fewer with `cover`",
                cells.len()
            )));
        }
        cells.iter().copied().try_for_each(check_portable)?;
        if let Some(cell) = cells.iter().find(|cell| !cell.spec.binaries().is_empty()) {
            output::note(warning(&format!(
                "another CI does not check `binaries`, so cells such as {} pass there unproved",
                cell.id
            )));
        }
        match self {
            Self::Github => github::matrix(plan, cells),
            Self::Buildkite => buildkite::steps(plan, cells),
        }
    }
}

/// Refuses a cell that only a Weft server can complete.
fn check_portable(cell: &Cell) -> Result<(), Failure> {
    let what = if cell.spec.from_outputs != FromOutputs::default() {
        "uses the output of a need"
    } else if cell
        .spec
        .image
        .as_ref()
        .is_some_and(|image| image.is_artifact)
    {
        "runs in an image that is an artifact"
    } else if cell.spec.split.is_some() {
        "needs a share of what its `split` lists"
    } else if cell.spec.has_windows_shell() {
        // Handed a plain file, these pass by its last line, or without running it at all.
        "needs its scripts prepared for PowerShell or cmd"
    } else {
        return Ok(());
    };
    Err(Failure::usage(format_args!(
        "{} {what}, which another CI cannot give it; leave it out with `--cells 'not job={}'`",
        cell.id, cell.job
    )))
}

/// The variables that the other system can set as they are.
fn plain_env(cell: &Cell) -> BTreeMap<&String, &String> {
    let variables = cell.spec.env.iter();
    variables
        .filter(|(name, value)| around_itself(name, value).len() == 1)
        .collect()
}

/// The parts of a search path's value between its own `$NAME` or `${NAME}`, which stand for the value that it inherits.
fn around_itself<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    if !name.ends_with("PATH") {
        return vec![value];
    }
    let (mut parts, mut start) = (Vec::new(), 0);
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    for (at, _) in value.match_indices('$') {
        let rest = &value[at + 1..];
        let braced = || {
            rest.strip_prefix('{')?
                .strip_prefix(name)?
                .strip_prefix('}')
        };
        let bare = rest
            .strip_prefix(name)
            .filter(|after| !after.starts_with(is_in_a_name));
        if let Some(after) = bare.or_else(braced) {
            parts.push(&value[start..at]);
            start = value.len() - after.len();
        }
    }
    parts.push(&value[start..]);
    parts
}

/// One line of POSIX shell that runs each of the cell's scripts in the cell's own shell, until one fails.
fn command(cell: &Cell) -> String {
    let run = |script: &String| {
        if let Some(shell) = cell.spec.strict_shell() {
            return format!("{} -c {}", shell.join(" "), quote(script));
        }
        let shell = cell.spec.shell.as_deref().unwrap_or_default().trim();
        let start = if shell.contains("{0}") {
            shell.replace("{0}", r#""$f""#)
        } else {
            format!(r#"{shell} "$f""#)
        };
        format!(
            r#"(f=$(mktemp) && trap 'rm -f "$f"' EXIT && printf %s {} > "$f" && {start})"#,
            quote(script)
        )
    };
    let exports = cell.spec.env.iter().filter_map(|(name, value)| {
        let parts = around_itself(name, value);
        let value = parts
            .iter()
            .copied()
            .map(quote)
            .join(&format!(r#""${{{name}-}}""#));
        (parts.len() > 1).then(|| format!("export {name}={value}"))
    });
    exports.chain(cell.spec.run.iter().map(run)).join(" && ")
}

/// Never leaves `\` next to `$`, which Buildkite would read as an escape of its own.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''").replace(r"\$", r"\''$"))
}

fn timeout_minutes(cell: &Cell) -> u64 {
    cell.spec.timeout_secs.div_ceil(60)
}

#[cfg(test)]
mod tests {
    use weft_pipelines::change::Change;
    use weft_pipelines::{Context, Event, Pipeline};

    use super::*;

    fn plan_of(jobs: &str) -> Plan {
        let text = format!(
            "templates: {{t: {{per: run, run: x}}}}\njobs:\n  a: {{extends: t, artifacts: d}}\n  {jobs}"
        );
        let pipeline = Pipeline::parse("p.yml", text.as_bytes()).unwrap();
        let context = Context::new(Event::Manual, "main", chrono::NaiveDate::default());
        weft_pipelines::plan(&pipeline, Some(&pipeline), &Change::default(), &context)
    }

    fn export(system: System, jobs: &str) -> Result<String, Failure> {
        let plan = plan_of(jobs);
        system.export(&plan, &plan.cells.iter().collect_vec())
    }

    #[test]
    fn what_only_a_server_can_do_is_refused() {
        for system in [System::Github, System::Buildkite] {
            assert!(
                export(
                    system,
                    "b: {extends: t, needs: a, env: {V: '${{ needs.a.v }}'}}"
                )
                .is_err()
            );
            assert!(
                export(
                    system,
                    "b: {extends: t, needs: a, image: {artifact: d/i.tar}}"
                )
                .is_err()
            );
        }
    }

    #[test]
    fn powershell_and_cmd_on_windows_are_refused() {
        for (os, shell, is_exported) in [
            ("windows", "cmd", false),
            ("windows", "powershell -NoProfile", false),
            ("windows", r"C:\Tools\PWSH.exe", false),
            ("windows", "bash", true),
            ("linux", "pwsh", true),
        ] {
            let job = format!("b: {{extends: t, os: {os}, shell: '{shell}'}}");
            for system in [System::Github, System::Buildkite] {
                assert_eq!(export(system, &job).is_ok(), is_exported, "{job}");
            }
        }
    }

    #[test]
    fn a_deploy_job_never_starts_beside_its_needs() {
        let job =
            "b: {extends: t, needs: {job: a, apart: true}, deploy: true, when: {events: manual}}";
        assert!(export(System::Github, job).is_err());
        let steps = export(System::Buildkite, job).ok().unwrap();
        assert!(
            steps.contains("concurrency_group") && steps.contains("-C 'needs/a'"),
            "{steps}"
        );
    }

    #[test]
    fn a_deploy_job_never_starts_beside_the_needs_of_its_needs() {
        let plan = plan_of(
            "b: {extends: t, needs: a}\n  c: {extends: t, needs: b, deploy: true, when: {events: manual}}",
        );
        let is_exported = |jobs: &[&str]| {
            let cells = plan
                .cells
                .iter()
                .filter(|cell| jobs.contains(&cell.job.as_str()));
            System::Github.export(&plan, &cells.collect_vec()).is_ok()
        };
        assert!(!is_exported(&["a", "c"]));
        assert!(is_exported(&["a", "b"]) && is_exported(&["c"]));
    }

    #[test]
    fn a_variable_that_names_itself_is_set_by_the_command() {
        assert_eq!(
            around_itself("PATH", "a:$PATH:$PATHS:${PATH}"),
            ["a:", ":$PATHS:", ""]
        );
        assert_eq!(around_itself("CC", "a $CC"), ["a $CC"]);
        let matrix = export(System::Github, "b: {extends: t, env: {PATH: '/x:$PATH'}}")
            .ok()
            .unwrap();
        assert!(
            matrix.contains(r#"export PATH='/x:'\"${PATH-}\"''"#) && !matrix.contains(r#""PATH":"#),
            "{matrix}"
        );
    }
}
