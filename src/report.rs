//! Which controllers heal which fields, from the history and the records. No I/O.

mod discrepancy;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

pub use discrepancy::{Discrepancy, Place, Verdict, discrepancies};

use crate::drift::{Cause, Drift, Field, Tally};
use crate::history::HistoryEntry;
use crate::model::{Healing, Path};
use crate::records::Activity;

/// The `owner_kind` of an object with no controller.
pub const NO_OWNER: &str = "none";

/// A namespace, a kind as the history names it, and a name.
pub type ObjectName = (String, String, String);

/// What an object's two records say of its drifts.
#[derive(Default)]
pub struct Recorded {
    pub activity: Activity,
    pub open: Drift,
}

/// Its JSON keys are a promise to scripts: add to them, never rename one.
#[derive(Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub place: Place,
    pub seen: u64,
    pub healed: u64,
    pub healed_late: u64,
    pub on_reconcile: u64,
    /// It includes the open gaps.
    pub never: u64,
    pub reverted_first: u64,
    pub median_heal_seconds: Option<f64>,
    pub open_gaps: u64,
    /// `None` while no drift has shown what the controller does.
    pub verdict: Option<Verdict>,
}

/// Each tally, with the gaps that are open now.
#[derive(Default)]
struct Rows(BTreeMap<Place, (Tally, u64)>);

impl Rows {
    fn at(
        &mut self,
        owner_kind: Option<&String>,
        variant: Option<&String>,
        kind: &str,
        field: &str,
    ) -> &mut (Tally, u64) {
        let owner_kind = owner_kind.map_or(NO_OWNER, String::as_str).to_owned();
        let kind = kind.split('.').next().unwrap_or_default().to_owned();
        let place = Place { owner_kind, field: field.to_owned(), kind, variant: variant.cloned() };
        self.0.entry(place).or_default()
    }
}

/// `entries` are those of the history. With `since`, they are only those since then.
pub fn rows(entries: &[HistoryEntry], records: &BTreeMap<ObjectName, Recorded>, since: Option<Timestamp>) -> Vec<Row> {
    let (mut rows, mut by_object) = (Rows::default(), BTreeMap::<_, Vec<_>>::new());
    for entry in entries {
        let kind = entry.kind.as_str();
        for (field, endings) in &entry.endings {
            rows.at(entry.owner_kind.as_ref(), entry.variant.as_ref(), kind, field).0.add(&endings.tally());
        }
        by_object.entry((&*entry.namespace, kind, &*entry.name)).or_default().push(entry);
    }
    for ((namespace, kind, name), Recorded { activity, open }) in records {
        // The records of a cluster-scoped object lie in the daemon's namespace.
        let own = [namespace, ""].into_iter().find_map(|namespace| by_object.get(&(namespace, kind, name)));
        let own = own.map_or(&[][..], Vec::as_slice);
        let open_fields = open_fields(open, activity, own);
        for (field, is_gap) in &open_fields {
            let (tally, gaps) = rows.at(open.owner_kind.as_ref(), open.variant.as_ref(), kind, field);
            (tally.seen, *gaps) = (tally.seen.saturating_add(1), *gaps + u64::from(*is_gap));
        }
        // A Baseline has no dates, but it also counts what the history lacks: evicted entries, or all without its CRD.
        for (field, tally) in activity.history.0.iter().filter(|_| since.is_none()) {
            let field = field.to_string();
            let mut counted = Tally { seen: open_fields.contains_key(&field).into(), ..Tally::default() };
            own.iter().filter_map(|entry| entry.endings.get(&field)).for_each(|it| counted.add(&it.tally()));
            let rest = beyond(tally, &counted);
            if rest.seen > 0 {
                rows.at(activity.owner_kind.as_ref(), activity.variant.as_ref(), kind, &field).0.add(&rest);
            }
        }
    }
    rows.0.into_iter().map(|(place, (tally, open_gaps))| row(place, tally, open_gaps)).collect()
}

/// The fields that are drifted now, each with whether it is a gap.
fn open_fields(open: &Drift, activity: &Activity, entries: &[&HistoryEntry]) -> BTreeMap<String, bool> {
    let mut fields = BTreeMap::new();
    for Field { finding, seen_at, gap, .. } in open.fields.iter().filter(|it| it.finding.cause == Cause::Edited) {
        let known = activity.history.0.keys().rfind(|field| field.contains(&finding.path));
        let (field, path) =
            (known.map_or_else(|| finding.path.head().to_string(), Path::to_string), finding.path.to_string());
        // An end is stored a moment before the Drift goes. A fight whose last round is open has only earlier ends.
        let has_ended_it = |entry: &&HistoryEntry| {
            entry.resolution.is_some()
                && entry.time >= *seen_at
                && entry.endings.contains_key(&field)
                && entry.fields.iter().any(|it| it.path == path)
        };
        if !entries.iter().any(has_ended_it) {
            *fields.entry(field).or_default() |= *gap;
        }
    }
    fields
}

/// What `whole` has counted and `part`, which has the latest drifts, has not.
fn beyond(whole: &Tally, part: &Tally) -> Tally {
    let results = whole.results.iter().map(|(healing, count)| (*healing, count.saturating_sub(part.count(*healing))));
    let earlier_times = whole.heal_micros.len().saturating_sub(part.heal_micros.len());
    Tally {
        seen: whole.seen.saturating_sub(part.seen),
        results: results.collect(),
        heal_micros: whole.heal_micros[..earlier_times].to_vec(),
    }
}

fn row(place: Place, mut tally: Tally, open_gaps: u64) -> Row {
    tally.add(&Tally { results: [(Healing::Never, open_gaps)].into(), ..Tally::default() });
    tally.heal_micros.sort_unstable();
    let micros = &tally.heal_micros;
    let middle = micros.get(micros.len() / 2).zip(micros.get(micros.len().saturating_sub(1) / 2));
    let seen: BTreeSet<_> = Healing::ALL.into_iter().filter(|healing| tally.count(*healing) > 0).collect();
    Row {
        verdict: Verdict::of(&seen).filter(|_| place.owner_kind != NO_OWNER),
        seen: tally.seen,
        healed: tally.count(Healing::InTime),
        healed_late: tally.count(Healing::Late),
        on_reconcile: tally.count(Healing::OnReconcile),
        never: tally.count(Healing::Never),
        reverted_first: tally.count(Healing::RevertedFirst),
        median_heal_seconds: middle.map(|(upper, lower)| upper.midpoint(*lower) as f64 / 1e6),
        place,
        open_gaps,
    }
}

#[cfg(test)]
mod tests;
