//! Decides whether a new entry is new, an update of one that is stored, or the next round of a fight.

use jiff::Timestamp;

use super::entry::{Change, Event, HistoryEntry, Stored};
use super::of_journal::MAX_FIELDS;
use crate::model::duration::Duration;
use crate::model::{ExposureCause, Resolution};

/// The same change, made again this soon after it was undone, continues a fight.
const NEXT_ROUND_WITHIN: Duration = Duration::seconds(15 * 60);
/// Only the last round can be reported again, so a long fight forgets the earlier ones.
const MAX_WRITES: usize = 2 * MAX_FIELDS;

#[derive(Debug, PartialEq)]
pub enum Placement {
    /// The stored entry at this index has it already.
    Known(usize),
    New(Stored),
    /// It replaces the stored entry at this index.
    Replaces(usize, Stored),
}

/// `stored` are the entries about the same object.
pub fn place(stored: &[&Stored], new: Stored) -> Placement {
    let latest = |test: &dyn Fn(&Stored) -> bool| {
        stored.iter().copied().enumerate().filter(|(_, it)| test(it)).max_by_key(|(_, it)| it.entry.time)
    };
    let shares_a_write =
        |it: &Stored| it.entry.id == new.entry.id || it.writes.iter().any(|write| new.writes.contains(write));
    let last_time = stored.iter().map(|it| it.entry.time).max();
    let is_found_again = |it: &Stored| new.is_found && is_still_so(&it.entry, &new.entry, last_time);
    let is_same_drift = |it: &Stored| {
        is_open_exposure(&it.entry) && is_open_exposure(&new.entry) && it.entry.drift_id == new.entry.drift_id
    };
    if let Some((index, earlier)) =
        latest(&shares_a_write).or_else(|| latest(&is_found_again)).or_else(|| latest(&is_same_drift))
    {
        let merged = merged(earlier, &new);
        return if merged.entry == earlier.entry {
            Placement::Known(index)
        } else {
            Placement::Replaces(index, merged)
        };
    }
    if let Some(events) = restated_state(&new.entry) {
        let is_of_state = |it: &Stored| events.contains(&it.entry.event.as_str());
        // A former leader may store its entry late, after the next one has said the same and then more.
        let later =
            stored.iter().copied().enumerate().filter(|(_, it)| is_of_state(it) && it.entry.time > new.entry.time);
        let state = |it: &Stored| it.entry.fields.first().map(|field| field.actual.clone());
        let mut neighbours = later
            .min_by_key(|(_, it)| it.entry.time)
            .into_iter()
            .chain(latest(&|it| is_of_state(it) && it.entry.time <= new.entry.time));
        if let Some((index, _)) = neighbours.find(|(_, it)| state(it) == state(&new)) {
            return Placement::Known(index);
        }
    }
    match latest(&|it| is_next_round(&it.entry, &new.entry)) {
        Some((index, earlier)) => {
            let mut fight = merged(earlier, &new);
            let HistoryEntry { time, resolution, summary, drift_id, .. } = new.entry;
            fight.entry = HistoryEntry {
                time,
                resolution,
                summary,
                drift_id,
                count: earlier.entry.count.saturating_add(1),
                ..fight.entry
            };
            Placement::Replaces(index, fight)
        }
        None => Placement::New(new),
    }
}

/// A new leader says once more what it finds. These are the events whose latest entry may say that already.
fn restated_state(entry: &HistoryEntry) -> Option<&'static [&'static str]> {
    match entry.event.as_str() {
        Event::PAUSED | Event::RESUMED => Some(&[Event::PAUSED, Event::RESUMED]),
        Event::MODE_CHANGED if entry.fields.iter().all(|field| !field.expected_known) => Some(&[Event::MODE_CHANGED]),
        _ => None,
    }
}

fn is_open_exposure(entry: &HistoryEntry) -> bool {
    entry.resolution.is_none() && entry.drift_id.is_some() && entry.cause == Some(ExposureCause::Drift.to_string())
}

