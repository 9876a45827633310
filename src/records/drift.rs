//! What a `Drift` object holds, and its conversion to and from the stored format.

use std::error::Error;

use serde_json::{Value, json};

use super::{exposure, v1};
use crate::drift::{Cause, Doubt, Drift, DriftId, Evidence, Expected, Field, Finding, OwnerState, Write};
use crate::journal::{advice, wording};
use crate::kinds::Key;
use crate::managers::{Operation, Writer};
use crate::model::large_values::digest_of;
use crate::model::{Hold, Path, Provenance, Source, digest, size};

/// The stored word for each reason. A word that is not here reads as if there were none.
const EVIDENCE: [(Evidence, &str); 16] = [
    (Evidence::PreviousVersion, "previous-version"),
    (Evidence::LastGoodVersion, "last-good-version"),
    (Evidence::LastApplied, "last-applied"),
    (Evidence::Baseline, "baseline"),
    (Evidence::AuthorsLastWrite, "authors-last-write"),
    (Evidence::ForeignManager, "foreign-manager"),
    (Evidence::SeenBeforeDeletion, "seen-before-deletion"),
    (Evidence::None(Doubt::IntentChanged), "intent-changed"),
    (Evidence::None(Doubt::ReplacedDeploy), "replaced-deploy"),
    (Evidence::None(Doubt::ReplacedIgnored), "replaced-ignored"),
    (Evidence::None(Doubt::UnseenWrite), "unseen-write"),
    (Evidence::None(Doubt::LeftByDeploy), "left-by-deploy"),
    (Evidence::None(Doubt::OtherValueSeen), "other-value-seen"),
    (Evidence::None(Doubt::NoEarlierVersion), "no-earlier-version"),
    (Evidence::None(Doubt::DeletionNotSeen), "deletion-not-seen"),
    (Evidence::None(Doubt::NamespaceDeleted), "namespace-deleted"),
];

/// More could make a record too large for etcd. The rest are found again after a restart.
const MAX_FIELDS: usize = 2000;
/// The same for the values of a discovered kind, such as a ConfigMap's. Past it they are stored as digests.
const MAX_VALUE_BYTES: usize = 512 << 10;

/// The announced part of a drift, in the stored format.
pub struct DriftRecord(pub(super) v1::DriftSpec);

impl DriftRecord {
    /// `None` until some part of the drift has been announced.
    pub fn of(key: &Key, drift: &Drift) -> Option<Self> {
        let findings: Vec<_> = drift.announced().map(|field| &field.finding).collect();
        let first = *findings.first()?;
        let mut room = MAX_VALUE_BYTES;
        let mut fit = |value: &mut Value| match room.checked_sub(size::bytes(value)) {
            Some(left) => room = left,
            None => *value = digest_of(&value.to_string()).map_or_else(|| value.clone(), Value::from),
        };
        let mut fields: Vec<_> =
            drift.announced().take(MAX_FIELDS).map(|field| field_to_v1(field.clone(), drift.preexisting)).collect();
        for field in fields.iter_mut().filter(|_| key.kind.is_discovered()) {
            field.expected.iter_mut().chain(&mut field.actual).for_each(&mut fit);
        }
        Some(Self(v1::DriftSpec {
            id: drift.id.as_ref().map(|id| id.0.clone()).unwrap_or_default(),
            owner_kind: drift.owner_kind.clone(),
            variant: drift.variant.clone(),
            fields,
            hold: drift.hold.map(|hold| hold.word().to_owned()),
            hint: drift.hint.clone(),
            preexisting: drift.preexisting,
            told: drift.last_decision_hash.clone().unwrap_or_default(),
            state: drift.state().word().to_owned(),
            source: first.source.word().to_owned(),
            since: drift.since()?,
            actor: first.actor_name(),
            user: findings.iter().find_map(|finding| finding.write.provenance.user()),
            summary: wording::summary(first, findings.len() - 1),
            hold_message: drift.hold.map(|hold| advice(hold, Some(key), &findings)),
        }))
    }

    /// Changes when the record needs writing.
    pub fn digest(&self) -> u64 {
        digest(&json!(self.0))
    }

