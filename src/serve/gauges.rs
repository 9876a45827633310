//! Builds the gauges afresh for each scrape, so that a series exists only while it matters.

use std::collections::BTreeMap;

use jiff::Timestamp;
use prometheus::proto::{Gauge, LabelPair, Metric, MetricFamily, MetricType};

use super::labels::{self, Bounded};
use super::metrics::MAX_OWNER_KINDS;
use crate::engine::Gauges;
use crate::model::{Cause, Key, Source, State};

/// How many objects get series of their own, in each of: drifted, lately reverted, paused.
const MAX_OBJECTS: usize = 2000;
const MAX_ACTORS: usize = 100;

/// The state of the files that the daemon reads.
#[derive(Default)]
pub struct Files {
    pub config_is_broken: bool,
    pub manifest_errors: usize,
    pub profile_errors: usize,
    /// The last pass over the manifests that found nothing wrong.
    pub manifests_loaded: Option<Timestamp>,
}

type Labels = Vec<(&'static str, String)>;

#[derive(Default)]
struct Families(Vec<MetricFamily>);

impl Families {
    fn add(&mut self, name: &str, help: &str, series: impl IntoIterator<Item = (Labels, f64)>) {
        let pair = |(name, value): (&str, String)| {
            let mut pair = LabelPair::default();
            pair.set_name(name.to_owned());
            pair.set_value(value);
            pair
        };
        let metric = |(labels, value): (Labels, f64)| {
            let (mut metric, mut gauge) = (Metric::default(), Gauge::default());
            gauge.set_value(value);
            metric.set_gauge(gauge);
            metric.set_label(labels.into_iter().map(pair).collect());
            metric
        };
        let metrics: Vec<_> = series.into_iter().map(metric).collect();
        if !metrics.is_empty() {
            let mut family = MetricFamily::default();
            family.set_name(format!("driftwarden_{name}"));
            family.set_help(help.to_owned());
            family.set_field_type(MetricType::GAUGE);
            family.set_metric(metrics);
            self.0.push(family);
        }
    }

    fn add_one(&mut self, name: &str, help: &str, value: f64) {
        self.add(name, help, [(Vec::new(), value)]);
    }
}

fn seconds(at: Timestamp) -> f64 {
    at.as_millisecond() as f64 / 1000.0
}

fn labelled<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.to_owned())).into()
}

