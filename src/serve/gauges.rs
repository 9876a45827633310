//! Builds the gauges afresh for each scrape, so that a series exists only while it matters.

use std::collections::BTreeMap;

use jiff::Timestamp;
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;

use super::family::{Family, Label};
use super::labels::{self, Bounded, MAX_OWNER_KINDS};
use crate::drift::Cause;
use crate::engine::Gauges;
use crate::kinds::Key;
use crate::model::{Source, State};

/// How many objects get series of their own, in each of: drifted, lately reverted, paused.
const MAX_OBJECTS: usize = 2000;
const MAX_ACTORS: usize = 100;

/// Whether the files that the daemon polls could be read.
#[derive(Default)]
pub struct FileHealth {
    pub config_is_broken: bool,
    pub manifest_errors: usize,
    pub profile_errors: usize,
    /// When a scan of the manifests last found no error.
    pub manifests_loaded: Option<Timestamp>,
}

fn seconds(at: Timestamp) -> f64 {
    at.as_millisecond() as f64 / 1000.0
}

fn on_object<'a, const N: usize>(key: &'a Key, more: [Label<'a>; N]) -> impl Iterator<Item = Label<'a>> {
    [("kind", key.kind.names().kind), ("namespace", &key.namespace), ("name", &key.name)].into_iter().chain(more)
}

/// Orders more objects than get series so that namespaces take turns, and a flood in one hides nothing of another.
fn by_turns<'a, 'k, T>(objects: &'a [(&'k Key, T)]) -> Vec<&'a (&'k Key, T)> {
    if objects.len() <= MAX_OBJECTS {
        return objects.iter().collect();
    }
    let mut counts = BTreeMap::<&str, usize>::new();
    let with_turn = |object: &'a (&'k Key, T)| {
        let count = counts.entry(&object.0.namespace).or_default();
        *count += 1;
        (*count, object)
    };
    let mut turns: Vec<_> = objects.iter().map(with_turn).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, object)| object).collect()
}

/// The gauges of one scrape. It borrows the engine's state, so it is collected directly and never registered.
pub struct GaugeCollector<'a> {
    pub state: &'a Gauges<'a>,
    pub files: &'a FileHealth,
}

impl Collector for GaugeCollector<'_> {
    /// Only a registry reads descriptors.
    fn desc(&self) -> Vec<&Desc> {
        Vec::new()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let Self { state, files } = self;
        let mut families = health(state, files);
        // Only the leader exports these, so that a sum over replicas counts each object once.
        if state.is_leading {
            families.extend([inventory(state), drifts(state), reverts(state)].into_iter().flatten());
        }
        families.into_iter().filter_map(Family::finish).collect()
    }
}

fn health(state: &Gauges<'_>, files: &FileHealth) -> Vec<Family> {
    let mut build = Family::new("build_info", "The running version.");
    build.add([("version", env!("CARGO_PKG_VERSION"))], 1.0);

    // A resource watched in several namespaces is as healthy as its worst watch.
    let mut watches = BTreeMap::new();
    for (id, is_up, contact) in &state.watches {
        let worst = watches.entry(id.topic.to_string()).or_insert((*is_up, *contact));
        *worst = (worst.0 && *is_up, worst.1.min(*contact));
    }
    let mut up = Family::new("watch_up", "0 while a watch is stale.");
    let mut contacts = Family::new("watch_last_contact_timestamp_seconds", "When a watch last showed a sign of life.");
    for (resource, (is_up, contact)) in watches {
        up.add([("resource", &*resource)], is_up.into());
        if let Some(at) = contact {
            contacts.add([("resource", &*resource)], seconds(at));
        }
    }

    let mut errors = Family::new("intent_errors", "Files, releases, annotations and records that cannot be read.");
    for source in Source::ALL {
        let in_files = match source {
            Source::Manifest => files.manifest_errors,
            Source::Profile => files.profile_errors,
            _ => 0,
        };
        errors.add([("source", source.word())], (in_files + state.unreadable.get(&source).unwrap_or(&0)) as f64);
    }
    let mut loaded =
        Family::new("intent_loaded_timestamp_seconds", "When the manifests were last read without an error.");
    if let Some(at) = files.manifests_loaded {
        loaded.add([], seconds(at));
    }
    vec![
        build,
        Family::single("leader", "1 on the replica that announces and writes.", state.is_leading.into()),
        Family::single("ready", "1 while /readyz answers 200.", state.is_ready.into()),
        Family::single("config_valid", "0 while the configuration file is broken.", (!files.config_is_broken).into()),
        Family::single(
            "records_pending",
            "Baseline and Drift objects waiting to be written.",
            state.unsaved_records as f64,
        ),
        up,
        contacts,
        errors,
        loaded,
    ]
}

