//! Every name and sentence that reports drift, for the log, Events, records and commands alike.

mod names;
mod notes;

use jiff::Timestamp;

pub use names::{DELETED, names};
pub use notes::*;

use super::advice::advice;
use super::entry::{Entry, Fact, Suspension};
use crate::config::{Opening, Window};
use crate::drift::{Cause, FieldChange, Finding};
use crate::kinds::{Key, Kind};
use crate::model::duration::{Duration, elapsed};
use crate::model::text::{printable, shorten, show};
use crate::model::{ExposureCause, Healing, Hold, MODE_LABEL, Mode, PAUSE_UNTIL, Path, Provenance};
use crate::revert::{Pause, PauseEnd, PauseList};

/// The log line's message and the Event's note. It is safe to print.
pub fn message(entry: &Entry) -> String {
    let user = entry.provenance.user().filter(|_| !matches!(entry.fact, Fact::Undeclared { .. }));
    let by = user.map(|user| format!(" (by {user})")).unwrap_or_default();
    sentence(entry) + &by
}

fn sentence(entry: &Entry) -> String {
    let changes = match entry.fact.changes() {
        [] => first_few(entry.findings.iter().map(finding_with_actor)),
        own => first_few(own.iter().map(|one| {
            format!(
                "{} (by {})",
                change(one),
                writer(&one.provenance, one.actor.as_deref()).unwrap_or_else(|| one.actor_name())
            )
        })),
    };
    let advice = |hold| advice(hold, key(entry).as_ref(), &entry.findings.iter().collect::<Vec<_>>());
    match &entry.fact {
        Fact::Detected if entry.findings.iter().all(|finding| finding.cause == Cause::Unapplied) => {
            format!("the intent has not been applied: {changes}")
        }
        Fact::Detected => format!("drifted: {changes}{}{}", rollout_ahead(entry), how_to_pause(entry)),
        Fact::Gap { heal_deadline, hint } => {
            let owner = printable(entry.subject.owner_kind.as_deref().unwrap_or_default());
            let hint = hint.as_ref().map(|hint| format!(". Hint: {hint}")).unwrap_or_default();
            format!("the controller of its {owner} has not healed this within {heal_deadline}: {changes}{hint}")
        }
        Fact::Resolved { resolution, seconds, endings } => {
            let is_on_reconcile = endings.iter().any(|ending| ending.healing == Some(Healing::OnReconcile));
            let when = if is_on_reconcile { ", once its owner had changed" } else { "" };
            format!("{resolution} after {}{when}: {}", elapsed(*seconds), first_few(entry.findings.iter().map(ended)))
        }
        Fact::Reverted { is_partial } => {
            let rest = if *is_partial { "; other drift remains" } else { "" };
            let rollout = if has_rollout(entry) { "; this starts a rollout" } else { "" };
            format!(
                "reverted: {}{rollout}{rest}{}",
                first_few(entry.findings.iter().map(restored)),
                how_to_pause(entry)
            )
        }
        Fact::DryRun => format!("would revert: {changes}{}", rollout_ahead(entry)),
        Fact::RevertFailed { reason, .. } if entry.findings.is_empty() => {
            format!("could not hand back field ownership: {reason}")
        }
        Fact::RevertFailed { reason, .. } => format!("could not revert: {changes}: {reason}"),
        Fact::Blocked => {
            let reason = entry.findings.iter().find_map(|finding| finding.immutable.as_deref()).unwrap_or_default();
            // Recreating a claim or a StatefulSet is no advice to give unasked.
            let is_harmless = entry.subject.kind.is_some_and(|kind| !kind.is_discovered());
            let advice = if is_harmless { ". Recreate the object to restore it" } else { "" };
            format!("cannot revert: {changes}: {reason}{advice}")
        }
        Fact::Held { hold } => format!("not reverting: {changes}: {}", advice(*hold)),
        Fact::Suspended(Suspension { reverts, opponent, until }) => format!(
            "not reverting: {changes}: {} (after {reverts} reverts against {opponent}, suspended until {until:.0})",
            advice(Hold::Suspended)
        ),
        Fact::Exposed { cause, .. } => {
            let why = match cause {
                ExposureCause::Drift => "drift",
                ExposureCause::Undeclared => "a change that nothing declares",
                ExposureCause::Deploy => "a deploy",
                ExposureCause::Ignored => "a change that is not audited",
            };
            format!("{why} lets it be reached from further away: {changes}")
        }
        Fact::Undeclared { creator, ways_in } => {
            let creator = writer(&entry.provenance, Some(creator)).unwrap_or_default();
            let advice =
                argument(entry).map(|object| format!(". Declare it, delete it, or run: driftwarden accept {object}"));
            undeclared(&creator, ways_in.iter()) + &advice.unwrap_or_default()
        }
        Fact::Changed { .. } => format!("changed while nothing declares it: {changes}"),
        Fact::Deleted { source: Some(_) } => "the object was deleted, and nothing says that it must exist".to_owned(),
        Fact::Deleted { source: None } => "the object was deleted, and nothing had declared it".to_owned(),
        Fact::Paused(current) => pause(current),
        Fact::PauseExpiring { until } => {
            format!("the pause ends at {until:.0} with drift open: {changes}{}", how_to_pause(entry))
        }
        Fact::Resumed => "the pause has ended".to_owned(),
        Fact::Accepted { fields, author } => accepted(fields, author.as_deref()),
        Fact::ModeChanged { mode, decided_by, .. } => format!("the mode is {mode}, from {decided_by}"),
        Fact::InvalidMode { label } => {
            let label = printable(label);
            format!("{MODE_LABEL}={} is not off, audit, dry-run or revert, so it means audit", shorten(&label, 80))
        }
        Fact::InvalidPause => invalid_pause(),
        Fact::TooLarge { excess } => too_large(excess),
        Fact::Unreadable { reason } | Fact::IntentUnreadable { reason, .. } => reason.clone(),
    }
}

