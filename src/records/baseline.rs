//! What a `Baseline` object holds, and its conversion to and from the stored format.

use std::collections::{BTreeMap, HashSet};
use std::error::Error;

use jiff::Timestamp;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use super::drift::{field_from_v1, field_to_v1};
use super::exposure::{undeclared_from_v1, undeclared_to_v1};
use super::{tally, v1};
use crate::drift::{
    Basis, BriefChange, Deferral, DeferralReason, Delegation, Exceptions, Field, History, Undeclared, Wipe,
};
use crate::intent::Baseline;
use crate::managers::{Authors, Claim, Successor};
use crate::model::large_values::{LargeValues, annotations_of, is_digest};
use crate::model::{Object, Packed, Path, Source, digest};
use crate::revert::{Pause, PauseEnd, Reverts};

/// The last `driftwarden accept` of an object.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Acceptance {
    pub at: Timestamp,
    pub fields: Vec<Path>,
    pub author: Option<String>,
}

/// What has happened to an object besides its open drift.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Activity {
    pub accepted: Option<Acceptance>,
    pub pause: Option<Pause>,
    /// A pause that has run out. It counts again if the clock was wrong and is set back.
    pub lapsed_pause: Option<Pause>,
    pub reverts: Option<Reverts>,
    pub history: History,
    /// The kind of controller that `history` is about.
    pub owner_kind: Option<String>,
    pub variant: Option<String>,
    pub undeclared: Option<Box<Undeclared>>,
}

#[derive(Clone, Debug)]
pub struct BaselineRecord {
    /// The last version that was judged, to attribute what changes while no daemon runs.
    pub seen: Packed<Object>,
    /// The [`Object::fingerprint`] of `seen`.
    pub fingerprint: u64,
    pub last_good: LastGood,
    /// Set if the versions have digests in place of their large annotations.
    pub large_values: Option<LargeValues>,
    pub baseline: Option<Baseline>,
    pub owner_generation: i64,
    pub owner_digest: Option<u32>,
    pub exceptions: Exceptions,
    pub activity: Activity,
}

/// The last version that was in sync.
#[derive(Clone, Debug)]
pub enum LastGood {
    Seen,
    Earlier(Packed<Object>),
    Never,
}

impl BaselineRecord {
    /// Changes when the record needs writing.
    pub fn digest(&self) -> u64 {
        let is_in_sync = matches!(self.last_good, LastGood::Seen);
        let exceptions = (!self.exceptions.is_empty()).then(|| json!(self.exceptions));
        let owner = (self.owner_generation, self.owner_digest);
        digest(&(self.fingerprint, is_in_sync, &self.baseline, owner, exceptions, &self.activity))
    }

    pub(super) fn to_v1(&self) -> v1::BaselineSpec {
        let split = |object: &Packed<Object>| {
            let mut object = object.get();
            let is_large = |_: &String, text: &mut String| self.large_values.is_some() && is_digest(text);
            let digests: BTreeMap<_, _> = object.metadata.annotations.extract_if(.., is_large).collect();
            (to_raw_value(&object).expect("every key of an object is a string"), digests)
        };
        let (seen, seen_digests) = split(&self.seen);
        let (good, good_digests) =
            if let LastGood::Earlier(good) = &self.last_good { Some(split(good)) } else { None }.unzip();
        let Activity { accepted, pause, lapsed_pause, reverts, history, owner_kind, variant, undeclared } =
            self.activity.clone();
        let baseline = self.baseline.as_ref().map(baseline_to_v1);
        let in_baseline: HashSet<_> = baseline.iter().flat_map(|baseline| annotations_of(&baseline.document)).collect();
        let others = |values: &LargeValues| values.values().filter(|text| !in_baseline.contains(&**text)).collect();
        v1::BaselineSpec {
            large_annotations: self.large_values.as_ref().map(|values| v1::LargeAnnotations {
                seen: seen_digests,
                good: good_digests.unwrap_or_default(),
                values: others(values),
            }),
            seen,
            in_sync: matches!(self.last_good, LastGood::Seen),
            good,
            baseline,
            owner_generation: self.owner_generation,
            owner_digest: self.owner_digest,
            successor: self.exceptions.successor.clone().map(successor_to_v1),
            wipe: self.exceptions.wipe.clone().map(wipe_to_v1),
            delegated: self.exceptions.delegations.iter().cloned().map(delegation_to_v1).collect(),
            deferred: self.exceptions.deferrals.iter().cloned().map(deferral_to_v1).collect(),
            accepted: accepted.map(|Acceptance { at, fields, author }| v1::Acceptance {
                at,
                fields: texts(&fields),
                author,
            }),
            pause: pause.map(pause_to_v1),
            lapsed_pause: lapsed_pause.map(pause_to_v1),
            reverts: reverts.map(reverts_to_v1),
            undeclared: undeclared.map(|undeclared| undeclared_to_v1(*undeclared)),
            history: history.0.into_iter().map(|(path, tally)| (path.to_string(), tally::to_v1(tally))).collect(),
            owner_kind,
            variant,
        }
    }

