//! Remembers what an edit made the server clear, such as node ports, so that the revert can give it back.

use super::context::Case;
use crate::drift::{Drift, Finding, Wipe};
use crate::kinds::Indexed;

/// The first edit among the open findings that has cleared values which `intended` cannot give back.
pub fn wipe(Case { key, state, change, .. }: Case<'_>, drift: &Drift, intended: &Indexed) -> Option<Wipe> {
    let earlier = state.details().and_then(|details| details.exceptions.wipe.as_ref());
    if let Some(open) = earlier.filter(|wipe| drift.field(&wipe.path).is_some()) {
        return Some(open.clone());
    }
    let (change, _) = change.filter(|_| !key.kind.is_discovered())?;
    let is_new_edit = |finding: &&Finding| {
        finding.path.spec_field().is_some() && finding.evidence.exists() && change.touches(&finding.path)
    };
    let edit = drift.findings().filter(is_new_edit).max_by_key(|finding| key.kind.brings_defaults(&finding.path))?;
    let cleared = change.differences.iter().filter(|it| it.actual.is_none() && it.path.spec_field().is_some());
    let is_lost = cleared.flat_map(|it| change.before.leaves(&it.path)).any(|leaf| intended.at(&leaf).is_none());
    is_lost.then(|| Wipe { path: edit.path.clone(), spec_before: change.before.normalized["spec"].clone() })
}
