//! The closed sets of words that metrics, logs, records and the configuration share.

use serde::{Deserialize, Serialize};

/// Declares an enum whose variants each have one spelling, in metrics, logs, records and config alike.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name { $($(#[$attribute])* #[serde(rename = $word)] $variant,)+ }

        #[allow(dead_code, reason = "not every set of words is listed and parsed")]
        impl $name {
            pub const ALL: [Self; [$($word),+].len()] = [$(Self::$variant),+];

            pub fn named(word: &str) -> Option<Self> {
                Self::ALL.into_iter().find(|variant| variant.word() == word)
            }

            pub const fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.word())
            }
        }
    };
}

words! {
    /// Where intent comes from, in order of precedence.
    Source {
        Manifest = "manifest",
        Helm = "helm",
        Profile = "profile",
        Annotation = "annotation",
        Baseline = "baseline",
    }
}

words! {
    /// How much driftwarden does in a namespace, from least to most.
    Mode {
        Off = "off",
        Audit = "audit",
        DryRun = "dry-run",
        Revert = "revert",
    }
}

words! {
    /// Where an open drift stands.
    State {
        Open = "open",
        Gap = "gap",
        Unapplied = "unapplied",
        Blocked = "blocked",
        Held = "held",
    }
}

words! {
    /// How a drifted field ended.
    Resolution {
        Healed = "healed",
        Reverted = "reverted",
        Undone = "undone",
        Adopted = "adopted",
        Gone = "gone",
    }
}

words! {
    /// What a drift that has ended shows of its object's controller.
    Healing {
        InTime = "healed",
        /// By itself, but after `heal_deadline`.
        Late = "late",
        /// Only once its owner had changed.
        OnReconcile = "on-reconcile",
        /// It was a gap, and something else ended it.
        Never = "never",
        /// A revert left it no chance.
        RevertedFirst = "reverted-first",
    }
}

words! {
    /// What has made a Service reachable from further away. Only the first two page.
    ExposureCause {
        Drift = "drift",
        Undeclared = "undeclared",
        Deploy = "deploy",
        /// A change that is no deploy and yet no drift, because a rule covers it or nothing audits the field.
        Ignored = "ignored",
    }
}

words! {
    /// Why a revert is not made, the weightiest first. A standby has no hold: it decides nothing.
    Hold {
        WatchStale = "watch-stale",
        NamespaceUnreadable = "namespace-unreadable",
        ConfigChanging = "config-changing",
        IntentUnreadable = "intent-unreadable",
        AutoscalersUnreadable = "hpas-unreadable",
        Secret = "secret",
        Paused = "paused",
        Window = "window",
        GoingAway = "going-away",
        ReleasePending = "release-pending",
        ReleaseFailed = "release-failed",
        CrossNamespace = "cross-namespace",
        Forgeable = "forgeable",
        GitOpsTracked = "gitops-tracked",
        OwnerRejected = "owner-rejected",
        ReportOnly = "report-only",
        Deploy = "deploy",
        UnknownExpected = "unknown-expected",
        NotAnEditor = "not-an-editor",
        OwnerChanged = "owner-changed",
        NeverMatched = "never-matched",
        UnknownAge = "unknown-age",
        TooOld = "too-old",
        Suspended = "suspended",
        Failed = "failed",
    }
}
