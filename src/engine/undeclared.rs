//! Follows an object that an editor made and that no source speaks for. It is reported, and never written to.

use jiff::Timestamp;

use super::compare::Comparison;
use super::context::Case;
use super::exposures::{changed_field, first_value, opened_by_change};
use crate::compare::{self, Declared};
use crate::drift::{Exposure, FieldChange, Replica, Undeclared};
use crate::journal::Fact;
use crate::managers::creating_editor;
use crate::model::duration::Duration;
use crate::model::large_values::resting_form;
use crate::model::{ExposureCause, Path};
use crate::{exposure, probe};

/// Limited, because checking that an exposure still exists takes a copy of the object.
const MAX_EXPOSURES: usize = 16;
/// What is older when it is first found counts as predating the install. Otherwise an upgrade, or auditing a further
/// namespace, would page for every Service that was made by hand since.
const NEWS_FOR: Duration = Duration::seconds(24 * 3600);

/// What is known of the object now, and what to announce; `None` if it is not undeclared.
pub fn track(case: Case<'_>, comparison: &Comparison, earlier: Option<&Undeclared>) -> Option<(Undeclared, Vec<Fact>)> {
    let Case { context, state, live, change, now, .. } = case;
    let resolved = &comparison.resolved;
    // Nothing is stored of a Secret, so each start would announce it again.
    if resolved.intent.is_some() || live.kind.is_secret() {
        return None;
    }
    let is_replaced = change.is_some_and(|(change, _)| change.is_replacement);
    let earlier = earlier.filter(|_| !is_replaced);
    // A source that cannot be read may speak for it.
    let is_in_doubt = !resolved.problems.is_empty() || context.view.may_be_declared_unread(resolved);
    if !state.is_present() || (is_in_doubt && earlier.is_none()) {
        return earlier.map(|earlier| (earlier.clone(), Vec::new()));
    }

    let mut undeclared = match earlier {
        Some(earlier) => earlier.clone(),
        None => {
            let creator = creating_editor(live, context.view.roles())?.manager.clone();
            let (since, predates_install) = dated(case, live.object.metadata.creation_timestamp);
            Undeclared { creator, since, predates_install, is_announced: false, exposures: Vec::new() }
        }
    };
    undeclared.since = undeclared.since.min(now);
    let opened = if earlier.is_some() { opened_by_change(case) } else { Vec::new() };
    update_exposures(case, &mut undeclared.exposures, opened);
    let facts = if context.replica == Replica::Leader { announce(case, &mut undeclared) } else { Vec::new() };
    Some((undeclared, facts))
}

/// A start from one of the server's times, and whether that predates the install.
fn dated(case: Case<'_>, at: Option<Timestamp>) -> (Timestamp, bool) {
    let is_news = |at| case.is_since_install(at) && case.now < NEWS_FOR.after(at);
    (at.map_or(case.now, |at| at.min(case.now)), !at.is_some_and(is_news))
}

fn update_exposures(case: Case<'_>, exposures: &mut Vec<(FieldChange, Exposure)>, opened: Vec<FieldChange>) {
    let (live, rules) = (case.live, &case.context.view.config().exposure);
    exposures.retain_mut(|(change, exposure)| {
        let renamed = change
            .new
            .as_ref()
            .and_then(|port| exposure::renamed_port(live.kind, &live.normalized, &change.path, port));
        change.path = renamed.unwrap_or_else(|| change.path.clone());
        change.new = live.get(&change.path).map(resting_form);
        exposure.since = exposure.since.min(case.now);
        let mut without = live.normalized.value().clone();
        live.kind.set(&mut without, &change.path, change.old.value().cloned());
        exposure::opened(live.kind, &without, &live.normalized, rules).contains(&change.path)
    });
    let new = |since, predates_install| Exposure {
        since,
        predates_install,
        cause: ExposureCause::Undeclared,
        is_announced: false,
    };
    let room = MAX_EXPOSURES.saturating_sub(exposures.len());
    exposures.extend(opened.into_iter().take(room).map(|change| (change, new(case.now, false))));
    for path in exposure::ways_in(live.kind, &live.normalized, rules) {
        if !exposures.iter().any(|(change, _)| change.path == path) {
            let (since, predates_install) = dated(case, live.last_writer(&path).and_then(|entry| entry.time));
            exposures.push((first_value(case, path), new(since, predates_install)));
        }
    }
}

fn announce(case @ Case { context, live, change, .. }: Case<'_>, undeclared: &mut Undeclared) -> Vec<Fact> {
    let mut exposing = Vec::new();
    for (change, exposure) in undeclared.exposures.iter_mut().filter(|(_, exposure)| !exposure.is_announced) {
        exposure.is_announced = true;
        exposing.push(change.clone());
    }
    let mut facts = Vec::new();
    if !undeclared.is_announced {
        undeclared.is_announced = true;
        facts.push(Fact::Undeclared { creator: undeclared.creator.clone(), ways_in: exposing.clone() });
    } else if let Some((change, _)) = change {
        let before = Declared { document: &change.before.normalized, normalized: &change.before.normalized };
        let differences = compare::drift(&before, live, context.view.watched());
        // A controller counts its own work in an annotation, such as a Deployment's revision. So does the probe.
        let is_controllers = |path: &Path| {
            let keeps_status = |manager| context.view.roles().is_status_delegate(manager, path, &live.object);
            let mut owners = live.object.metadata_owners("annotations", path.leaf());
            path.is_annotation() && (path.leaf() == probe::KEY || owners.any(|entry| keeps_status(&entry.manager)))
        };
        let paths = differences.into_iter().map(|difference| difference.path).filter(|path| !is_controllers(path));
        let changes: Vec<_> = paths.map(|path| changed_field(case, change, path)).collect();
        facts.extend((!changes.is_empty()).then_some(Fact::Changed { changes }));
    }
    facts.extend(
        (!exposing.is_empty()).then_some(Fact::Exposed { cause: ExposureCause::Undeclared, changes: exposing }),
    );
    facts
}
