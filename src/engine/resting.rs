//! Decides which of an object's large annotations are kept between judgements. Of the others, only digests are.

use std::collections::BTreeSet;

use serde_json::Value;

use super::judgement::Judgement;
use crate::intent::is_bookkeeping;
use crate::model::Source;
use crate::model::large_values::{annotations_of, digest_of};

/// The annotations that the object's sources declare. Each that is large has to be known to compare a digest with it.
pub fn declared_values(judgement: &Judgement) -> Vec<String> {
    let baseline = judgement.comparison.baseline.as_ref().map(|baseline| baseline.document());
    let intent = judgement.intent().into_iter().flat_map(|intent| intent.upcoming.iter().chain([&intent.document]));
    intent.chain(&baseline).flat_map(annotations_of).map(str::to_owned).collect()
}

/// The digests of the values that a later judgement, a revert or a recreate can need.
pub fn needed_digests(judgement: &Judgement) -> BTreeSet<String> {
    let may_be_recreated = judgement.comparison.resolved.source().is_some_and(|source| source <= Source::Profile);
    let live = judgement.live.object.metadata.annotations.iter();
    let live = live.filter(|(key, _)| may_be_recreated || is_bookkeeping(key)).map(|(_, value)| value.as_str());
    let delegations = judgement.details.exceptions.delegations.iter();
    let delegated = delegations.filter_map(|delegation| delegation.finding.actual.as_ref().and_then(Value::as_str));
    let declared = declared_values(judgement);
    live.chain(delegated).chain(declared.iter().map(String::as_str)).filter_map(digest_of).collect()
}
