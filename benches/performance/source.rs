//! The five sources of intent.

use std::fmt;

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
