//! Builds the gauges afresh for each scrape, so that a series exists only while it matters.

use std::collections::BTreeMap;

use jiff::Timestamp;
use prometheus::proto::MetricFamily;

use super::family::{Family, seconds};
use super::objects;
use crate::engine::Gauges;
use crate::model::Source;

/// Whether the files that the daemon polls could be read.
#[derive(Default)]
pub struct FileHealth {
    pub config_is_broken: bool,
    pub manifest_errors: usize,
    pub profile_errors: usize,
    /// When a scan of the manifests last found no error.
    pub manifests_loaded: Option<Timestamp>,
}

pub fn families(state: &Gauges<'_>, files: &FileHealth) -> Vec<MetricFamily> {
    let mut families = health(state, files);
    // Only the leader exports these, so that a sum over replicas counts each object once.
    if state.is_leading {
        families.extend(inventory(state).into_iter().chain(windows(state)).chain(objects::families(state)));
    }
    families.into_iter().filter_map(Family::finish).collect()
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

fn inventory(state: &Gauges<'_>) -> [Family; 5] {
    let mut objects = Family::new("objects", "Objects, by the source of their intent.");
    for ((namespace, kind, source), count) in &state.objects {
        let source = source.map_or("none", Source::word);
        objects.add([("kind", kind.title()), ("namespace", namespace), ("source", source)], *count as f64);
    }
    let mut unknown = Family::new("objects_unknown", "Objects that cannot be judged.");
    let mut probed = Family::new("objects_probed", "Objects that are not judged while an edit of the probe stands.");
    for (family, counts) in [(&mut unknown, &state.unknown), (&mut probed, &state.probed)] {
        for ((namespace, kind), count) in counts {
            family.add([("kind", kind.title()), ("namespace", namespace)], *count as f64);
        }
    }
    let mut modes = Family::new("namespace_mode", "1 for the mode in force in a namespace.");
    for (namespace, mode) in &state.modes {
        modes.add([("namespace", *namespace), ("mode", mode.word())], 1.0);
    }
    let waiting = state.waiting_reverts as f64;
    let waiting = Family::single("reverts_waiting", "Reverts that are due and wait for max_per_minute.", waiting);
    [objects, unknown, probed, modes, waiting]
}

fn windows(state: &Gauges<'_>) -> [Family; 3] {
    let mut open = Family::new("window_open", "1 while a maintenance window is open.");
    let mut starts = Family::new("window_start_timestamp_seconds", "When a window opened, or next opens.");
    let mut ends = Family::new("window_end_timestamp_seconds", "When that opening ends.");
    for (number, window) in (1..).zip(state.windows) {
        let Some(opening) = window.opening(state.now) else { continue };
        let (number, namespaces, reason) = (format!("{number}"), window.namespace_globs(), window.title());
        let labels = [("window", &*number), ("namespaces", &*namespaces), ("reason", &*reason)];
        open.add(labels, opening.contains(state.now).into());
        starts.add(labels, seconds(opening.start));
        ends.add(labels, seconds(opening.end));
    }
    [open, starts, ends]
}
