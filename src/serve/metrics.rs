//! The counters, and the text of a scrape. `docs/metrics.md` describes each metric.

use std::collections::BTreeSet;

use prometheus::core::Collector;
use prometheus::{HistogramOpts, HistogramVec, IntCounter, IntCounterVec, Opts, Registry, TextEncoder};

use super::gauges::{FileHealth, GaugeCollector};
use super::labels::{self, Bounded, MAX_OWNER_KINDS};
use crate::engine::Gauges;
use crate::journal::{Entry, Fact};

/// From a controller that heals in milliseconds to drift that lasts a day.
const BUCKETS: [f64; 16] =
    [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 30.0, 60.0, 300.0, 1800.0, 7200.0, 86400.0];
const MAX_NAMESPACES: usize = 2000;

/// The `component` label of `driftwarden_errors_total`.
#[derive(Clone, Copy)]
pub enum Component {
    Watch,
    Forbidden,
    Record,
    Event,
    Lease,
    Decode,
    Log,
}

const COMPONENTS: [&str; 7] = ["watch", "forbidden", "record", "event", "lease", "decode", "log"];

pub struct Metrics {
    registry: Registry,
    detected: IntCounterVec,
    resolved: IntCounterVec,
    duration: HistogramVec,
    reverts: IntCounterVec,
    errors: IntCounterVec,
    events_dropped: IntCounter,
    log_lines_dropped: IntCounter,
    pub files: FileHealth,
    namespaces: Bounded,
    owner_kinds: Bounded,
}