/// The message for the history, where advice would be out of date.
pub fn without_advice(entry: &Entry) -> String {
    match &entry.fact {
        Fact::Undeclared { creator, ways_in } => {
            undeclared(&writer(&entry.provenance, Some(creator)).unwrap_or_default(), ways_in.iter())
        }
        Fact::Detected => Vec::from_iter(entry.findings.iter().map(finding_with_actor)).join("; "),
        _ => message(entry),
    }
}

/// `spec.type changed from ClusterIP to LoadBalancer`
fn change(FieldChange { path, old, new, .. }: &FieldChange) -> String {
    let [old, new] = old.show_with(new.as_ref());
    format!("{path} changed from {old} to {new}")
}

/// Intent that has not been applied is no change of the object, and does not read as one.
fn finding_in_words(finding: &Finding) -> String {
    let Finding { path, expected, actual, .. } = finding;
    match (finding.cause, finding.is_missing_object()) {
        (Cause::Edited, true) => "the object was deleted".to_owned(),
        (Cause::Unapplied, true) => "the object does not exist".to_owned(),
        (Cause::Edited, false) => change(&FieldChange::of(finding)),
        (Cause::Unapplied, false) => {
            let [expected, actual] = expected.show_with(actual.as_ref());
            format!("{path} is {actual} and should be {expected}")
        }
    }
}

/// In the past perfect, or it would read as what has ended the drift.
fn ended(finding: &Finding) -> String {
    let (path, [expected, actual]) = (&finding.path, finding.expected.show_with(finding.actual.as_ref()));
    let sentence = match (finding.cause, finding.is_missing_object()) {
        (Cause::Edited, true) => "the object had been deleted".to_owned(),
        (Cause::Unapplied, true) => "the object had not existed".to_owned(),
        (Cause::Edited, false) => format!("{path} had been changed from {expected} to {actual}"),
        (Cause::Unapplied, false) => format!("{path} had been {actual} where the intent was {expected}"),
    };
    with_actor(sentence, finding)
}

pub fn finding_with_actor(finding: &Finding) -> String {
    with_actor(finding_in_words(finding), finding)
}

fn with_actor(sentence: String, finding: &Finding) -> String {
    match writer(&finding.write.provenance, finding.write.manager()).filter(|_| finding.cause == Cause::Edited) {
        Some(writer) => format!("{sentence} (by {writer})"),
        None => sentence,
    }
}

/// `oncall@example.com with kubectl-edit`, as far as the user and the field manager are known.
fn writer(provenance: &Provenance, manager: Option<&str>) -> Option<String> {
    let known = provenance.user().into_iter().chain(manager.map(|manager| printable(manager).into_owned()));
    known.reduce(|user, manager| format!("{user} with {manager}"))
}

/// `spec.type restored to ClusterIP (kubectl-edit had changed it to LoadBalancer)`
fn restored(finding: &Finding) -> String {
    let writer = writer(&finding.write.provenance, finding.write.manager());
    if finding.is_missing_object() {
        let cause = writer.map(|writer| format!(" ({writer} had deleted it)")).unwrap_or_default();
        return format!("the deleted object was recreated{cause}");
    }
    let writer = writer.as_deref().unwrap_or("someone");
    let [expected, actual] = finding.expected.show_with(finding.actual.as_ref());
    format!("{} restored to {expected} ({writer} had changed it to {actual})", finding.path)
}

