//! Counts the journal's entries.

use std::collections::{BTreeSet, HashMap};

use prometheus::core::Collector;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry};

use super::labels;
use crate::drift::Ending;
use crate::journal::{Entry, Fact};
use crate::kinds::Kind;

/// From a controller that heals in milliseconds to drift that lasts a day.
const BUCKETS: [f64; 16] =
    [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 30.0, 60.0, 300.0, 1800.0, 7200.0, 86400.0];

/// An entry's values for the labels that a client can choose, after their bounds.
pub struct BoundedLabels {
    pub namespace: String,
    pub owner_kind: String,
    pub variant: String,
}

pub struct Counters {
    detected: IntCounterVec,
    resolved: IntCounterVec,
    duration: HistogramVec,
    healings: IntCounterVec,
    reverts: IntCounterVec,
    exposures: IntCounterVec,
    deletions: IntCounterVec,
}

pub fn register<C: Collector + Clone + 'static>(
    registry: &Registry,
    made: prometheus::Result<C>,
) -> prometheus::Result<C> {
    let collector = made?;
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}

impl Counters {
    /// Each name starts with `prefix`, and each series has the labels `constant` too.
    pub fn new(registry: &Registry, prefix: &str, constant: &HashMap<String, String>) -> prometheus::Result<Self> {
        let options = |name: &str, help: &str| Opts::new(name, help).namespace(prefix).const_labels(constant.clone());
        let counter = |name, help, labels: &[&str]| register(registry, IntCounterVec::new(options(name, help), labels));
        let owned = |last| ["kind", "namespace", "owner_kind", last];
        let duration =
            HistogramOpts::from(options("drift_duration_seconds", "How long drift lasted.")).buckets(BUCKETS.into());
        Ok(Self {
            detected: counter("drift_detected_total", "Fields that drifted.", &owned("field"))?,
            resolved: counter("drift_resolved_total", "Drift that ended.", &owned("resolution"))?,
            duration: register(registry, HistogramVec::new(duration, &["owner_kind", "resolution"]))?,
            healings: counter(
                "healing_total",
                "What the ends of drift show of each controller.",
                &["kind", "namespace", "owner_kind", "variant", "field", "result"],
            )?,
            reverts: counter("reverts_total", "Attempts to revert.", &["kind", "namespace", "result"])?,
            exposures: counter("exposures_total", "Changes that exposed a Service.", &["namespace", "cause"])?,
            deletions: counter("deletions_total", "Objects that went and need not exist.", &["kind", "namespace"])?,
        })
    }

    pub fn count(&self, Entry { subject, fact, findings, .. }: &Entry, audited: Kind, bounded: &BoundedLabels) {
        let [namespace, owner_kind, variant] = [&*bounded.namespace, &bounded.owner_kind, &bounded.variant];
        let kind = audited.title();
        let revert = |result| self.reverts.with_label_values(&[kind, namespace, result]).inc();
        match fact {
            Fact::Detected => {
                let fields: BTreeSet<_> =
                    findings.iter().map(|finding| labels::field(audited, &finding.path)).collect();
                for field in fields {
                    self.detected.with_label_values(&[kind, namespace, owner_kind, &field]).inc();
                }
            }
            Fact::Resolved { resolution, seconds, endings } => {
                self.resolved.with_label_values(&[kind, namespace, owner_kind, resolution.word()]).inc();
                self.duration.with_label_values(&[owner_kind, resolution.word()]).observe(*seconds);
                for Ending { field, healing, .. } in endings.iter().filter(|_| subject.owner_kind.is_some()) {
                    let Some(healing) = healing else { continue };
                    let field = labels::field(audited, field);
                    self.healings
                        .with_label_values(&[kind, namespace, owner_kind, variant, &field, healing.word()])
                        .inc();
                }
            }
            Fact::Reverted { is_partial } => revert(if *is_partial { "partial" } else { "reverted" }),
            Fact::RevertFailed { .. } => revert("failed"),
            Fact::DryRun => revert("dry-run"),
            Fact::Exposed { cause, .. } => self.exposures.with_label_values(&[namespace, cause.word()]).inc(),
            Fact::Deleted { .. } => self.deletions.with_label_values(&[kind, namespace]).inc(),
            _ => {}
        }
    }
}