    pub(super) fn into_drift(self) -> Result<Drift, Box<dyn Error>> {
        let v1::DriftSpec { id, owner_kind, variant, fields, hold, hint, preexisting, told, .. } = self.0;
        Ok(Drift {
            id: (!id.is_empty()).then_some(DriftId(id)),
            fields: fields.into_iter().map(|field| field_from_v1(field, preexisting)).collect::<Result<_, _>>()?,
            hold: hold.map(|word| Hold::named(&word).ok_or(format!("unknown hold `{word}`"))).transpose()?,
            last_decision_hash: (!told.is_empty()).then_some(told),
            absent_since: None,
            owner_kind,
            variant,
            hint,
            preexisting,
        })
    }
}

/// `is_preexisting` is what the record says of the drift as a whole.
pub(super) fn field_to_v1(field: Field, is_preexisting: bool) -> v1::Field {
    let own_exposure = field.exposure.filter(|own| Some(*own) != exposure::implied_by(&field));
    let Field { finding, seen_at, gap, predates_install, .. } = field;
    let Finding { path, expected, actual, source, cause, write, evidence, immutable, exposes, report_only } = finding;
    let actor = |Writer { manager, operation, is_author }| v1::Actor {
        name: manager,
        applied: operation == Operation::Apply,
        author: is_author,
    };
    v1::Field {
        path: path.to_string(),
        expected_known: expected.is_known(),
        expected: match expected {
            Expected::Value(value) => Some(value),
            Expected::Exists => Some(v1::PRESENT.into()),
            Expected::Absent | Expected::Unknown => None,
        },
        source: source.word().to_owned(),
        actor: write.writer.map(actor),
        cause: match cause {
            Cause::Edited => v1::Cause::Edited,
            Cause::Unapplied => v1::Cause::Unapplied,
        },
        changed_at: write.at,
        version: write.provenance.version,
        users: write.provenance.users,
        matched: evidence.exists(),
        evidence: EVIDENCE.iter().find(|(reason, _)| *reason == evidence).map(|(_, word)| (*word).to_owned()),
        owner_generation: match write.owner {
            OwnerState::Generation(generation) => generation,
            OwnerState::NotReconciled => v1::NOT_RECONCILED,
        },
        actual,
        immutable,
        exposes,
        report_only,
        seen_at,
        gap,
        preexisting: (predates_install != is_preexisting).then_some(predates_install),
        exposure: own_exposure.map(exposure::to_v1),
    }
}

pub(super) fn field_from_v1(field: v1::Field, is_preexisting: bool) -> Result<Field, Box<dyn Error>> {
    let path: Path = field.path.parse()?;
    let expected = match field.expected {
        _ if path.is_missing() => Expected::Exists,
        _ if !field.expected_known => Expected::Unknown,
        value => value.into(),
    };
    // `matched` decides, since an older release may have changed it and the word only explains it.
    let reasons = EVIDENCE.iter().filter(|(reason, _)| reason.exists() == field.matched);
    let evidence = match reasons.into_iter().find(|(_, word)| Some(*word) == field.evidence.as_deref()) {
        Some((reason, _)) => *reason,
        None if field.matched => Evidence::Recorded,
        None => Evidence::None(Doubt::Recorded),
    };
    let writer = field.actor.map(|v1::Actor { name, applied, author }| Writer {
        manager: name,
        operation: if applied { Operation::Apply } else { Operation::Update },
        is_author: author,
    });
    let owner = match field.owner_generation {
        v1::NOT_RECONCILED => OwnerState::NotReconciled,
        generation => OwnerState::Generation(generation),
    };
    let finding = Finding {
        actual: field.actual,
        source: Source::named(&field.source).ok_or(format!("unknown source `{}`", field.source))?,
        cause: match field.cause {
            v1::Cause::Edited => Cause::Edited,
            v1::Cause::Unapplied => Cause::Unapplied,
        },
        write: Write {
            writer,
            at: field.changed_at,
            owner,
            provenance: Provenance { version: field.version, users: field.users },
        },
        immutable: field.immutable,
        exposes: field.exposes,
        report_only: field.report_only,
        path,
        expected,
        evidence,
    };
    let predates_install = field.preexisting.unwrap_or(is_preexisting);
    let read = Field { gap: field.gap, predates_install, ..Field::new(finding, field.seen_at) };
    let own_exposure = field.exposure.map(exposure::from_v1).transpose()?;
    Ok(Field { exposure: own_exposure.or_else(|| exposure::implied_by(&read)), ..read })
}