    pub(super) fn from_v1(spec: v1::BaselineSpec) -> Result<Self, Box<dyn Error>> {
        let object = |raw: &RawValue, digests: Option<&BTreeMap<String, String>>| {
            let mut object: Object = serde_json::from_str(raw.get())?;
            object.metadata.annotations.extend(digests.cloned().unwrap_or_default());
            Ok::<_, serde_json::Error>(object)
        };
        let large = spec.large_annotations.as_ref();
        let seen = object(&spec.seen, large.map(|large| &large.seen))?;
        let last_good = match spec.good {
            _ if spec.in_sync => LastGood::Seen,
            Some(good) => LastGood::Earlier(Packed::new(&object(&good, large.map(|large| &large.good))?)),
            None => LastGood::Never,
        };
        let mut activity = Activity {
            accepted: None,
            pause: spec.pause.map(pause_from_v1),
            lapsed_pause: spec.lapsed_pause.map(pause_from_v1),
            reverts: spec.reverts.map(reverts_from_v1).transpose()?,
            undeclared: spec.undeclared.map(undeclared_from_v1).transpose()?.map(Box::new),
            history: History::default(),
            owner_kind: spec.owner_kind,
            variant: spec.variant,
        };
        if let Some(v1::Acceptance { at, fields, author }) = spec.accepted {
            activity.accepted = Some(Acceptance { at, fields: paths(&fields)?, author });
        }
        for (path, stored) in spec.history {
            activity.history.0.insert(path.parse()?, tally::from_v1(stored));
        }
        let large_values = large.map(|large| {
            let in_baseline = spec.baseline.iter().flat_map(|baseline| annotations_of(&baseline.document));
            let mut values = LargeValues::default();
            in_baseline.chain(large.values.iter().map(String::as_str)).for_each(|text| _ = values.add(text));
            values
        });
        Ok(Self {
            large_values,
            fingerprint: seen.fingerprint(),
            seen: Packed::new(&seen),
            baseline: spec.baseline.map(baseline_from_v1).transpose()?,
            owner_generation: spec.owner_generation,
            owner_digest: spec.owner_digest,
            exceptions: Exceptions {
                successor: spec.successor.map(successor_from_v1).transpose()?,
                wipe: spec.wipe.map(wipe_from_v1).transpose()?,
                delegations: spec.delegated.into_iter().map(delegation_from_v1).collect::<Result<_, _>>()?,
                deferrals: spec.deferred.into_iter().map(deferral_from_v1).collect::<Result<_, _>>()?,
            },
            last_good,
            activity,
        })
    }
}

fn reverts_to_v1(Reverts { in_a_row, last, fields, opponent, recent }: Reverts) -> v1::Reverts {
    let stored = |(at, BriefChange { path, actor, user, values })| v1::RevertedField {
        at,
        path: path.to_string(),
        actor,
        user,
        values,
    };
    v1::Reverts { in_a_row, last, fields, opponent, recent: recent.into_iter().map(stored).collect() }
}

fn reverts_from_v1(
    v1::Reverts { in_a_row, last, fields, opponent, recent }: v1::Reverts,
) -> Result<Reverts, Box<dyn Error>> {
    let read = |v1::RevertedField { at, path, actor, user, values }| {
        path.parse().map(|path| (at, BriefChange { path, actor, user, values }))
    };
    Ok(Reverts { in_a_row, last, fields, opponent, recent: recent.into_iter().map(read).collect::<Result<_, _>>()? })
}

fn pause_to_v1(Pause { end, reason }: Pause) -> v1::Pause {
    v1::Pause { until: end.exported(), reason }
}