fn register<C: Collector + Clone + 'static>(registry: &Registry, made: prometheus::Result<C>) -> prometheus::Result<C> {
    let collector = made?;
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let options = |name: &str, help: &str| Opts::new(name, help).namespace("driftwarden");
        let counter =
            |name, help, labels: &[&str]| register(&registry, IntCounterVec::new(options(name, help), labels));
        let duration =
            HistogramOpts::from(options("drift_duration_seconds", "How long drift lasted.")).buckets(BUCKETS.into());
        let metrics = Self {
            detected: counter(
                "drift_detected_total",
                "Fields that drifted.",
                &["kind", "namespace", "owner_kind", "field"],
            )?,
            resolved: counter(
                "drift_resolved_total",
                "Drift that ended.",
                &["kind", "namespace", "owner_kind", "resolution"],
            )?,
            duration: register(&registry, HistogramVec::new(duration, &["owner_kind", "resolution"]))?,
            reverts: counter("reverts_total", "Attempts to revert.", &["kind", "namespace", "result"])?,
            errors: counter("errors_total", "The daemon's own errors.", &["component"])?,
            events_dropped: register(
                &registry,
                IntCounter::with_opts(options("events_dropped_total", "Events never published.")),
            )?,
            log_lines_dropped: register(
                &registry,
                IntCounter::with_opts(options("log_lines_dropped_total", "Lines of the log never written.")),
            )?,
            files: FileHealth::default(),
            namespaces: Bounded::new(MAX_NAMESPACES),
            owner_kinds: Bounded::new(MAX_OWNER_KINDS),
            registry,
        };
        // An alert on an increase needs the zero that comes before the first error.
        for component in COMPONENTS {
            metrics.errors.with_label_values(&[component]);
        }
        Ok(metrics)
    }

    pub fn count_error(&self, component: Component) {
        self.errors.with_label_values(&[COMPONENTS[component as usize]]).inc();
    }

    /// Takes over the totals that the publisher of Events and the log keep.
    pub fn set_dropped(&self, events: u64, log_lines: u64) {
        if log_lines > self.log_lines_dropped.get() {
            self.count_error(Component::Log);
        }
        self.events_dropped.inc_by(events - self.events_dropped.get());
        self.log_lines_dropped.inc_by(log_lines - self.log_lines_dropped.get());
    }

    pub fn count(&mut self, Entry { subject, fact, findings, .. }: &Entry) {
        if matches!(fact, Fact::Unreadable { .. } | Fact::IntentUnreadable { .. }) {
            return self.count_error(Component::Decode);
        }
        let Some(audited) = subject.kind else { return };
        let (kind, namespace) = (audited.names().kind, self.namespaces.admit(&subject.namespace));
        let owner_kind = self.owner_kinds.admit(subject.owner_kind.as_deref().unwrap_or("none"));
        let revert = |result| self.reverts.with_label_values(&[kind, &namespace, result]).inc();
        match *fact {
            Fact::Detected => {
                let fields: BTreeSet<_> =
                    findings.iter().map(|finding| labels::field(audited, &finding.path)).collect();
                for field in fields {
                    self.detected.with_label_values(&[kind, &namespace, &owner_kind, &field]).inc();
                }
            }
            Fact::Resolved { resolution, seconds } => {
                self.resolved.with_label_values(&[kind, &namespace, &owner_kind, resolution.word()]).inc();
                self.duration.with_label_values(&[owner_kind.as_str(), resolution.word()]).observe(seconds);
            }
            Fact::Reverted { is_partial } => revert(if is_partial { "partial" } else { "reverted" }),
            Fact::RevertFailed { .. } => revert("failed"),
            Fact::DryRun => revert("dry-run"),
            _ => {}
        }
    }

    pub fn render(&self, state: &Gauges<'_>) -> Result<String, String> {
        let mut families = self.registry.gather();
        families.extend(GaugeCollector { state, files: &self.files }.collect());
        TextEncoder::new().encode_to_string(&families).map_err(|error| error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::drift::Drift;
    use crate::drift::Finding;
    use crate::fixtures::{SERVICE, announced, at, documented, finding};
    use crate::journal::Subject;
    use crate::kinds::Key;
    use crate::model::{Hold, Mode, Resolution};
    use crate::revert::Reverts;
    use crate::watch::{Topic, WatchId};

    /// A scrape in which every metric has a series.
    fn scrape(is_leading: bool) -> String {
        let key = Key::new(SERVICE, "shop", "web");
        let exposure = Finding { exposes: true, ..finding("spec.type") };
        let mut drift = Drift::default();
        (drift.fields, drift.hold) = (vec![announced(exposure.clone())], Some(Hold::Paused));
        let reverts = Reverts::after(None, at(0), at(1), "spec.type".to_owned(), "k9s".to_owned());
        let watch = WatchId { topic: Topic::Namespaces, namespace: None };
        let mut metrics = Metrics::new().unwrap();
        metrics.files.manifests_loaded = Some(at(0));
        let facts = [Fact::Detected, Fact::Resolved { resolution: Resolution::Healed, seconds: 1.0 }, Fact::DryRun];
        if is_leading {
            for fact in facts {
                metrics.count(&Entry {
                    findings: vec![exposure.clone()],
                    ..Entry::new(Subject::object(&key), fact, at(0))
                });
            }
        }
        let state = Gauges {
            is_leading,
            watches: vec![(&watch, true, Some(at(0)))],
            objects: [(("shop", SERVICE, None), 1)].into(),
            unknown: [(("shop", SERVICE), 1)].into(),
            modes: vec![("shop", Mode::Audit)],
            drifts: vec![(&key, &drift)],
            reverts: vec![(&key, &reverts)],
            object_pauses: vec![(&key, at(9))],
            ..Gauges::default()
        };
        metrics.render(&state).unwrap()
    }

    fn exported(scrape: &str) -> BTreeSet<(&str, BTreeSet<&str>)> {
        let series = scrape.lines().filter(|line| line.starts_with("driftwarden_") && !line.contains("_bucket{"));
        series
            .map(|line| {
                let mut words = line.split(['{', ',', ' ']);
                let name = words.next().unwrap().trim_end_matches("_sum").trim_end_matches("_count");
                (name, words.filter_map(|pair| Some(pair.split_once('=')?.0)).collect())
            })
            .collect()
    }

    #[test]
    fn the_reference_has_exactly_what_a_leader_and_a_standby_export() {
        let page = include_str!("../../docs/metrics.md");
        for (is_leading, part) in [(true, page), (false, &page[page.find("## Health").unwrap()..])] {
            let listed = documented(part).into_iter().map(|row| (row[0][0], row[1].iter().copied().collect()));
            assert_eq!(exported(&scrape(is_leading)), listed.collect());
        }
    }
}
