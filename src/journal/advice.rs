//! The reason for a hold in a sentence, with commands that work as they stand.

use crate::drift::{Cause, Doubt, Evidence, Finding};
use crate::kinds::Key;
use crate::model::text::printable;
use crate::model::{Hold, Source};

/// `findings` are those that the hold keeps. They decide which commands would succeed.
pub fn advice(hold: Hold, key: Option<&Key>, findings: &[&Finding]) -> String {
    // The last deploy is in order, and it is the intent that has moved on.
    let is_unapplied =
        !findings.is_empty() && findings.iter().all(|it| it.evidence == Evidence::None(Doubt::IntentChanged));
    let hold = if hold == Hold::Deploy && is_unapplied { Hold::NeverMatched } else { hold };
    let remedies = key.map(|key| remedies(hold, key, findings)).unwrap_or_default();
    if remedies.is_empty() { reason(hold).to_owned() } else { format!("{}; {}", reason(hold), remedies.join(", or ")) }
}

const fn reason(hold: Hold) -> &'static str {
    match hold {
        Hold::WatchStale => "a watch is stale, so the cluster may have moved on",
        Hold::NamespaceUnreadable => "its namespace's mode label and pause cannot be read; grant get and watch on it",
        Hold::ConfigChanging => "the configuration file has just lost something, and may be half written",
        Hold::IntentUnreadable => "the intent cannot be read; repair its source",
        Hold::AutoscalersUnreadable => {
            "HPAs cannot be listed, and one may own the replicas; grant list and watch on them"
        }
        Hold::Secret => "a Secret is never reverted, since its values are not kept; deploy it again",
        Hold::Forgeable => {
            "it controls access, and only a release or an owner, which a tenant could forge, asks for this"
        }
        Hold::Paused => "reverts are paused",
        Hold::Window => "a maintenance window is open",
        Hold::GoingAway => "it is gone or being deleted, and its owner, release or namespace may want that",
        Hold::ReleasePending => "its Helm release is being changed",
        Hold::ReleaseFailed => "the last upgrade of its Helm release failed; upgrade or roll back",
        Hold::CrossNamespace => "its Helm release is in another namespace, whose tenants could forge it",
        Hold::GitOpsTracked => "a GitOps tool tracks it and may have pruned it",
        Hold::OwnerRejected => "the operator has rejected its owner; see the owner's status",
        Hold::ReportOnly => "an ignore rule says to report it only",
        Hold::Deploy => "the change was a deploy",
        Hold::UnknownExpected => "the earlier value is unknown",
        Hold::NotAnEditor => "only a baseline says so, and no known editor made the change",
        Hold::OwnerChanged => "its owner has changed too and may want this",
        Hold::NeverMatched => "nothing shows that the object ever matched this intent",
        Hold::UnknownAge => "the change is of unknown age and may be an old hotfix",
        Hold::TooOld => "the change is older than max_age and may be a hotfix",
        Hold::Suspended => "the change keeps coming back; stop the other writer, or add an ignore rule",
        Hold::Failed => "the last attempt failed and will be retried",
    }
}

fn remedies(hold: Hold, key: &Key, findings: &[&Finding]) -> Vec<String> {
    let object = key.argument();
    let is_any = |test: fn(&Finding) -> bool| findings.iter().any(|finding| test(finding));
    let is_unseen = key.kind.is_discovered()
        && is_any(|it| matches!(it.source, Source::Helm | Source::Profile) && !it.evidence.was_seen());
    let needs_force = is_unseen || is_any(|it| !it.evidence.exists() || it.cause == Cause::Unapplied);
    let would_deploy = needs_force && is_any(Finding::is_missing_object);
    let can_revert = !would_deploy && findings.iter().all(|it| it.expected.is_known());
    let revert = can_revert.then(|| {
        // A command cannot read the daemon's files.
        let manifests = if is_any(|it| it.source == Source::Manifest) { " -f MANIFESTS" } else { "" };
        format!("run `driftwarden revert {object}{manifests}{}`", if needs_force { " --force" } else { "" })
    });
    let accept = (!is_any(|it| it.source != Source::Baseline))
        .then(|| format!("have a cluster administrator run `driftwarden accept {object}`"));
    let text = |text: &str| Some(text.to_owned());
    let remedies = match hold {
        Hold::Paused if key.is_cluster_scoped() => [Some(format!("`driftwarden resume {object}` ends that")), None],
        Hold::Paused => {
            let own = format!("`driftwarden resume {object}` ends a pause of its own");
            [
                Some(format!("{own}, and `driftwarden resume ns/{}` one of its namespace", printable(&key.namespace))),
                None,
            ]
        }
        Hold::Forgeable => [revert, None],
        Hold::Deploy => [text("update the intent"), revert],
        Hold::UnknownExpected => [text("restore it by hand"), accept],
        Hold::NeverMatched => [text("deploy it"), revert],
        Hold::NotAnEditor | Hold::OwnerChanged | Hold::UnknownAge | Hold::TooOld => [revert, accept],
        _ => [None, None],
    };
    remedies.into_iter().flatten().collect()
}