/// What the webhook has the editor's terminal show. It holds no expected value.
pub fn revert_warning(key: &Key, paths: &[Path], seconds: i64) -> String {
    let names = paths.iter().map(|path| shorten(&path.to_string(), 80).into_owned());
    let what = if paths.iter().any(Path::is_missing) {
        "recreate it".to_owned()
    } else {
        format!("revert {}", first_few(names))
    };
    let keep = if paths.iter().any(Path::is_missing) { "To keep it away" } else { "To keep it" };
    let when = if seconds > 0 { format!("in {}", Duration::seconds(seconds)) } else { "at once".to_owned() };
    let rollout = if starts_rollout(key.kind, paths) { ", which starts a rollout" } else { "" };
    format!("driftwarden will {what} {when}{rollout}. {keep}: driftwarden pause {} --for 2h", key.argument())
}

pub fn starts_rollout<'a>(kind: Kind, paths: impl IntoIterator<Item = &'a Path>) -> bool {
    kind.discovered().is_some_and(|kind| paths.into_iter().any(|path| kind.starts_rollout(path)))
}

fn has_rollout(Entry { subject, findings, .. }: &Entry) -> bool {
    subject.kind.is_some_and(|kind| starts_rollout(kind, findings.iter().map(|finding| &finding.path)))
}

fn rollout_ahead(entry: &Entry) -> &'static str {
    if entry.subject.mode >= Some(Mode::DryRun) && has_rollout(entry) { ". A revert starts a rollout" } else { "" }
}

fn first_few(all: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 3;
    let more = all.len().saturating_sub(SHOWN);
    let mut parts: Vec<_> = all.take(SHOWN).collect();
    if more > 0 {
        parts.push(format!("and {more} more"));
    }
    parts.join("; ")
}

/// A drift in one short line, for `kubectl get drifts`.
pub fn summary(first: &Finding, more: usize) -> String {
    let first = shorten(&finding_in_words(first), 80).into_owned();
    if more == 0 { first } else { format!("{first} (and {more} more)") }
}

pub fn undeclared<'a>(creator: &str, ways_in: impl Iterator<Item = &'a FieldChange>) -> String {
    let mut ways: Vec<_> = ways_in.map(|way| format!("{} is {}", way.path, show(way.new.as_ref()))).collect();
    ways.dedup();
    let reach =
        if ways.is_empty() { String::new() } else { format!("; it is reachable from outside: {}", ways.join(", ")) };
    format!("made by {}, and nothing declares it{reach}", printable(creator))
}

fn key(Entry { subject, .. }: &Entry) -> Option<Key> {
    Some(Key::new(subject.kind?, &*subject.namespace, &subject.name))
}

/// The entry's object as a command takes it.
fn argument(entry: &Entry) -> Option<String> {
    key(entry).as_ref().map(Key::argument)
}

fn how_to_pause(entry: &Entry) -> String {
    let (Some(object), Some(Mode::Revert)) = (argument(entry), entry.subject.mode) else { return String::new() };
    format!(". To keep a change for a while: driftwarden pause {object} --for 2h --reason TEXT")
}

pub fn pause(Pause { end, reason }: &Pause) -> String {
    match end {
        PauseEnd::WhenCorrected if reason.is_empty() => invalid_pause(),
        PauseEnd::WhenCorrected => format!("{}: {reason}", invalid_pause()),
        PauseEnd::At(until) if reason.is_empty() => format!("reverts are paused until {until}"),
        PauseEnd::At(until) => format!("reverts are paused until {until}: {reason}"),
    }
}

pub fn window(window: &Window, opening: Opening, now: Timestamp) -> String {
    if opening.contains(now) {
        format!("{}: open until {}", window.title(), opening.end)
    } else {
        format!("{}: next open from {} until {}", window.title(), opening.start, opening.end)
    }
}

fn invalid_pause() -> String {
    format!(
        "reverts are paused until {PAUSE_UNTIL}, or the entry in the ConfigMap {}, holds a time like 2027-01-31T18:00:00Z",
        PauseList::NAME
    )
}

pub fn accepted(fields: &[Path], author: Option<&str>) -> String {
    if fields.is_empty() && author.is_none() {
        return "accepted the object as it is".to_owned();
    }
    let author = author.map(|author| format!("the author {}", printable(author)));
    format!("accepted {}", fields.iter().map(Path::to_string).chain(author).collect::<Vec<_>>().join(", "))
}
