//! The five sources of intent.

use std::fmt;

pub const BASELINES: &str = "/apis/driftwarden.io/v1alpha1/baselines";

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Manifest,
    Annotation,
    Helm,
    Baseline,
    Profile,
}

impl Source {
    pub const ALL: [Self; 5] = [Self::Manifest, Self::Annotation, Self::Helm, Self::Baseline, Self::Profile];

    /// Whether the daemon stores a Baseline for every object.
    pub fn is_stored(self) -> bool {
        matches!(self, Self::Baseline | Self::Profile)
    }

    /// The large lists that the daemon reads beside Services and HPAs.
    pub fn further_lists(self) -> &'static [&'static str] {
        match self {
            Self::Manifest | Self::Annotation => &[],
            Self::Helm => &["/api/v1/secrets"],
            Self::Baseline => &[BASELINES],
            Self::Profile => &[
                BASELINES,
                "/apis/installation.mattermost.com/v1beta1/mattermosts",
                "/apis/gateway.networking.k8s.io/v1/gateways",
            ],
        }
    }
}

/// The value of the metrics' `source` label.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Manifest => "manifest",
            Self::Annotation => "annotation",
            Self::Helm => "helm",
            Self::Baseline => "baseline",
            Self::Profile => "profile",
        })
    }
}