fn on_object<const N: usize>(key: &Key, more: [(&'static str, &str); N]) -> Labels {
    let own = [("kind", key.kind.names().kind), ("namespace", &key.namespace), ("name", &key.name)];
    own.into_iter().chain(more).map(|(name, value)| (name, value.to_owned())).collect()
}

pub fn families(state: &Gauges<'_>, files: &Files) -> Vec<MetricFamily> {
    let mut families = Families::default();
    health(&mut families, state, files);
    // Sums over replicas must count nothing twice.
    if state.is_leading {
        inventory(&mut families, state);
        drifts(&mut families, state);
        reverts(&mut families, state);
    }
    families.0
}

fn health(families: &mut Families, state: &Gauges<'_>, files: &Files) {
    let version = labelled([("version", env!("CARGO_PKG_VERSION"))]);
    families.add("build_info", "The running version.", [(version, 1.0)]);
    families.add_one("leader", "1 on the replica that announces and writes.", state.is_leading.into());
    families.add_one("ready", "1 while /readyz answers 200.", state.is_ready.into());
    families.add_one("config_valid", "0 while the configuration file is broken.", (!files.config_is_broken).into());
    families.add_one(
        "records_pending",
        "Baseline and Drift objects waiting to be written.",
        state.unsaved_records as f64,
    );

    // A resource watched in several namespaces is as healthy as its worst watch.
    let mut watches = BTreeMap::new();
    for (id, is_up, contact) in &state.feeds {
        let worst = watches.entry(id.topic.to_string()).or_insert((*is_up, *contact));
        *worst = (worst.0 && *is_up, worst.1.min(*contact));
    }
    let watches = || watches.iter().map(|(resource, worst)| (labelled([("resource", resource)]), worst));
    families.add(
        "watch_up",
        "0 while a watch is stale.",
        watches().map(|(labels, (is_up, _))| (labels, (*is_up).into())),
    );
    let contacts = watches().filter_map(|(labels, (_, contact))| Some((labels, seconds((*contact)?))));
    families.add("watch_last_contact_timestamp_seconds", "When a watch last showed a sign of life.", contacts);

    let errors = Source::ALL.map(|source| {
        let in_files = [(Source::Manifest, files.manifest_errors), (Source::Profile, files.profile_errors)];
        let in_files = in_files.into_iter().find(|(own, _)| *own == source).map_or(0, |(_, count)| count);
        (labelled([("source", source.word())]), (in_files + state.unreadable.get(&source).unwrap_or(&0)) as f64)
    });
    families.add("intent_errors", "Files, releases, annotations and records that cannot be read.", errors);
    let loaded = files.manifests_loaded.map(|at| (Vec::new(), seconds(at)));
    families.add("intent_loaded_timestamp_seconds", "When the manifests were last read without an error.", loaded);
}

fn inventory(families: &mut Families, state: &Gauges<'_>) {
    let objects = state.objects.iter().map(|((namespace, kind, source), count)| {
        let source = source.map_or("none", Source::word);
        (labelled([("kind", kind.names().kind), ("namespace", namespace), ("source", source)]), *count as f64)
    });
    families.add("objects", "Objects, by the source of their intent.", objects);
    let unknown = state.unknown.iter();
    let unknown =
        unknown.map(|((ns, kind), count)| (labelled([("kind", kind.names().kind), ("namespace", ns)]), *count as f64));
    families.add("objects_unknown", "Objects that cannot be judged.", unknown);
    let modes =
        state.modes.iter().map(|(namespace, mode)| (labelled([("namespace", namespace), ("mode", mode.word())]), 1.0));
    families.add("namespace_mode", "1 for the mode in force in a namespace.", modes);
    let dropped =
        [state.drifts.len(), state.reverts.len(), state.object_pauses.len()].map(|n| n.saturating_sub(MAX_OBJECTS));
    families.add_one(
        "series_dropped",
        "Objects left out of per-object series by the cap.",
        dropped.iter().sum::<usize>() as f64,
    );
}

fn drifts(families: &mut Families, state: &Gauges<'_>) {
    let (mut actors, mut owner_kinds) = (Bounded::new(MAX_ACTORS), Bounded::new(MAX_OWNER_KINDS));
    let (mut drifted, mut exposed, mut started, mut held) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut drifts: Vec<_> = state.drifts.iter().collect();
    // A flood of harmless drift must not push an exposed Service past the cap.
    drifts.sort_by_key(|(_, drift)| !drift.announced().any(|field| field.finding.exposes));
    for (key, drift) in drifts.into_iter().take(MAX_OBJECTS) {
        let owner_kind = owner_kinds.admit(drift.owner_kind.as_deref().unwrap_or("none"));
        let mut fields: Vec<_> =
            drift.announced().map(|f| (labels::field(key.kind, &f.finding.path), &f.finding)).collect();
        fields
            .sort_by(|a, b| (&a.0, !a.1.exposes, a.1.actor.is_none()).cmp(&(&b.0, !b.1.exposes, b.1.actor.is_none())));
        fields.dedup_by(|a, b| a.0 == b.0);
        for (field, finding) in fields {
            let actor = actors.admit(&finding.actor_name());
            let state = if finding.cause == Cause::Unapplied { State::Unapplied } else { drift.state() };
            let labels = [("field", &*field), ("actor", &actor), ("owner_kind", &owner_kind), ("state", state.word())];
            drifted.push((on_object(key, labels), 1.0));
            if finding.exposes && finding.cause == Cause::Edited {
                exposed.push((on_object(key, [("field", &field), ("actor", &actor)]), 1.0));
            }
        }
        let preexisting = if drift.preexisting { "true" } else { "false" };
        started.extend(drift.since().map(|since| (on_object(key, [("preexisting", preexisting)]), seconds(since))));
        let hold = drift.hold.filter(|_| drift.state() == State::Held);
        held.extend(hold.map(|hold| (on_object(key, [("reason", hold.word())]), 1.0)));
    }
    families.add("drifted", "1 for each drifted object and field.", drifted);
    families.add("exposed", "1 where drift has made a Service reachable from outside.", exposed);
    families.add("drift_start_timestamp_seconds", "When an open drift began.", started);
    families.add("revert_held", "1 for the guard that stops an object's revert.", held);
}

fn reverts(families: &mut Families, state: &Gauges<'_>) {
    let mut latest: Vec<_> = state.reverts.iter().collect();
    latest.sort_by_key(|(_, reverts)| std::cmp::Reverse(reverts.last));
    latest.truncate(MAX_OBJECTS);
    let times = latest.iter().map(|(key, reverts)| (on_object(key, []), seconds(reverts.last)));
    families.add("last_revert_timestamp_seconds", "When an object was last reverted, for an hour.", times);
    let mut actors = Bounded::new(MAX_ACTORS);
    let details = latest
        .iter()
        .map(|(key, r)| (on_object(key, [("field", &r.fields), ("actor", &actors.admit(&r.opponent))]), 1.0));
    families.add("last_revert_info", "What an object's last revert undid, for an hour.", details);
    families.add_one(
        "reverts_waiting",
        "Reverts that are due and wait for max_per_minute.",
        state.waiting_reverts as f64,
    );

    let objects =
        state.object_pauses.iter().take(MAX_OBJECTS).map(|(key, until)| (on_object(key, []), seconds(*until)));
    let namespaces = state.namespace_pauses.iter();
    let namespaces = namespaces
        .map(|(ns, until)| (labelled([("kind", "Namespace"), ("namespace", ns), ("name", ns)]), seconds(*until)));
    families.add("pause_until_timestamp_seconds", "When a pause ends.", objects.chain(namespaces));
}
