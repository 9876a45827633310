//! Converts exposures and undeclared objects to and from the stored format. Only a leader stores them, after it has
//! announced them.

use std::error::Error;

use super::v1;
use crate::drift::{Cause, Exposure, Field, FieldChange, Undeclared};
use crate::model::{ExposureCause, Provenance};

/// The exposure of a stored field that has none of its own.
pub(super) fn implied_by(field: &Field) -> Option<Exposure> {
    (field.finding.exposes && field.finding.cause == Cause::Edited).then(|| Exposure {
        since: field.since(),
        predates_install: field.predates_install,
        cause: ExposureCause::Drift,
        is_announced: true,
    })
}

pub(super) fn to_v1(Exposure { since, predates_install, cause, .. }: Exposure) -> v1::Exposure {
    v1::Exposure { since, preexisting: predates_install, cause: cause.word().to_owned() }
}

pub(super) fn from_v1(v1::Exposure { since, preexisting, cause }: v1::Exposure) -> Result<Exposure, String> {
    let cause = ExposureCause::named(&cause).ok_or(format!("unknown cause `{cause}`"))?;
    Ok(Exposure { since, predates_install: preexisting, cause, is_announced: true })
}

pub(super) fn undeclared_to_v1(
    Undeclared { creator, since, predates_install, exposures, .. }: Undeclared,
) -> v1::Undeclared {
    let stored = |(FieldChange { path, old, new, actor, provenance }, exposure)| v1::ExposingChange {
        version: provenance.version,
        users: provenance.users,
        path: path.to_string(),
        old: old.value().cloned(),
        exposure: to_v1(exposure),
        new,
        actor,
    };
    v1::Undeclared {
        creator,
        since,
        preexisting: predates_install,
        exposures: exposures.into_iter().map(stored).collect(),
    }
}

pub(super) fn undeclared_from_v1(stored: v1::Undeclared) -> Result<Undeclared, Box<dyn Error>> {
    let v1::Undeclared { creator, since, preexisting, .. } = stored;
    let mut exposures = Vec::new();
    for v1::ExposingChange { path, old, new, actor, exposure, version, users } in stored.exposures {
        exposures.push((
            FieldChange { path: path.parse()?, old: old.into(), new, actor, provenance: Provenance { version, users } },
            from_v1(exposure)?,
        ));
    }
    Ok(Undeclared { creator, since, predates_install: preexisting, is_announced: true, exposures })
}
