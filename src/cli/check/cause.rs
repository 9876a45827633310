//! Tells a proposed change from a hand edit where the object and the manifest alone cannot.
//!
//! `managedFields` keep no trace of a removal, and go on naming an editor whose hotfix has since been deployed.

use super::report::Verdict;
use crate::cli::daemons::Daemons;
use crate::cli::survey::Survey;
use crate::drift::{Cause, Evidence, Finding};
use crate::managers::{Operation, Roles};
use crate::model::Source;

pub fn is_open(finding: &Finding) -> bool {
    let is_unproven = matches!(finding.evidence, Evidence::None(_) | Evidence::ForeignManager);
    finding.source == Source::Manifest && finding.cause == Cause::Edited && is_unproven
}

/// A daemon that ignores a hand edit stores the object as good, which must not pass that edit off as new intent.
pub fn restore_edit(finding: &mut Finding, roles: &Roles) {
    let writer = finding.write.writer.as_ref();
    let is_by_hand =
        writer.is_some_and(|it| it.operation == Operation::Update && !it.is_author && roles.is_editor(&it.manager));
    if is_by_hand && finding.source != Source::Manifest {
        finding.cause = Cause::Edited;
    }
}

/// `deployed` has judged the object without the manifests, by what was last deployed or recorded.
pub fn settle(verdict: &mut Verdict, deployed: &Survey, daemons: &Daemons) {
    let key = &verdict.key;
    let inspection = deployed.query().inspection(key);
    let found = inspection.iter().flat_map(|it| it.findings.iter().copied());
    let stored = deployed.stored(key).iter().filter(|it| it.evidence.exists());
    let edits: Vec<_> = found.chain(stored).filter(|it| it.cause == Cause::Edited).collect();
    let has_history = inspection.as_ref().is_some_and(|it| it.source.is_some() && !it.lacks_history);
    let unread = deployed.query().unread_source(key, deployed.api.now()).filter(|it| it.source != Source::Baseline);
    // A daemon would have recorded the removal, from whichever source it reads.
    let is_watched = deployed.has_read_drifts() && !daemons.leading(Some(&key.namespace), Some(key.kind)).is_empty();
    let judgement = deployed.explain(key).ok();
    let written = judgement.as_ref().and_then(|it| it.intent()).filter(|intent| intent.source != Source::Baseline);
    let was_deployed = |it: &Finding| {
        written
            .is_some_and(|intent| key.kind.same(&it.path, key.kind.get(&intent.document, &it.path), it.actual.as_ref()))
    };

    for finding in verdict.findings.iter_mut().filter(|finding| is_open(finding)) {
        if edits.iter().any(|edit| edit.path.overlaps(&finding.path)) {
            continue;
        }
        match (&finding.write.writer, &unread) {
            (Some(writer), _) if writer.operation != Operation::Apply && !was_deployed(finding) => continue,
            (Some(_), _) => {}
            (None, _) if is_watched => {}
            (None, Some(unread)) => {
                verdict.fallback = Some(format!("a field may have been removed by hand, and {}", unread.reason));
            }
            (None, None) => verdict.has_uncertain_cause = !has_history,
        }
        finding.cause = Cause::Unapplied;
    }
}
