//! The present state, from which the gauges are built at each scrape.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::context::Context;
use crate::config::Window;
use crate::drift::{Drift, Replica, Undeclared};
use crate::kinds::{Key, Kind};
use crate::model::{Mode, Source};
use crate::revert::{Pause, Reverts};
use crate::watch::{Health, WatchId};

#[derive(Default)]
pub struct Gauges<'a> {
    pub now: Timestamp,
    pub is_leading: bool,
    pub is_ready: bool,
    /// Each watch that has or should have content: whether it is live, and when it last was heard from.
    pub watches: Vec<(&'a WatchId, bool, Option<Timestamp>)>,
    /// Unreadable releases, annotations and records, and objects that a profile fails on.
    pub unreadable: BTreeMap<Source, usize>,
    pub unsaved_records: usize,
    pub waiting_reverts: usize,
    /// How many objects have each source; no source means unmanaged.
    pub objects: BTreeMap<(&'a str, Kind, Option<Source>), usize>,
    pub unknown: BTreeMap<(&'a str, Kind), usize>,
    pub probed: BTreeMap<(&'a str, Kind), usize>,
    pub modes: Vec<(&'a str, Mode)>,
    pub drifts: Vec<(&'a Key, &'a Drift)>,
    pub undeclared: Vec<(&'a Key, &'a Undeclared)>,
    pub reverts: Vec<(&'a Key, &'a Reverts)>,
    /// Each paused object, with the pause that ends last.
    pub object_pauses: BTreeMap<Key, Pause>,
    pub namespace_pauses: Vec<(&'a str, Pause)>,
    pub windows: &'a [Window],
}

pub fn gather(context: Context<'_>, now: Timestamp) -> Gauges<'_> {
    let view = context.view;
    let expected =
        view.watches().iter().filter(|(_, watch)| watch.has_content() || matches!(watch.health(), Health::Stale(_)));
    let corrupt_releases = view.releases().all().filter(|revision| revision.corruption().is_some()).count();
    let mut gauges = Gauges {
        now,
        is_leading: context.replica == Replica::Leader,
        is_ready: context.unreadiness().is_none(),
        watches: expected.map(|(id, watch)| (id, *watch.health() == Health::Live, watch.last_contact())).collect(),
        unreadable: [(Source::Helm, corrupt_releases), (Source::Baseline, context.records.count_unreadable())].into(),
        unsaved_records: context.records.count_pending(),
        waiting_reverts: context.reverts.len(),
        windows: &view.config().window,
        ..Gauges::default()
    };
    add_objects(&mut gauges, context, now);

    let known = view.namespaces().names().map(|name| &**name);
    let names: BTreeSet<_> = known.chain(gauges.objects.keys().map(|(name, ..)| *name)).collect();
    for name in names {
        gauges.modes.push((name, view.mode(name).0));
        gauges.namespace_pauses.extend(view.namespaces().pause(name, view.config(), now).map(|pause| (name, pause)));
    }
    let listed =
        view.namespaces().lists().flat_map(|(_, list)| list.on_objects(view.kinds(), view.config().revert.max_pause));
    for (key, pause) in listed.filter(|(_, pause)| pause.is_in_force(now)) {
        if gauges.object_pauses.get(&key).is_none_or(|annotated| annotated.end < pause.end) {
            gauges.object_pauses.insert(key, pause);
        }
    }
    gauges
}

fn add_objects<'a>(gauges: &mut Gauges<'a>, context: Context<'a>, now: Timestamp) {
    let is_any_stale = context.view.watches().iter().any(|(_, watch)| watch.is_stale());
    let mut runs: Vec<(_, usize)> = Vec::new();
    for (key, state) in context.objects.iter() {
        if state.is_present() && state.versions.is_judged() {
            // Neighbours mostly fall in one group, which saves a search for each.
            let group = (&*key.namespace, key.kind, state.conclusion().source);
            match runs.last_mut() {
                Some((last, count)) if *last == group => *count += 1,
                _ => runs.push((group, 1)),
            }
        }
        let has_problem = state.details().is_some_and(|details| !details.problems.is_empty());
        let may_be_unseen = is_any_stale || !state.is_present() || state.versions.excess().is_some();
        if state.versions.probed_until().is_some() {
            *gauges.probed.entry((&key.namespace, key.kind)).or_default() += 1;
        } else if has_problem || (may_be_unseen && context.unknown_reason(key, state).is_some()) {
            *gauges.unknown.entry((&key.namespace, key.kind)).or_default() += 1;
        }
        let Some(details) = state.details() else { continue };
        // The other sources are counted where they are read, once for all their objects.
        for problem in
            details.problems.iter().filter(|problem| matches!(problem.source, Source::Profile | Source::Annotation))
        {
            *gauges.unreadable.entry(problem.source).or_default() += 1;
        }
        if details.drift.since().is_some() {
            gauges.drifts.push((key, &details.drift));
        }
        gauges.undeclared.extend(state.undeclared().map(|undeclared| (key, undeclared)));
        let activity = &details.activity;
        gauges.reverts.extend(
            activity.reverts.iter().filter(|reverts| now < reverts.shown_until()).map(|reverts| (key, reverts)),
        );
        gauges.object_pauses.extend(activity.pause.iter().map(|pause| (key.clone(), pause.clone())));
    }
    for (group, count) in runs {
        *gauges.objects.entry(group).or_default() += count;
    }
}
