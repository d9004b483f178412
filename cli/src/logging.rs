//! The log of a server or a worker, on standard error.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

#[derive(clap::Args)]
pub(crate) struct Logging {
    /// How to write the log
    #[arg(
        long,
        env = "WEFT_LOG_FORMAT",
        value_enum,
        default_value_t,
        ignore_case = true
    )]
    log_format: Format,
    /// What to log: a level, or levels by module
    #[arg(
        long,
        env = "WEFT_LOG",
        value_name = "FILTER",
        default_value = "warn,weft=info"
    )]
    log: Targets,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

impl Logging {
    pub(crate) fn start(&self) {
        let colours =
            anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never;
        // Reporting a closed standard error on standard error would panic.
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .log_internal_errors(false);
        let registry = tracing_subscriber::registry().with(self.log.clone());
        match self.log_format {
            Format::Text => registry
                .with(lines.with_target(false).with_ansi(colours))
                .init(),
            Format::Json => registry
                .with(lines.json().flatten_event(true).with_current_span(false))
                .init(),
        }
    }
}

/// For a command that prints a report of its own: only errors, unless `WEFT_LOG` asks for more.
pub(crate) fn start_quietly() {
    let asked = std::env::var("WEFT_LOG")
        .ok()
        .and_then(|filter| filter.parse().ok());
    let log = asked.unwrap_or_else(|| Targets::new().with_default(tracing::Level::ERROR));
    Logging {
        log_format: Format::Text,
        log,
    }
    .start();
}
