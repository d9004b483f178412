//! What a cell's result means, for a terminal.

use std::fmt;

use weft_protocol::{Finding, RunCell};

use super::Text;
use super::style::{BAD, DIM, WARN, paint};

/// The indented lines below a cell's own.
pub(super) struct Findings<'a>(pub &'a RunCell);

impl fmt::Display for Findings<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let RunCell {
            cell,
            finding,
            evidence,
            diagnosis,
            bisection,
            warnings,
            ran_on,
            status,
            ..
        } = self.0;
        if let Some((finding, evidence)) = finding.zip(evidence.as_ref()) {
            let style = match finding {
                Finding::New => BAD,
                Finding::Preexisting => DIM,
                Finding::Flaky | Finding::Infrastructure | Finding::Unknown => WARN,
            };
            writeln!(f, "    {}: {}", paint(style, finding), Text(&evidence.why))?;
            if let Some(pattern) = &evidence.pattern {
                writeln!(
                    f,
                    "    pattern: {} {} [{}]",
                    Text(&cell.job),
                    Text(&pattern.text),
                    Text(&pattern.selector)
                )?;
            }
        }
        if let Some(diagnosis) = diagnosis {
            let error = diagnosis.to_string();
            if !cell.why.contains(&error) {
                writeln!(f, "    log line {}: {}", diagnosis.log_line, Text(&error))?;
            }
            if let Some(explanation) = &diagnosis.explanation {
                writeln!(f, "    help: {}", Text(explanation))?;
            }
        }
        for test in self.0.failed_tests_new_first() {
            let Some(message) = self.0.failure_messages.get(test) else {
                break;
            };
            writeln!(
                f,
                "    {}: {}",
                Text(test),
                Text(message.lines().next().unwrap_or_default())
            )?;
        }
        if !ran_on.is_empty() && status.is_script_failure() {
            writeln!(f, "    ran on: {}", Text(&ran_on.join(", ")))?;
        }
        for (key, value) in &self.0.outputs {
            writeln!(f, "    output: {}={}", Text(key), Text(value))?;
        }
        for warning in warnings {
            writeln!(f, "    {}: {}", paint(WARN, "warning"), Text(warning))?;
        }
        bisection
            .iter()
            .try_for_each(|bisection| writeln!(f, "    bisection: {}", Text(&bisection.why)))
    }
}
