use std::collections::BTreeSet;

use serde_json::json;

use super::*;
use crate::drift::{Cause, Doubt, DriftId, Evidence, Expected, FieldChange, Finding, Replica};
use crate::fixtures::{SERVICE, at, documented, finding, missing_object, path};
use crate::kinds::Key;
use crate::model::duration::Duration;
use crate::model::{ExposureCause, Hold, Mode, Resolution, Source};
use crate::revert::{Pause, PauseEnd};

fn entry(fact: Fact) -> Entry {
    let subject = Subject::object(&Key::new(SERVICE, "db", "redis"));
    let subject = Subject { owner_kind: Some("Redis".to_owned()), mode: Some(Mode::Revert), ..subject };
    let findings = vec![Finding { immutable: Some("it is fixed".to_owned()), ..finding("spec.type") }];
    Entry { drift_id: Some(DriftId("1f".to_owned())), findings, ..Entry::new(subject, fact, at(0)) }
}

/// One of each fact, and its message with `CHANGE` for the findings and `PAUSE` for the advice to pause.
fn facts() -> Vec<(Fact, &'static str)> {
    let text = str::to_owned;
    let changes = || vec![FieldChange::of(&finding("spec.type"))];
    vec![
        (Fact::Detected, "drifted: CHANGE. PAUSE"),
        (
            Fact::Gap { heal_deadline: Duration::seconds(60), hint: Some(text("look")) },
            "the controller of its Redis has not healed this within 1m: CHANGE. Hint: look",
        ),
        (
            Fact::Resolved { resolution: Resolution::Healed, seconds: 0.04, endings: Vec::new() },
            "healed after 40 ms: spec.type had been changed from a to b (by kubectl-edit)",
        ),
        (
            Fact::Reverted { is_partial: true },
            "reverted: spec.type restored to a (kubectl-edit had changed it to b); other drift remains. PAUSE",
        ),
        (Fact::DryRun, "would revert: CHANGE"),
        (Fact::RevertFailed { reason: text("denied"), is_repeat: false }, "could not revert: CHANGE: denied"),
        (Fact::Blocked, "cannot revert: CHANGE: it is fixed. Recreate the object to restore it"),
        (Fact::Held { hold: Hold::ReleasePending }, "not reverting: CHANGE: its Helm release is being changed"),
        (
            Fact::Suspended(Suspension { reverts: 8, opponent: text("k9s"), until: at(0) }),
            "not reverting: CHANGE: the change keeps coming back; stop the other writer, or add an ignore rule \
             (after 8 reverts against k9s, suspended until 2027-01-15T08:00:00Z)",
        ),
        (
            Fact::Exposed { cause: ExposureCause::Deploy, changes: changes() },
            "a deploy lets it be reached from further away: CHANGE",
        ),
        (
            Fact::Undeclared { creator: text("k9s\n"), ways_in: changes() },
            "made by k9s\\u000a, and nothing declares it; it is reachable from outside: spec.type is b. \
             Declare it, delete it, or run: driftwarden accept svc/redis -n db",
        ),
        (Fact::Changed { changes: changes() }, "changed while nothing declares it: CHANGE"),
        (Fact::Deleted { source: None }, "the object was deleted, and nothing had declared it"),
        (
            Fact::Paused(Pause { end: PauseEnd::At(at(0)), reason: text("sale") }),
            "reverts are paused until 2027-01-15T08:00:00Z: sale",
        ),
        (Fact::PauseExpiring { until: at(0) }, "the pause ends at 2027-01-15T08:00:00Z with drift open: CHANGE. PAUSE"),
        (Fact::Resumed, "the pause has ended"),
        (
            Fact::Accepted { fields: vec![path("spec.type")], author: Some(text("v2\n")) },
            r"accepted spec.type, the author v2\u000a",
        ),
        (
            Fact::ModeChanged { previous: None, mode: Mode::Off, decided_by: text("the label") },
            "the mode is off, from the label",
        ),
        (
            Fact::InvalidMode { label: text("on") },
            "driftwarden.io/mode=on is not off, audit, dry-run or revert, so it means audit",
        ),
        (
            Fact::InvalidPause,
            "reverts are paused until driftwarden.io/pause-until, or the entry in the ConfigMap driftwarden-pauses, \
             holds a time like 2027-01-31T18:00:00Z",
        ),
        (Fact::TooLarge { excess: text("it is huge") }, "it is too large to be judged: it is huge"),
        (Fact::Unreadable { reason: text("it is corrupt") }, "it is corrupt"),
        (Fact::IntentUnreadable { source: Source::Helm, reason: text("it is corrupt") }, "it is corrupt"),
    ]
}