/// Whether `found` is the change of `earlier`, whose daemon died before it had recorded that in the object's records.
fn is_still_so(earlier: &HistoryEntry, found: &HistoryEntry, last_time: Option<Timestamp>) -> bool {
    let is_same = |a: &Change, b: &Change| (&a.path, &a.expected, &a.actual) == (&b.path, &b.expected, &b.actual);
    let has_it = found.fields.iter().any(|field| earlier.fields.iter().any(|other| is_same(field, other)));
    let is_drift = earlier.cause == Some(ExposureCause::Drift.to_string());
    // Other changes have no end, so one that is found much later, or after another entry, has been made anew.
    let is_recent = Some(earlier.time) == last_time && found.time <= NEXT_ROUND_WITHIN.after(earlier.time);
    let is_alike = match found.event.as_str() {
        Event::DRIFT => is_drift,
        Event::EXPOSED => earlier.cause == found.cause && (is_drift || is_recent),
        Event::CHANGED => earlier.event == found.event && is_recent,
        _ => false,
    };
    earlier.resolution.is_none() && has_it && is_alike
}

fn is_next_round(earlier: &HistoryEntry, new: &HistoryEntry) -> bool {
    let was_undone =
        [Resolution::Reverted, Resolution::Healed].iter().any(|it| earlier.resolution.as_deref() == Some(it.word()));
    let is_same = |a: &Change, b: &Change| {
        (&a.path, &a.expected, &a.actual, &a.actor, &a.users) == (&b.path, &b.expected, &b.actual, &b.actor, &b.users)
    };
    let is_repeated = new.fields.iter().all(|field| earlier.fields.iter().any(|other| is_same(field, other)));
    let is_alike = match new.event.as_str() {
        Event::DRIFT => new.resolution == earlier.resolution && new.fields.len() == earlier.fields.len(),
        // It may have only some of the fields, and its end follows.
        Event::EXPOSED | Event::DELETED => true,
        _ => false,
    };
    let has_same_owner = (&earlier.owner_kind, &earlier.variant) == (&new.owner_kind, &new.variant);
    was_undone && has_same_owner && is_repeated && is_alike && new.since <= NEXT_ROUND_WITHIN.after(earlier.time)
}

fn merged(earlier: &Stored, new: &Stored) -> Stored {
    let mut merged = Stored { revision: earlier.revision.saturating_add(1), ..earlier.clone() };
    let entry = &mut merged.entry;
    for field in &new.entry.fields {
        let has_room = entry.fields.len() < MAX_FIELDS;
        match entry.fields.iter_mut().find(|known| known.path == field.path) {
            Some(known) => known.exposes |= field.exposes,
            None if has_room => entry.fields.push(field.clone()),
            None => {}
        }
    }
    let has_news = new.writes.iter().any(|write| !earlier.writes.contains(write));
    // That a deleted object has stayed away adds nothing to its deletion.
    let stays_deleted =
        entry.event == Event::DELETED && new.entry.resolution.as_deref() == Some(Resolution::Gone.word());
    if new.entry.resolution.is_some() && !stays_deleted && (entry.resolution.is_none() || has_news) {
        let HistoryEntry { time, event, resolution, summary, .. } = new.entry.clone();
        (entry.time, entry.event, entry.resolution, entry.summary) = (time, event, resolution, summary);
        entry.since = entry.since.min(new.entry.since);
    }
    if !new.ended.iter().any(|write| earlier.ended.contains(write)) {
        for (field, endings) in &new.entry.endings {
            if entry.endings.len() < MAX_FIELDS || entry.endings.contains_key(field) {
                entry.endings.entry(field.clone()).or_default().add(endings);
            }
        }
        merged.ended.extend(new.ended.iter().cloned());
        merged.ended.drain(..merged.ended.len().saturating_sub(MAX_WRITES));
    }
    entry.drift_id = entry.drift_id.take().or_else(|| new.entry.drift_id.clone());
    entry.cause = entry.cause.take().or_else(|| new.entry.cause.clone());
    entry.omitted_fields = entry.omitted_fields.max(new.entry.omitted_fields);
    entry.sum_up();
    merged.writes.extend(new.writes.iter().filter(|write| !earlier.writes.contains(write)).cloned());
    merged.writes.drain(..merged.writes.len().saturating_sub(MAX_WRITES));
    merged
}
