//! Shows the trials of `weft doctor --run`.

use itertools::Itertools;
use weft_worker::{Trial, TrialResult};

use crate::output::style::{BAD, GOOD, WARN, paint};
use crate::output::{Text, count};

/// Discovery says through the log which nodes it leaves out.
pub(super) fn log_warnings() {
    let log = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_ansi(false);
    log.with_max_level(tracing::Level::WARN)
        .without_time()
        .with_target(false)
        .init();
}

pub(super) fn any_failed(trials: &[Trial]) -> bool {
    trials
        .iter()
        .any(|trial| trial.result == TrialResult::Failed)
}

pub(super) fn report(trials: &[Trial]) -> String {
    let with = |result| trials.iter().filter(move |trial| trial.result == result);
    let kernels = with(TrialResult::Passed)
        .filter(|trial| trial.gpu.is_some())
        .count();
    let (failed, not_tried) = (
        with(TrialResult::Failed).count(),
        with(TrialResult::NotTried).count(),
    );
    format!(
        "{}\n{} ran; {failed} failed, {not_tried} not tried.",
        String::from_iter(trials.iter().map(line)),
        count(kernels, "kernel")
    )
}

fn line(trial: &Trial) -> String {
    let label = match trial.result {
        TrialResult::Passed => paint(GOOD, "passed:   "),
        TrialResult::Failed => paint(BAD, "failed:   "),
        TrialResult::NotTried => paint(WARN, "not tried:"),
    };
    let declared = if trial.declared { "declared " } else { "" };
    let subject = [
        trial.pool.as_ref().map(|pool| format!("pool {pool}")),
        trial.gpu.as_ref().map(|gpu| format!("{declared}GPU {gpu}")),
        Some(trial.place.to_string()),
        trial.step.map(|step| format!("step `{step}`")),
    ];
    let subject = subject.into_iter().flatten().join(", ");
    let fix = trial
        .fix
        .as_ref()
        .map(|fix| format!("{:11}{}\n", "", Text(fix)));
    format!(
        "{label} {}: {}\n{}",
        Text(&subject),
        Text(&trial.detail),
        fix.unwrap_or_default()
    )
}
