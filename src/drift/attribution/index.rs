//! What is known of an object, arranged so that attributing one difference takes no pass over all the others.

use std::cell::OnceCell;

use crate::drift::exceptions::{DeferralReason, Exceptions};
use crate::drift::finding::Finding;
use crate::drift::ledger::{Drift, Field};
use crate::intent::Intent;
use crate::kinds::Indexed;
use crate::model::{Path, PathMap};

pub struct Index<'a> {
    pub(super) open: PathMap<&'a Field>,
    pub(super) ignored: PathMap<&'a Finding>,
    pub(super) delegated: PathMap<&'a Finding>,
    /// Where the intent does not know the expected value.
    pub(super) unknown: PathMap,
    deferred: PathMap<DeferralReason>,
    // The rest is worked out when a finding first needs it.
    pub(super) last_applied: OnceCell<Option<Indexed>>,
    pub(super) overridden_release: OnceCell<Option<Indexed>>,
    /// Where the previous version and the last good one differ from the intent, apart from what the server allocated.
    pub(super) unexpected: [OnceCell<PathMap>; 2],
    /// The positions of the change's writers that some difference shows.
    pub(super) visible_writers: OnceCell<Vec<usize>>,
}

impl<'a> Index<'a> {
    pub fn new(open: &'a Drift, ignored: &'a [Finding], exceptions: &'a Exceptions, intent: Option<&Intent>) -> Self {
        let (last_applied, overridden_release, unexpected, visible_writers) = Default::default();
        Self {
            open: open.fields.iter().map(|field| (&field.finding.path, field)).collect(),
            ignored: ignored.iter().map(|finding| (&finding.path, finding)).collect(),
            delegated: exceptions.delegations.iter().map(|it| (&it.finding.path, &it.finding)).collect(),
            unknown: PathMap::of(intent.into_iter().flat_map(|intent| &intent.unknown)),
            deferred: exceptions.deferrals.iter().map(|it| (&it.path, it.reason)).collect(),
            last_applied,
            overridden_release,
            unexpected,
            visible_writers,
        }
    }

    pub(super) fn defers(&self, path: &Path, reason: DeferralReason) -> bool {
        self.deferred.overlapping(path).any(|other| *other == reason)
    }
}
