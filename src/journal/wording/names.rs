//! The name of each fact in the log, and the reason of its Event.

use crate::journal::entry::Fact;
use crate::model::ExposureCause;

/// The reason of the Event by which `check` finds a deletion.
pub const DELETED: &str = "Deleted";

/// How a fact is named. These names are a promise to whoever filters or alerts on them.
pub struct EventNames {
    /// The `event` of the log line.
    pub event: &'static str,
    /// The reason of the Kubernetes Event; `None` if the fact belongs only in the log.
    pub reason: Option<&'static str>,
    pub is_warning: bool,
}

pub fn names(fact: &Fact) -> EventNames {
    let normal = |event, reason| EventNames { event, reason, is_warning: false };
    let warning = |event, reason| EventNames { event, reason, is_warning: true };
    match fact {
        Fact::Detected => warning("detected", Some("DriftDetected")),
        Fact::Gap { .. } => warning("gap", Some("ReconcileGap")),
        Fact::Resolved { .. } => normal("resolved", Some("DriftResolved")),
        Fact::Reverted { .. } => normal("reverted", Some("DriftReverted")),
        Fact::DryRun => normal("dry-run", Some("RevertDryRun")),
        Fact::RevertFailed { is_repeat: false, .. } => warning("revert-failed", Some("RevertFailed")),
        Fact::RevertFailed { is_repeat: true, .. } => warning("revert-failed", None),
        Fact::Blocked => warning("blocked", Some("RevertBlocked")),
        Fact::Held { .. } => warning("held", Some("RevertBlocked")),
        Fact::Suspended(_) => warning("suspended", Some("RevertSuspended")),
        Fact::Exposed { cause: ExposureCause::Drift | ExposureCause::Undeclared, .. } => warning("exposed", None),
        Fact::Exposed { .. } => normal("exposed", None),
        Fact::Undeclared { .. } => warning("undeclared", Some("Undeclared")),
        Fact::Changed { .. } => normal("changed", Some("UndeclaredChanged")),
        Fact::Deleted { .. } => normal("deleted", Some(DELETED)),
        Fact::Paused(_) => normal("paused", None),
        Fact::PauseExpiring { .. } => warning("pause-expiring", Some("PauseExpiring")),
        Fact::Resumed => normal("resumed", None),
        Fact::Accepted { .. } => normal("accepted", None),
        Fact::ModeChanged { .. } => normal("mode-changed", None),
        Fact::InvalidMode { .. } => warning("invalid-setting", Some("InvalidMode")),
        Fact::InvalidPause => warning("invalid-setting", Some("InvalidPause")),
        Fact::TooLarge { .. } => warning("too-large", Some("TooLarge")),
        Fact::Unreadable { .. } | Fact::IntentUnreadable { .. } => warning("unreadable", None),
    }
}