fn pause_from_v1(v1::Pause { until, reason }: v1::Pause) -> Pause {
    Pause { end: PauseEnd::from_exported(until), reason }
}

fn baseline_to_v1(baseline: &Baseline) -> v1::Baseline {
    let Authors { managers, claim, accepted } = baseline.authors().clone();
    let claim = match claim {
        Claim::Controller => v1::Claim::Controller,
        Claim::Deployer => v1::Claim::Deployer,
        Claim::Mark => v1::Claim::Mark,
    };
    v1::Baseline {
        authors: managers,
        claim,
        named: accepted,
        document: baseline.document(),
        unknown: texts(baseline.unknown()),
    }
}

fn baseline_from_v1(stored: v1::Baseline) -> Result<Baseline, Box<dyn Error>> {
    let claim = match stored.claim {
        v1::Claim::Controller => Claim::Controller,
        v1::Claim::Deployer => Claim::Deployer,
        v1::Claim::Mark => Claim::Mark,
    };
    let authors = Authors { managers: stored.authors, claim, accepted: stored.named };
    Ok(Baseline::new(authors, Packed::new(&stored.document), paths(&stored.unknown)?))
}

fn delegation_to_v1(Delegation { finding, basis }: Delegation) -> v1::Delegation {
    let seen_at = finding.write.at.unwrap_or_default();
    let basis = match basis {
        Basis::Rule => v1::Basis::Rule,
        Basis::Status => v1::Basis::Status,
    };
    v1::Delegation { field: field_to_v1(Field::new(finding, seen_at), false), basis }
}

fn delegation_from_v1(v1::Delegation { field, basis }: v1::Delegation) -> Result<Delegation, Box<dyn Error>> {
    let basis = match basis {
        v1::Basis::Rule => Basis::Rule,
        v1::Basis::Status => Basis::Status,
    };
    Ok(Delegation { finding: field_from_v1(field, false)?.finding, basis })
}

fn deferral_to_v1(Deferral { path, declared, reason }: Deferral) -> v1::Deferral {
    let reason = match reason {
        DeferralReason::CopiedEdit => v1::DeferralReason::CopiedEdit,
        DeferralReason::OtherVersion => v1::DeferralReason::OtherVersion,
        DeferralReason::DeployedPast => v1::DeferralReason::DeployedPast,
        DeferralReason::OwnerChanged => v1::DeferralReason::OwnerChanged,
        DeferralReason::UntracedRemoval => v1::DeferralReason::UntracedRemoval,
    };
    v1::Deferral { path: path.to_string(), declared, reason }
}

fn deferral_from_v1(v1::Deferral { path, declared, reason }: v1::Deferral) -> Result<Deferral, Box<dyn Error>> {
    let reason = match reason {
        v1::DeferralReason::CopiedEdit => DeferralReason::CopiedEdit,
        v1::DeferralReason::OtherVersion => DeferralReason::OtherVersion,
        v1::DeferralReason::DeployedPast => DeferralReason::DeployedPast,
        v1::DeferralReason::OwnerChanged => DeferralReason::OwnerChanged,
        v1::DeferralReason::UntracedRemoval => DeferralReason::UntracedRemoval,
    };
    Ok(Deferral { path: path.parse()?, declared, reason })
}

fn successor_to_v1(Successor { manager, time, after }: Successor) -> v1::Successor {
    v1::Successor { manager, time, after: after.word().to_owned() }
}

fn successor_from_v1(v1::Successor { manager, time, after }: v1::Successor) -> Result<Successor, String> {
    Ok(Successor { manager, time, after: Source::named(&after).ok_or(format!("unknown source `{after}`"))? })
}

fn wipe_to_v1(Wipe { path, spec_before }: Wipe) -> v1::Wipe {
    v1::Wipe { path: path.to_string(), spec_before }
}

fn wipe_from_v1(v1::Wipe { path, spec_before }: v1::Wipe) -> Result<Wipe, Box<dyn Error>> {
    Ok(Wipe { path: path.parse()?, spec_before })
}

fn texts(paths: &[Path]) -> Vec<String> {
    paths.iter().map(Path::to_string).collect()
}

fn paths(texts: &[String]) -> Result<Vec<Path>, Box<dyn Error>> {
    Ok(texts.iter().map(|text| text.parse()).collect::<Result<_, _>>()?)
}
