//! The daemon's own counters, and the text of a scrape. `docs/metrics.md` describes each metric.

use std::collections::HashMap;

use jiff::Timestamp;
use prometheus::proto::{Counter, MetricFamily};
use prometheus::{Gauge, IntCounter, IntCounterVec, Opts, Registry, TextEncoder};
use rustix::time::{ClockId, clock_gettime};

use super::counters::{BoundedLabels, Counters, register};
use super::family::seconds;
use super::gauges::{self, FileHealth};
use super::labels::{self, Bounded, MAX_OWNER_KINDS, MAX_VARIANTS};
use crate::engine::Gauges;
use crate::journal::{Entry, Fact};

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
    History,
    Database,
}

const COMPONENTS: [&str; 9] =
    ["watch", "forbidden", "record", "event", "lease", "decode", "log", "history", "database"];

pub struct Metrics {
    registry: Registry,
    /// The second set is labelled with this process's start. A restart at the same address then begins new series, so
    /// that a total over any time range can be exact.
    counters: [Counters; 2],
    errors: IntCounterVec,
    events_dropped: IntCounter,
    history_dropped: IntCounter,
    log_lines_dropped: IntCounter,
    pub files: FileHealth,
    namespaces: Bounded,
    owner_kinds: Bounded,
    variants: Bounded,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let options = |name: &str, help: &str| Opts::new(name, help).namespace("driftwarden");
        let counter =
            |name, help, labels: &[&str]| register(&registry, IntCounterVec::new(options(name, help), labels));
        let started = Timestamp::now();
        let run = HashMap::from([("started".to_owned(), labels::moment(started))]);
        let start = options("run_start_timestamp_seconds", "When this process started.").const_labels(run.clone());
        register(&registry, Gauge::with_opts(start))?.set(seconds(started));
        let metrics = Self {
            counters: [
                Counters::new(&registry, "driftwarden", &HashMap::new())?,
                Counters::new(&registry, "driftwarden_run", &run)?,
            ],
            errors: counter("errors_total", "The daemon's own errors.", &["component"])?,
            events_dropped: register(
                &registry,
                IntCounter::with_opts(options("events_dropped_total", "Events never published.")),
            )?,
            history_dropped: register(
                &registry,
                IntCounter::with_opts(options("history_dropped_total", "Entries that the cluster was never given.")),
            )?,
            log_lines_dropped: register(
                &registry,
                IntCounter::with_opts(options("log_lines_dropped_total", "Lines of the log never written.")),
            )?,
            files: FileHealth::default(),
            namespaces: Bounded::new(MAX_NAMESPACES),
            owner_kinds: Bounded::new(MAX_OWNER_KINDS),
            variants: Bounded::new(MAX_VARIANTS),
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

    /// Takes over the totals that the publisher of Events, the history and the log keep.
    pub fn set_dropped(&self, events: u64, history: u64, log_lines: u64) {
        if log_lines > self.log_lines_dropped.get() {
            self.count_error(Component::Log);
        }
        self.events_dropped.inc_by(events - self.events_dropped.get());
        self.history_dropped.inc_by(history - self.history_dropped.get());
        self.log_lines_dropped.inc_by(log_lines - self.log_lines_dropped.get());
    }

    pub fn count(&mut self, entry @ Entry { subject, fact, .. }: &Entry) {
        if matches!(fact, Fact::Unreadable { .. } | Fact::IntentUnreadable { .. }) {
            return self.count_error(Component::Decode);
        }
        let Some(kind) = subject.kind else { return };
        let bounded = BoundedLabels {
            namespace: self.namespaces.admit(&subject.namespace),
            owner_kind: self.owner_kinds.admit(subject.owner_kind.as_deref().unwrap_or("none")),
            variant: subject.variant.as_deref().map(|variant| self.variants.admit(variant)).unwrap_or_default(),
        };
        self.counters.iter().for_each(|counters| counters.count(entry, kind, &bounded));
    }

    pub fn render(&self, state: &Gauges<'_>) -> Result<String, String> {
        let mut families = self.registry.gather();
        refine_cpu_time(&mut families);
        families.extend(gauges::families(state, &self.files));
        TextEncoder::new().encode_to_string(&families).map_err(|error| error.to_string())
    }
}

/// The client library counts whole seconds, and a quiet daemon takes many minutes to use one.
fn refine_cpu_time(families: &mut [MetricFamily]) {
    let used = clock_gettime(ClockId::ProcessCPUTime);
    let family = families.iter_mut().find(|family| family.name() == "process_cpu_seconds_total");
    for series in family.into_iter().flat_map(MetricFamily::mut_metric) {
        let mut counter = Counter::default();
        counter.set_value(used.tv_sec as f64 + used.tv_nsec as f64 / 1e9);
        series.set_counter(counter);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::config::Config;
    use crate::drift::{BriefChange, Drift, Ending, Exposure, Field, Undeclared};
    use crate::fixtures::{SERVICE, announced, at, documented, finding};
    use crate::journal::Subject;
    use crate::kinds::Key;
    use crate::model::{ExposureCause, Healing, Hold, Mode, Resolution};
    use crate::revert::{Pause, Reverts};
    use crate::watch::{Topic, WatchId};

    /// A scrape in which every metric has a series.
    fn scrape(is_leading: bool) -> String {
        let key = Key::new(SERVICE, "shop", "web");
        let mut edit = finding("spec.ports[http].port");
        edit.write.provenance.users.insert("oncall@example.com".to_owned());
        let exposure =
            Exposure { since: at(0), predates_install: false, cause: ExposureCause::Drift, is_announced: true };
        let fields = vec![Field { gap: true, exposure: Some(exposure), ..announced(edit.clone()) }];
        let drift = Drift { fields, hold: Some(Hold::Paused), ..Drift::default() };
        let reverts = Reverts::after(SERVICE, None, at(0), at(1), vec![BriefChange::of(SERVICE, &edit)]);
        let (creator, exposures) = ("k9s".to_owned(), Vec::new());
        let undeclared = Undeclared { creator, since: at(0), predates_install: false, is_announced: true, exposures };
        let watch = WatchId { topic: Topic::Namespaces, namespace: None };
        let mut metrics = Metrics::new().unwrap();
        metrics.files.manifests_loaded = Some(at(0));
        let healed = Ending { field: edit.path.head(), healing: Some(Healing::InTime), heal_micros: None };
        let subject = Subject { owner_kind: Some("Shop".to_owned()), ..Subject::object(&key) };
        let facts = [
            Fact::Detected,
            Fact::Resolved { resolution: Resolution::Healed, seconds: 1.0, endings: vec![healed] },
            Fact::DryRun,
            Fact::Exposed { cause: ExposureCause::Deploy, changes: Vec::new() },
            Fact::Deleted { source: None },
        ];
        if is_leading {
            for fact in facts {
                metrics.count(&Entry { findings: vec![edit.clone()], ..Entry::new(subject.clone(), fact, at(0)) });
            }
        }
        let config = Config::parse("[[window]]\nschedule = '0 22 * * FRI'\nduration = '4h'").unwrap();
        let state = Gauges {
            is_leading,
            watches: vec![(&watch, true, Some(at(0)))],
            objects: [(("shop", SERVICE, None), 1)].into(),
            unknown: [(("shop", SERVICE), 1)].into(),
            probed: [(("shop", SERVICE), 1)].into(),
            modes: vec![("shop", Mode::Audit)],
            drifts: vec![(&key, &drift)],
            undeclared: vec![(&key, &undeclared)],
            reverts: vec![(&key, &reverts)],
            object_pauses: [(key.clone(), Pause::new(&at(9).to_string(), ""))].into(),
            windows: &config.window,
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
