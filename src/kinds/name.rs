//! A kind or a preset as a user writes it. Only a cluster can say which kinds it stands for.

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Kind, Resource};
use crate::model::text::{string_conversions, suggestion};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum KindName {
    /// It needs no discovery.
    Known(Kind),
    Preset(Preset),
    /// As kubectl takes it.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    Workloads,
    Network,
    Access,
    Config,
    All,
}

const PRESETS: [(&str, Preset); 5] = [
    ("@workloads", Preset::Workloads),
    ("@network", Preset::Network),
    ("@access", Preset::Access),
    ("@config", Preset::Config),
    ("@all", Preset::All),
];

/// A row of the table that the chart makes its roles from too.
#[derive(Deserialize)]
struct Row {
    #[serde(default)]
    group: String,
    /// `None` for a whole group.
    kind: Option<String>,
    /// `None` for a kind that is audited only if it is named.
    preset: Option<Preset>,
}

static TABLE: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let text = include_str!("../../deploy/helm/driftwarden/files/kinds.yaml");
    crate::decode::yaml(text).expect("it is compiled in, and tests read it")
});

impl Preset {
    /// A `kind` of `None` asks whether it includes a kind of the group that is not known by name.
    pub fn includes(self, group: &str, kind: Option<&str>) -> bool {
        match TABLE.iter().find(|row| row.group == group && (row.kind.is_none() || row.kind.as_deref() == kind)) {
            Some(row) => row.preset.is_some_and(|own| own == self || self == Self::All),
            None => self == Self::All,
        }
    }
}

impl KindName {
    pub fn includes(&self, kind: Kind) -> bool {
        match self {
            Self::Known(own) => *own == kind,
            Self::Preset(preset) => preset.includes(kind.group(), Some(kind.names().kind)),
            Self::Other(_) => kind.discovered().is_some_and(|kind| self.selects(&kind.resource)),
        }
    }

    pub fn selects(&self, resource: &Resource) -> bool {
        match self {
            Self::Known(own) => own.is(&resource.group, &resource.kind),
            Self::Preset(preset) => preset.includes(&resource.group, Some(&resource.kind)),
            Self::Other(text) => resource.is_named(text),
        }
    }

    /// Whether only discovery can tell what it stands for.
    pub fn needs_discovery(&self) -> bool {
        !matches!(self, Self::Known(kind) if !kind.is_discovered())
    }

    pub fn defaults() -> Vec<Self> {
        Kind::DEFAULT.map(Self::Known).into()
    }
}

impl std::str::FromStr for KindName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.starts_with('@') {
            let found = PRESETS.into_iter().find(|(word, _)| *word == text).map(|(_, preset)| Self::Preset(preset));
            let words = PRESETS.map(|(word, _)| word);
            return found.ok_or_else(|| {
                format!("{text:?} is none of the presets {}{}", words.join(", "), suggestion(text, words))
            });
        }
        let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.'));
        match text.parse() {
            Ok(kind) => Ok(Self::Known(kind)),
            Err(_) if is_word => Ok(Self::Other(text.to_owned())),
            Err(_) => Err(format!("{text:?} is not a kind; write it like svc, Deployment or widgets.example.com")),
        }
    }
}

impl fmt::Display for KindName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(kind) => kind.fmt(f),
            Self::Preset(own) => f.write_str(PRESETS.iter().find(|(_, it)| it == own).map_or("", |(word, _)| word)),
            Self::Other(text) => f.write_str(text),
        }
    }
}

string_conversions!(KindName);