fn inventory(state: &Gauges<'_>) -> [Family; 4] {
    let mut objects = Family::new("objects", "Objects, by the source of their intent.");
    for ((namespace, kind, source), count) in &state.objects {
        let source = source.map_or("none", Source::word);
        objects.add([("kind", kind.names().kind), ("namespace", namespace), ("source", source)], *count as f64);
    }
    let mut unknown = Family::new("objects_unknown", "Objects that cannot be judged.");
    for ((namespace, kind), count) in &state.unknown {
        unknown.add([("kind", kind.names().kind), ("namespace", namespace)], *count as f64);
    }
    let mut modes = Family::new("namespace_mode", "1 for the mode in force in a namespace.");
    for (namespace, mode) in &state.modes {
        modes.add([("namespace", *namespace), ("mode", mode.word())], 1.0);
    }
    let counts = [state.drifts.len(), state.reverts.len(), state.object_pauses.len()];
    let dropped: usize = counts.iter().map(|count| count.saturating_sub(MAX_OBJECTS)).sum();
    let dropped = Family::single("series_dropped", "Objects left out of per-object series by the cap.", dropped as f64);
    [objects, unknown, modes, dropped]
}

fn drifts(state: &Gauges<'_>) -> [Family; 4] {
    let mut drifted = Family::new("drifted", "1 for each drifted object and field.");
    let mut exposed = Family::new("exposed", "1 where drift has made a Service reachable from outside.");
    let mut started = Family::new("drift_start_timestamp_seconds", "When an open drift began.");
    let mut held = Family::new("revert_held", "1 for the guard that stops an object's revert.");
    let (mut actors, mut owner_kinds) = (Bounded::new(MAX_ACTORS), Bounded::new(MAX_OWNER_KINDS));
    let mut drifts = by_turns(&state.drifts);
    // A flood of harmless drift must not push an exposed Service past the cap.
    drifts.sort_by_key(|(_, drift)| !drift.announced().any(|field| field.finding.exposes));
    for (key, drift) in drifts.into_iter().take(MAX_OBJECTS) {
        let owner_kind = owner_kinds.admit(drift.owner_kind.as_deref().unwrap_or("none"));
        let mut fields: Vec<_> =
            drift.announced().map(|f| (labels::field(key.kind, &f.finding.path), &f.finding)).collect();
        // Findings that share a `field` label make one series. Prefer one that exposes, then one with an actor.
        fields.sort_by(|a, b| {
            (&a.0, !a.1.exposes, a.1.write.writer.is_none()).cmp(&(&b.0, !b.1.exposes, b.1.write.writer.is_none()))
        });
        fields.dedup_by(|a, b| a.0 == b.0);
        for (field, finding) in fields {
            let actor = actors.admit(&finding.actor_name());
            let state = if finding.cause == Cause::Unapplied { State::Unapplied } else { drift.state() };
            let labels = [("field", &*field), ("actor", &actor), ("owner_kind", &owner_kind), ("state", state.word())];
            drifted.add(on_object(key, labels), 1.0);
            if finding.exposes && finding.cause == Cause::Edited {
                exposed.add(on_object(key, [("field", &field), ("actor", &actor)]), 1.0);
            }
        }
        if let Some(since) = drift.since() {
            let preexisting = if drift.preexisting { "true" } else { "false" };
            started.add(on_object(key, [("preexisting", preexisting)]), seconds(since));
        }
        if let Some(hold) = drift.hold
            && drift.state() == State::Held
        {
            held.add(on_object(key, [("reason", hold.word())]), 1.0);
        }
    }
    [drifted, exposed, started, held]
}

fn reverts(state: &Gauges<'_>) -> [Family; 4] {
    let mut times = Family::new("last_revert_timestamp_seconds", "When an object was last reverted, for an hour.");
    let mut details = Family::new("last_revert_info", "What an object's last revert undid, for an hour.");
    let mut actors = Bounded::new(MAX_ACTORS);
    let mut latest = state.reverts.clone();
    latest.sort_by_key(|(_, reverts)| std::cmp::Reverse(reverts.last));
    for (key, reverts) in by_turns(&latest).into_iter().take(MAX_OBJECTS) {
        times.add(on_object(key, []), seconds(reverts.last));
        details.add(on_object(key, [("field", &reverts.fields), ("actor", &actors.admit(&reverts.opponent))]), 1.0);
    }
    let waiting = state.waiting_reverts as f64;
    let waiting = Family::single("reverts_waiting", "Reverts that are due and wait for max_per_minute.", waiting);

    let mut pauses = Family::new("pause_until_timestamp_seconds", "When a pause ends.");
    for (key, until) in by_turns(&state.object_pauses).into_iter().take(MAX_OBJECTS) {
        pauses.add(on_object(key, []), seconds(*until));
    }
    for (namespace, until) in &state.namespace_pauses {
        pauses.add([("kind", "Namespace"), ("namespace", namespace), ("name", namespace)], seconds(*until));
    }
    [times, details, waiting, pauses]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::SERVICE;

    #[test]
    fn a_namespace_after_a_flood_still_gets_its_series() {
        let flood = (0..MAX_OBJECTS).map(|number| Key::new(SERVICE, "flood", &number.to_string()));
        let keys: Vec<_> = flood.chain([Key::new(SERVICE, "shop", "web")]).collect();
        let objects: Vec<_> = keys.iter().map(|key| (key, ())).collect();
        assert_eq!(&*by_turns(&objects)[1].0.name, "web");
    }
}
