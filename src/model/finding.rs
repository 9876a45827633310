//! What is known about a drifted field, and the closed sets of words used to report it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Path;
use super::text::{printable, show};

/// Declares an enum whose variants each have one spelling, in metrics, logs, records and config alike.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name { $($(#[$attribute])* #[serde(rename = $word)] $variant,)+ }

        impl $name {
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

impl Source {
    pub const ALL: [Self; 5] = [Self::Manifest, Self::Helm, Self::Profile, Self::Annotation, Self::Baseline];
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

impl Mode {
    pub const ALL: [Self; 4] = [Self::Off, Self::Audit, Self::DryRun, Self::Revert];

    pub fn named(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.word() == word)
    }
}

words! {
    State {
        Open = "open",
        Gap = "gap",
        Unapplied = "unapplied",
        Blocked = "blocked",
        Held = "held",
    }
}

words! {
    Resolution {
        Healed = "healed",
        Reverted = "reverted",
        Undone = "undone",
        Adopted = "adopted",
        Gone = "gone",
    }
}

words! {
    /// Why a revert is not made, the weightiest first. A standby has no hold: it decides nothing.
    Hold {
        WatchStale = "watch-stale",
        IntentUnreadable = "intent-unreadable",
        Paused = "paused",
        GoingAway = "going-away",
        ReleasePending = "release-pending",
        ReleaseFailed = "release-failed",
        CrossNamespace = "cross-namespace",
        GitOpsTracked = "gitops-tracked",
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

impl Hold {
    /// The reason in a sentence, with what to do about it.
    pub const fn advice(self) -> &'static str {
        match self {
            Self::WatchStale => "a watch is stale, so the cluster may have moved on",
            Self::IntentUnreadable => "the intent cannot be read; repair its source",
            Self::Paused => "reverts are paused; `driftwarden resume` ends that",
            Self::GoingAway => "its owner, release or namespace is being deleted",
            Self::ReleasePending => "its Helm release is being changed",
            Self::ReleaseFailed => "the last upgrade of its Helm release failed; upgrade or roll back",
            Self::CrossNamespace => "its Helm release is in another namespace, whose tenants could forge it",
            Self::GitOpsTracked => "Argo CD or Flux tracks it and may have pruned it",
            Self::ReportOnly => "an ignore rule says to report it only",
            Self::Deploy => "the change was a deploy; update the intent, or run `driftwarden revert`",
            Self::UnknownExpected => "the earlier value is unknown; restore it by hand, or run `driftwarden accept`",
            Self::NotAnEditor => {
                "only a baseline says so and no known editor made the change; run `driftwarden revert` or `accept`"
            }
            Self::OwnerChanged => "its owner has changed too and may want this; run `driftwarden accept` or `revert`",
            Self::NeverMatched => "nothing shows that the object ever matched this intent; deploy it",
            Self::UnknownAge => "the change is of unknown age and may be an old hotfix; run `driftwarden revert`",
            Self::TooOld => "the change is older than max_age and may be a hotfix; run `driftwarden revert`",
            Self::Suspended => "the change keeps coming back; stop the other writer, or add an ignore rule",
            Self::Failed => "the last attempt failed and will be retried",
        }
    }
}

/// One place where two documents disagree. Nothing stands for an absent value.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub path: Path,
    pub expected: Option<Value>,
    pub actual: Option<Value>,
}

/// Who wrote a value. The name is a field manager's, which the client chooses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Actor {
    pub name: String,
    /// The write was a server-side apply or a `kubectl apply`.
    pub applied: bool,
    /// The manager is the object's author.
    pub author: bool,
}

/// Which side moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The object was changed.
    Edited,
    /// The intent moved, or probably did, and the object has not followed.
    Unapplied,
}

/// A difference that counts as drift, with its provenance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub path: Path,
    pub expected: Option<Value>,
    /// False for a foreign value that was there at first sight.
    pub expected_known: bool,
    pub actual: Option<Value>,
    pub source: Source,
    pub actor: Option<Actor>,
    pub cause: Cause,
    /// When the change was made, if that is known.
    pub changed_at: Option<Timestamp>,
    /// There is evidence that the object once had the expected value.
    pub matched: bool,
    /// The generation of the object's owner when the change was made, or -1 if the author had yet to act on it.
    pub owner_generation: i64,
    /// Why no patch can restore the field.
    pub immutable: Option<String>,
    /// The change made the object reachable from outside the cluster.
    pub exposes: bool,
    /// An ignore rule stops its revert but not its report.
    pub report_only: bool,
}

impl Finding {
    /// The field manager's name, safe to print.
    pub fn actor_name(&self) -> String {
        self.actor.as_ref().map_or("unknown".into(), |actor| printable(&actor.name)).into_owned()
    }

    pub fn show_expected(&self) -> String {
        if self.expected_known { show(self.expected.as_ref()) } else { "(unknown)".to_owned() }
    }

    /// `spec.type: ClusterIP -> LoadBalancer`
    pub fn change(&self) -> String {
        if self.path.is_missing() {
            return "the object is missing".to_owned();
        }
        format!("{}: {} -> {}", self.path, self.show_expected(), show(self.actual.as_ref()))
    }
}
