//! Writes journal entries to the log, which is the audit trail.

mod buffer;
mod json;

use std::io::IsTerminal;
use std::sync::OnceLock;

use tracing_subscriber::EnvFilter;

pub use buffer::Log;

use crate::history;
use crate::journal::{Entry, Fact, wording};
use crate::kinds::Kind;
use crate::model::text::printable;
use crate::model::{Hold, Path, Source};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

static FORMAT: OnceLock<LogFormat> = OnceLock::new();

/// Sends the log to standard error. `RUST_LOG` overrides the filter.
pub fn init(format: LogFormat) -> std::io::Result<Log> {
    let log = Log::writing_to(std::io::stderr())?;
    let writer = log.clone();
    // kube logs each failed request itself, and we say the same once and with its consequence.
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("driftwarden=info"));
    let logger =
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(move || writer.clone()).with_target(false);
    let logger = logger.log_internal_errors(false);
    let has_colour =
        std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    match FORMAT.get_or_init(|| format) {
        LogFormat::Text => logger.with_ansi(has_colour).init(),
        LogFormat::Json => logger.event_format(json::Json).init(),
    }
    Ok(log)
}

pub fn write(entry: &Entry, cluster: &str) {
    let Entry { subject, fact, findings, drift_id, .. } = entry;
    let names = wording::names(fact);
    let (drifted, changes) = (findings.iter(), fact.changes().iter());
    let paths = drifted.clone().map(|finding| &finding.path).chain(changes.clone().map(|change| &change.path));
    let paths = paths.map(Path::to_string).reduce(|all, path| all + "," + &path);
    let managers = drifted.map(|finding| finding.write.manager()).chain(changes.map(|change| change.actor.as_deref()));
    let actor = match fact {
        Fact::Undeclared { creator, .. } => Some(creator.as_str()),
        _ => managers.flatten().next().or(paths.as_ref().map(|_| "unknown")),
    };
    let source =
        if let Fact::Deleted { source } = fact { *source } else { findings.first().map(|finding| finding.source) };
    let cause = if let Fact::Exposed { cause, .. } = fact { Some(cause.word()) } else { None };
    let (resolution, seconds) = match fact {
        Fact::Resolved { resolution, seconds, .. } => (Some(resolution.word()), Some(*seconds)),
        _ => (None, None),
    };
    // In text, the message has them already.
    let changes =
        (FORMAT.get() == Some(&LogFormat::Json)).then(|| serde_json::json!(history::changes_of(entry)).to_string());
    // The level of a tracing event has to be a constant.
    macro_rules! line {
        ($level:ident) => {
            tracing::$level!(
                event = names.event,
                cluster = (!cluster.is_empty()).then(|| printable(cluster)).as_deref(),
                drift_id = drift_id.as_ref().map(|id| printable(&id.0)).as_deref(),
                kind = subject.kind.map_or("Namespace", Kind::title),
                namespace = &*printable(&subject.namespace),
                name = &*printable(&subject.name),
                fields = paths.as_deref(),
                actor = actor.map(printable).as_deref(),
                user = entry.user().as_deref(),
                changes = changes.as_deref(),
                owner_kind = subject.owner_kind.as_deref().map(printable).as_deref(),
                source = source.map(Source::word),
                cause,
                resolution,
                duration_seconds = seconds,
                reason = fact.hold().map(Hold::word),
                "{}",
                wording::message(entry),
            )
        };
    }
    if names.is_warning { line!(warn) } else { line!(info) }
}