#[test]
fn every_fact_has_its_sentence() {
    // Serde's error lists the variants, which shows whether the table has them all.
    let error = serde_json::from_value::<Fact>(json!({"fact": "?"})).unwrap_err().to_string();
    let variants: Vec<_> = error.split('`').skip(3).step_by(2).map(|variant| json!(variant)).collect();
    assert_eq!(facts().iter().map(|(fact, _)| json!(fact)["fact"].take()).collect::<Vec<_>>(), variants);

    for (fact, message) in facts() {
        let message = message
            .replace("CHANGE", "spec.type changed from a to b (by kubectl-edit)")
            .replace("PAUSE", "To keep a change for a while: driftwarden pause svc/redis -n db --for 2h --reason TEXT");
        assert_eq!(wording::message(&entry(fact)), message);
    }
}

#[test]
fn a_deletion_and_unapplied_intent_read_as_what_they_are() {
    let unapplied = |finding| Finding { cause: Cause::Unapplied, ..finding };
    let healed = Fact::Resolved { resolution: Resolution::Healed, seconds: 0.04, endings: Vec::new() };
    for (fact, finding, message) in [
        (Fact::Detected, missing_object(), "drifted: the object was deleted"),
        (Fact::Reverted { is_partial: false }, missing_object(), "reverted: the deleted object was recreated"),
        (healed, missing_object(), "healed after 40 ms: the object had been deleted"),
        (Fact::Detected, unapplied(missing_object()), "the intent has not been applied: the object does not exist"),
        (
            Fact::Detected,
            unapplied(finding("spec.type")),
            "the intent has not been applied: spec.type is b and should be a",
        ),
    ] {
        let mut entry = Entry { findings: vec![finding], ..entry(fact) };
        entry.subject.mode = Some(Mode::Audit);
        assert_eq!(wording::message(&entry), message);
    }
}

#[test]
fn long_values_are_cut_so_that_their_difference_shows() {
    let [old, new] = ["old", "new"].map(|end| json!("x".repeat(200) + end));
    let resolved = Fact::Resolved { resolution: Resolution::Healed, seconds: 1.0, endings: Vec::new() };
    for fact in [Fact::Detected, Fact::Reverted { is_partial: false }, resolved] {
        for cause in [Cause::Edited, Cause::Unapplied] {
            let (expected, actual) = (Expected::Value(old.clone()), Some(new.clone()));
            let findings = vec![Finding { expected, actual, cause, ..finding("spec.type") }];
            let message = wording::message(&Entry { findings, ..entry(fact.clone()) });
            assert!(message.contains("xold") && message.contains("xnew"), "{message}");
        }
    }
}

#[test]
fn advice_names_only_the_commands_that_would_succeed() {
    let key = Key::new(SERVICE, "db", "redis");
    let edit = |source| Finding { source, ..finding("spec.type") };
    let unproven = |finding| Finding { evidence: Evidence::None(Doubt::IntentChanged), ..finding };
    for (hold, finding, commands) in [
        (Hold::TooOld, edit(Source::Baseline), &["revert svc/redis -n db", "accept svc/redis -n db"][..]),
        (Hold::TooOld, edit(Source::Helm), &["revert svc/redis -n db"]),
        (Hold::Deploy, edit(Source::Manifest), &["revert svc/redis -n db -f MANIFESTS"]),
        (Hold::NeverMatched, unproven(edit(Source::Helm)), &["revert svc/redis -n db --force"]),
        (Hold::NeverMatched, unproven(missing_object()), &[]),
        (
            Hold::UnknownExpected,
            Finding { expected: Expected::Unknown, ..edit(Source::Baseline) },
            &["accept svc/redis -n db"],
        ),
        (Hold::Paused, missing_object(), &["resume svc/redis -n db", "resume ns/db"]),
    ] {
        let advice = advice(hold, Some(&key), &[&finding]);
        let advised: Vec<_> = advice.split('`').filter_map(|part| part.strip_prefix("driftwarden ")).collect();
        assert_eq!(advised, commands, "{hold}");
    }
}

#[test]
fn a_standby_publishes_only_what_no_other_replica_can_know() {
    let published = |replica| {
        let mut outbox = Outbox::default();
        outbox.publish(facts().into_iter().map(|(fact, _)| entry(fact)), replica);
        let taken = outbox.take();
        assert!(outbox.take().is_empty());
        taken.iter().map(|entry| wording::names(&entry.fact).event).collect::<Vec<_>>()
    };
    assert_eq!(published(Replica::Leader).len(), facts().len());
    assert_eq!(published(Replica::Standby), ["reverted", "revert-failed", "unreadable"]);
}

#[test]
fn the_reference_has_exactly_the_events_that_exist() {
    let page = include_str!("../../docs/events.md").split("\n## ").next().unwrap();
    let listed: BTreeSet<_> = documented(page).into_iter().map(|row| (row[0][0], row[1].first().copied())).collect();
    let names = facts().into_iter().map(|(fact, _)| wording::names(&fact));
    assert_eq!(listed, names.map(|names| (names.event, names.reason)).collect());
}

#[test]
fn the_reference_has_exactly_the_holds_that_exist_in_order_of_weight() {
    let page = include_str!("../../docs/reverting.md").split("## Holds").nth(1).unwrap();
    let listed: Vec<_> = documented(page).iter().map(|row| row[0][0]).collect();
    assert_eq!(listed, Hold::ALL.map(Hold::word));
}
