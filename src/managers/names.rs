//! Reads `names.toml`.

use std::sync::LazyLock;

use serde::Deserialize;
use wildmatch::WildMatch;

/// The text of `names.toml`, from which the configuration takes its default ignore rules.
pub const DATA_FILE: &str = include_str!("names.toml");

pub(super) static NAMES: LazyLock<KnownManagers> =
    LazyLock::new(|| toml::from_str(DATA_FILE).expect("names.toml is compiled in, and every test reads it"));

#[derive(Deserialize)]
pub(super) struct KnownManagers {
    deployers: Vec<String>,
    editors: Vec<String>,
    pub synthetic: Patterns,
    pub kubectl: Kubectl,
    pub helm: Helm,
    pub gitops: GitOps,
}

#[derive(Deserialize)]
pub(super) struct Kubectl {
    pub commands: Patterns,
    pub declaring: Patterns,
    pub deriving: Patterns,
    pub client_side_apply: Patterns,
}

#[derive(Deserialize)]
pub(super) struct Helm {
    pub cli: String,
    pub clients: Patterns,
}

#[derive(Deserialize)]
pub(super) struct GitOps {
    pub controllers: Patterns,
    pub tracking_annotations: Vec<String>,
    pub tracking_labels: Vec<String>,
}

pub fn default_deployers() -> Vec<String> {
    NAMES.deployers.clone()
}

pub fn default_editors() -> Vec<String> {
    NAMES.editors.clone()
}

/// Names of field managers, with wildcards.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Vec<String>")]
pub(super) struct Patterns(Vec<WildMatch>);

impl Patterns {
    pub fn matches(&self, manager: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(manager))
    }
}

impl From<Vec<String>> for Patterns {
    fn from(patterns: Vec<String>) -> Self {
        Self(patterns.iter().map(|pattern| WildMatch::new(pattern)).collect())
    }
}
