//! What the engine has to say. Each notice becomes a line of the audit trail, and most become an Event and a count.

use std::sync::Arc;

use crate::kinds::Kind;
use crate::model::{Finding, Hold, Resolution, Source};
use crate::revert::Pause;

#[derive(Clone, Debug, PartialEq)]
pub enum What {
    Detected,
    Resolved {
        resolution: Resolution,
        seconds: f64,
    },
    Gap,
    Reverted {
        is_partial: bool,
    },
    DryRun,
    /// Only the first of several failures for one reason is an Event.
    RevertFailed {
        is_repeat: bool,
    },
    Blocked,
    Held(Hold),
    Paused,
    PauseExpiring,
    Resumed,
    Accepted,
    ModeChanged,
    InvalidMode,
    InvalidPause,
    /// A source of intent, or an object itself, cannot be read.
    Unreadable,
}

impl What {
    /// What there is to say when one pause gives way to another.
    pub(super) fn of_pause(earlier: Option<&Pause>, current: Option<&Pause>) -> Option<(Self, String)> {
        match current {
            _ if earlier == current => None,
            Some(pause) if pause.is_invalid() => Some((Self::InvalidPause, pause.to_string())),
            Some(pause) => Some((Self::Paused, pause.to_string())),
            None => Some((Self::Resumed, "the pause has ended".to_owned())),
        }
    }

    /// The `event` of the log line, and the reason of the Event if there is one.
    pub fn names(&self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Detected => ("detected", Some("DriftDetected")),
            Self::Resolved { .. } => ("resolved", Some("DriftResolved")),
            Self::Gap => ("gap", Some("ReconcileGap")),
            Self::Reverted { .. } => ("reverted", Some("DriftReverted")),
            Self::DryRun => ("dry-run", Some("RevertDryRun")),
            Self::RevertFailed { is_repeat } => ("revert-failed", (!is_repeat).then_some("RevertFailed")),
            Self::Blocked => ("blocked", Some("RevertBlocked")),
            Self::Held(Hold::Suspended) => ("suspended", Some("RevertSuspended")),
            Self::Held(_) => ("held", Some("RevertBlocked")),
            Self::Paused => ("paused", None),
            Self::PauseExpiring => ("pause-expiring", Some("PauseExpiring")),
            Self::Resumed => ("resumed", None),
            Self::Accepted => ("accepted", None),
            Self::ModeChanged => ("mode-changed", None),
            Self::InvalidMode => ("invalid-setting", Some("InvalidMode")),
            Self::InvalidPause => ("invalid-setting", Some("InvalidPause")),
            Self::Unreadable => ("unreadable", None),
        }
    }

    pub fn is_warning(&self) -> bool {
        use What::{Accepted, DryRun, ModeChanged, Paused, Resolved, Resumed, Reverted};
        !matches!(self, Resolved { .. } | Reverted { .. } | DryRun | Paused | Resumed | Accepted | ModeChanged)
    }
}

#[derive(Clone, Debug)]
pub struct Notice {
    pub what: What,
    /// Nothing when the subject is a namespace.
    pub kind: Option<Kind>,
    pub namespace: Arc<str>,
    pub name: Arc<str>,
    pub uid: String,
    pub drift_id: Option<String>,
    pub owner_kind: Option<String>,
    pub findings: Vec<Finding>,
    /// Safe to print.
    pub message: String,
    /// No Event can be created, because the namespace is going away.
    pub is_homeless: bool,
}

impl Notice {
    pub fn on_namespace(name: &Arc<str>, uid: &str, what: What, message: String) -> Self {
        Self {
            what,
            kind: None,
            namespace: Arc::clone(name),
            name: Arc::clone(name),
            uid: uid.to_owned(),
            drift_id: None,
            owner_kind: None,
            findings: Vec::new(),
            message,
            is_homeless: false,
        }
    }

    pub fn source(&self) -> Option<Source> {
        self.findings.first().map(|finding| finding.source)
    }
}

/// `spec.type: ClusterIP -> LoadBalancer (by kubectl-edit)`, for the first few findings.
pub fn describe(findings: &[Finding]) -> String {
    const SHOWN: usize = 3;
    let one = |finding: &Finding| format!("{} (by {})", finding.change(), finding.actor_name());
    let more = (findings.len() > SHOWN).then(|| format!("and {} more", findings.len() - SHOWN));
    findings.iter().take(SHOWN).map(one).chain(more).collect::<Vec<_>>().join("; ")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::fixtures::documented;

    #[test]
    fn the_reference_has_exactly_the_events_that_exist() {
        let page = include_str!("../../docs/events.md").split("\n## ").next().unwrap();
        let listed =
            documented(page).into_iter().flat_map(|row| row[0].iter().chain(&row[1]).copied().collect::<Vec<_>>());
        // Every string in `names` is an event or a reason, and the compiler sees to it that it covers every variant.
        let names = include_str!("notice.rs").split("pub fn names").nth(1).unwrap().split("pub fn").next().unwrap();
        assert_eq!(listed.collect::<BTreeSet<_>>(), names.split('"').skip(1).step_by(2).collect());
    }

    #[test]
    fn the_reference_has_exactly_the_holds_that_exist() {
        let page = include_str!("../../docs/reverting.md").split("## Holds").nth(1).unwrap();
        let listed: Vec<_> = documented(page).iter().map(|row| format!("`{}`", row[0][0])).collect();
        let unknown = serde_json::from_str::<Hold>("\"?\"").unwrap_err().to_string();
        assert!(unknown.contains(&format!("one of {} at", listed.join(", "))), "{unknown}");
    }
}
