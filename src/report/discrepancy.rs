//! Finds the fields that one controller heals for some of its children and not for others.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::model::Healing;

/// One field of one sort of child. Variants of the same field sort next to each other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub owner_kind: String,
    pub field: String,
    pub kind: String,
    pub variant: Option<String>,
}

/// What a controller does with a field, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Healed,
    Sometimes,
    Late,
    OnReconcile,
    Never,
}

impl Verdict {
    /// A revert that came first says nothing either way.
    pub fn of(seen: &BTreeSet<Healing>) -> Option<Self> {
        let slower =
            [(Healing::OnReconcile, Self::OnReconcile), (Healing::Late, Self::Late), (Healing::Never, Self::Never)];
        let slower = slower.into_iter().find(|(healing, _)| seen.contains(healing)).map(|(_, verdict)| verdict);
        match slower {
            _ if !seen.contains(&Healing::InTime) => slower,
            Some(_) => Some(Self::Sometimes),
            None => Some(Self::Healed),
        }
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::Healed => "healed",
            Self::Sometimes => "only sometimes healed in time",
            Self::Late => "healed only after the deadline",
            Self::OnReconcile => "healed only when the owner changes",
            Self::Never => "never healed",
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Discrepancy {
    pub owner_kind: String,
    pub kind: String,
    pub field: String,
    /// An object with no variant is listed as null.
    pub variants: BTreeMap<Verdict, BTreeSet<Option<String>>>,
    pub summary: String,
}

/// A gap and a healing on reconcile are no discrepancy, since the gap's owner may just not have changed yet.
pub fn discrepancies<'a>(verdicts: impl IntoIterator<Item = (&'a Place, Verdict)>) -> Vec<Discrepancy> {
    let mut fields = BTreeMap::<_, BTreeMap<_, BTreeSet<_>>>::new();
    for (Place { owner_kind, field, kind, variant }, verdict) in verdicts {
        fields.entry((owner_kind, kind, field)).or_default().entry(verdict).or_default().insert(variant.clone());
    }
    fields.retain(|_, variants| {
        let is_ever_healed = variants.keys().any(|verdict| *verdict <= Verdict::Sometimes);
        is_ever_healed && variants.len() > 1 && BTreeSet::from_iter(variants.values().flatten()).len() > 1
    });
    let discrepancy = |((owner_kind, kind, field), variants): ((&String, &String, &String), BTreeMap<_, _>)| {
        let mut parts = Vec::from_iter(variants.iter().map(|(verdict, names)| part(*verdict, names)));
        let last = parts.pop().unwrap_or_default();
        let summary = format!("{owner_kind}: {kind} {field} is {}, but {last}.", parts.join(", "));
        Discrepancy { owner_kind: owner_kind.clone(), kind: kind.clone(), field: field.clone(), variants, summary }
    };
    fields.into_iter().map(discrepancy).collect()
}

fn part(verdict: Verdict, variants: &BTreeSet<Option<String>>) -> String {
    let names = Vec::from_iter(variants.iter().map(|name| name.as_deref().unwrap_or("those with no variant")));
    format!("{} for {}", verdict.in_words(), names.join(" and "))
}
