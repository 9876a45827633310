//! Reads the outcome of a revert: what it restored, what to retry, and what to put in the journal.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::attempt::{Attempt, AttemptResult, Setback};
use super::context::Context;
use crate::drift::{BriefChange, Field};
use crate::journal::{Entry, Fact, Subject, wording};
use crate::revert::{Outcome, RevertRequest, Reverts};

pub fn review(
    context: Context<'_>,
    request: &RevertRequest,
    outcome: Outcome,
    now: Timestamp,
) -> (AttemptResult, Vec<Entry>) {
    let mut answer = AttemptResult { resource_version: None, has_restored: false, setback: None };
    let (mut facts, mut uid) = (Vec::new(), request.uid.clone());
    match outcome {
        Outcome::Written(result, resource_version) => {
            let unrestored = request.unrestored(&result);
            answer.resource_version = resource_version;
            answer.has_restored = unrestored.len() < request.fields.len();
            answer.setback = unrestored.first().map(|path| Setback::Refused(wording::rewritten_by_admission(path)));
            if answer.has_restored {
                facts.push(Fact::Reverted { is_partial: request.is_partial || !unrestored.is_empty() });
            }
            // A recreated object has a new one, and its Events are found by it.
            uid = result.metadata.uid;
        }
        Outcome::Superseded(subject)
            if context.reverts.attempt(&request.key).is_some_and(Attempt::is_always_superseded) =>
        {
            answer.setback = Some(Setback::Unreachable(wording::always_superseded(subject), Default::default()));
        }
        Outcome::Superseded(_) => answer.setback = Some(Setback::Superseded),
        Outcome::Refused(reason) => answer.setback = Some(Setback::Refused(reason)),
        Outcome::Unreachable(reason, wait) => answer.setback = Some(Setback::Unreachable(reason, wait)),
        Outcome::Unanswered(reason, wait) => {
            answer.setback = Some(Setback::Unanswered(wording::unanswered(&reason), wait))
        }
    }
    if let Some(reason) = answer.setback.as_ref().and_then(Setback::failure) {
        let is_repeat = context.reverts.attempt(&request.key).and_then(Attempt::last_failure) == Some(reason);
        facts.push(Fact::RevertFailed { reason: reason.to_owned(), is_repeat });
    }

    let subject = Subject {
        owner_kind: request.owner_kind.clone(),
        mode: Some(context.view.judging_mode(&request.key.namespace)),
        is_namespace_terminating: context.view.is_terminating(&request.key.namespace),
        ..Subject::object(&request.key).with_uid(&uid)
    };
    let entry = |fact| Entry {
        provenance: Default::default(),
        time: now,
        subject: subject.clone(),
        // The watch may have closed the drift before the answer came, so its id comes from the request.
        drift_id: request.drift_id.clone(),
        findings: request.fields.iter().map(|field| field.finding.clone()).collect(),
        fact,
    };
    (answer, facts.into_iter().map(entry).collect())
}

/// The object's run of reverts with this one added.
pub fn count_revert(earlier: Option<&Reverts>, request: &RevertRequest, now: Timestamp) -> Reverts {
    let drifted = request.fields.iter().map(Field::since).min().unwrap_or(now);
    let mut undone = BTreeMap::new();
    for Field { finding, .. } in &request.fields {
        undone
            .entry(request.key.kind.field(&finding.path).to_string())
            .or_insert_with(|| BriefChange::of(request.key.kind, finding));
    }
    Reverts::after(request.key.kind, earlier, drifted, now, undone.into_values().collect())
}
