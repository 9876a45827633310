//! The configuration file, as text in and checked settings out. No I/O.

mod history;
mod ignore;
mod mistakes;
mod selector;
mod webhook;
mod window;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

pub use history::History;
pub use ignore::{IgnoreRules, Ignored, Rule};
pub use selector::Selector;
pub use webhook::Webhook;
pub use window::{Opening, Window};

use crate::compare::{DEFAULT_ANNOTATION_PREFIXES, DEFAULT_LABEL_PREFIXES, Watched};
use crate::decode::SyntaxError;
use crate::exposure;
use crate::kinds::{Kind, KindName};
use crate::managers::{self, Roles};
use crate::model::Mode;
use crate::model::duration::Duration;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub cluster: String,
    pub publish_status: bool,
    pub listen: SocketAddr,
    pub mode: Mode,
    pub cluster_mode: Mode,
    pub max_mode: Mode,
    pub namespaces: BTreeMap<String, Mode>,
    pub watch: Watch,
    pub intent: IntentSources,
    pub audit: Audit,
    pub revert: Revert,
    pub leader: Leader,
    pub history: History,
    pub webhook: Webhook,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub window: Vec<Window>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore: Vec<Rule>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exposure: Vec<exposure::Rule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Watch {
    pub kinds: Vec<KindName>,
    pub namespaces: Vec<String>,
    pub selector: Selector,
    pub stale_after: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IntentSources {
    pub manifests: Vec<PathBuf>,
    pub recursive: bool,
    pub helm: bool,
    pub profiles: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    pub heal_deadline: Duration,
    pub settle: Duration,
    pub annotation_prefixes: Vec<String>,
    pub extra_annotation_prefixes: Vec<String>,
    pub label_prefixes: Vec<String>,
    pub extra_label_prefixes: Vec<String>,
    pub default_ignores: bool,
    pub show_free_text: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Revert {
    pub kinds: Vec<KindName>,
    pub delay: Duration,
    pub max_age: Duration,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_pause: Option<Duration>,
    pub max_per_minute: NonZeroU32,
    pub fight_limit: NonZeroU32,
    pub applies: bool,
    pub deployers: Vec<String>,
    pub extra_deployers: Vec<String>,
    pub editors: Vec<String>,
    pub extra_editors: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Leader {
    pub enabled: bool,
    pub name: String,
    pub namespace: String,
    pub lease_duration: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            cluster: String::new(),
            publish_status: true,
            listen: (Ipv4Addr::LOCALHOST, 9464).into(),
            mode: Mode::Audit,
            cluster_mode: Mode::Audit,
            max_mode: Mode::Revert,
            namespaces: BTreeMap::new(),
            watch: Watch::default(),
            intent: IntentSources::default(),
            audit: Audit::default(),
            revert: Revert::default(),
            leader: Leader::default(),
            history: History::default(),
            webhook: Webhook::default(),
            window: Vec::new(),
            ignore: Vec::new(),
            exposure: Vec::new(),
        }
    }
}

impl Default for Watch {
    fn default() -> Self {
        let stale_after = Duration::seconds(60);
        Self { kinds: KindName::defaults(), namespaces: Vec::new(), selector: Selector::default(), stale_after }
    }
}

impl Default for IntentSources {
    fn default() -> Self {
        Self { manifests: Vec::new(), recursive: true, helm: true, profiles: Vec::new() }
    }
}

impl Default for Audit {
    fn default() -> Self {
        let owned = |prefixes: &[&str]| prefixes.iter().copied().map(String::from).collect();
        let minute = Duration::seconds(60);
        Self {
            heal_deadline: minute,
            settle: minute,
            annotation_prefixes: owned(DEFAULT_ANNOTATION_PREFIXES),
            extra_annotation_prefixes: Vec::new(),
            label_prefixes: owned(DEFAULT_LABEL_PREFIXES),
            extra_label_prefixes: Vec::new(),
            default_ignores: true,
            show_free_text: false,
        }
    }
}

impl Default for Revert {
    fn default() -> Self {
        Self {
            kinds: KindName::defaults(),
            delay: Duration::seconds(10),
            max_age: Duration::seconds(24 * 3600),
            max_pause: None,
            max_per_minute: const { NonZeroU32::new(30).unwrap() },
            fight_limit: const { NonZeroU32::new(8).unwrap() },
            applies: false,
            deployers: managers::default_deployers(),
            extra_deployers: Vec::new(),
            editors: managers::default_editors(),
            extra_editors: Vec::new(),
        }
    }
}

impl Leader {
    /// The daemon's namespace, given that of its pod or its kubeconfig.
    pub fn namespace_or<'a>(&'a self, default: &'a str) -> &'a str {
        if self.namespace.is_empty() { default } else { &self.namespace }
    }
}

impl Default for Leader {
    fn default() -> Self {
        Self {
            enabled: false,
            name: "driftwarden".to_owned(),
            namespace: String::new(),
            lease_duration: Duration::seconds(15),
        }
    }
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let line_at = |offset: usize| text.as_bytes().iter().take(offset).filter(|byte| **byte == b'\n').count() + 1;
        let config: Self = toml::from_str(text).map_err(|error| SyntaxError {
            line: line_at(error.span().map_or(0, |span| span.start)),
            message: mistakes::with_suggestion(error.message()),
        })?;
        match config.fault() {
            Some((key, message)) => Err(SyntaxError { line: line_at(mistakes::offset_of(text, &key)), message }),
            None => Ok(config),
        }
    }

    pub fn ignore_rules(&self) -> IgnoreRules {
        IgnoreRules::new(&self.ignore, self.audit.default_ignores)
    }

    pub fn roles(&self) -> Roles {
        let Revert { deployers, extra_deployers, editors, extra_editors, applies, .. } = &self.revert;
        Roles::new(joined(deployers, extra_deployers), joined(editors, extra_editors), *applies)
    }

    pub fn watched(&self) -> Watched {
        let Audit { annotation_prefixes, extra_annotation_prefixes, label_prefixes, extra_label_prefixes, .. } =
            &self.audit;
        let mut annotation_prefixes = joined(annotation_prefixes, extra_annotation_prefixes);
        // An added annotation that is not watched is no drift, and so would page nobody.
        annotation_prefixes.extend(self.exposure.iter().map(|rule| rule.annotation.clone()));
        Watched { annotation_prefixes, label_prefixes: joined(label_prefixes, extra_label_prefixes) }
    }

    /// The settings that can have no effect on these kinds, which are all that are audited.
    pub fn doubts(&self, audited: &[Kind]) -> Vec<String> {
        let is_idle =
            |name: &&KindName| matches!(name, KindName::Other(_)) && !audited.iter().any(|kind| name.includes(*kind));
        let idle = self.revert.kinds.iter().filter(is_idle);
        let idle = idle.map(|name| format!("revert.kinds names {name}, which is no audited kind"));
        idle.chain(self.ignore.iter().filter_map(|rule| rule.doubt(audited))).collect()
    }

    /// Whether the daemon may revert objects of this kind, where the mode says so.
    pub fn reverts(&self, kind: Kind) -> bool {
        !kind.is_secret() && self.revert.kinds.iter().any(|name| name.includes(kind))
    }

    /// The mode in force in a namespace, given its label, and what decided it. `namespace` is empty for
    /// cluster-scoped objects.
    pub fn mode_of(&self, namespace: &str, label: Option<&str>) -> (Mode, &'static str) {
        let globs = self.namespaces.iter().filter(|(glob, _)| WildMatch::new(glob).matches(namespace));
        // The longest pattern is the most specific; between equals, the mode that does less.
        let by_glob =
            || globs.max_by_key(|(glob, mode)| (glob.len(), std::cmp::Reverse(**mode))).map(|(_, mode)| *mode);
        let chosen = match (label, self.namespaces.get(namespace)) {
            _ if namespace.is_empty() => (self.cluster_mode, "cluster_mode"),
            (Some(label), _) => {
                Mode::named(label).map_or((Mode::Audit, "a misspelt label"), |mode| (mode, "the label"))
            }
            (None, Some(mode)) => (*mode, "[namespaces]"),
            (None, None) => match by_glob().map_or((self.mode, "the default"), |mode| (mode, "[namespaces]")) {
                (Mode::Revert, _) if namespace == "kube-system" => (Mode::Audit, "the rule for kube-system"),
                other => other,
            },
        };
        if chosen.0 > self.max_mode { (self.max_mode, "max_mode") } else { chosen }
    }

    /// The windows of a namespace, each with its present or next opening.
    pub fn windows_of(&self, namespace: &str, now: Timestamp) -> impl Iterator<Item = (&Window, Opening)> {
        let covering = self.window.iter().filter(move |window| window.covers(namespace));
        covering.filter_map(move |window| Some((window, window.opening(now)?)))
    }

    pub fn is_window_open(&self, namespace: &str, at: Timestamp) -> bool {
        self.windows_of(namespace, at).any(|(_, opening)| opening.contains(at))
    }

    /// This configuration with the settings of `other` that a running daemon can take over. They decide what is drift
    /// and what is reverted, and name nothing to read.
    pub fn with_rules_of(&self, other: Self) -> Self {
        let Self { listen, watch, intent, leader, history, webhook, .. } = self.clone();
        Self { listen, watch, intent, leader, history, webhook, ..other }
    }

    /// The keys of the rules in which `other` differs: what decides what is drift, and what is reverted.
    pub fn differences(&self, other: &Self) -> Vec<&'static str> {
        let keys = [
            ("mode", self.mode != other.mode),
            ("cluster_mode", self.cluster_mode != other.cluster_mode),
            ("max_mode", self.max_mode != other.max_mode),
            ("[namespaces]", self.namespaces != other.namespaces),
            ("[audit]", self.audit != other.audit),
            ("[revert]", self.revert != other.revert),
            ("[[window]]", self.window != other.window),
            ("[[ignore]]", self.ignore != other.ignore),
            ("[[exposure]]", self.exposure != other.exposure),
        ];
        keys.into_iter().filter(|(_, differs)| *differs).map(|(key, _)| key).collect()
    }

    /// This configuration with the modes that `other` has lowered. None becomes `off`, which would end drift.
    pub fn with_lower_modes_of(&self, other: &Self) -> Self {
        let lower = |own: Mode, other: Mode| own.min(other.max(Mode::Audit));
        let mut config = self.clone();
        (config.mode, config.max_mode) = (lower(self.mode, other.mode), lower(self.max_mode, other.max_mode));
        config.cluster_mode = lower(self.cluster_mode, other.cluster_mode);
        for (pattern, mode) in &mut config.namespaces {
            *mode = lower(*mode, other.namespaces.get(pattern).copied().unwrap_or(*mode));
        }
        config
    }

    /// Whether going from this to `other` changes something that is read only at start.
    pub fn needs_restart_for(&self, other: &Self) -> bool {
        self.with_rules_of(other.clone()) != *other
    }
}

fn joined(list: &[String], extra: &[String]) -> Vec<String> {
    [list, extra].concat()
}

#[cfg(test)]
mod tests;
