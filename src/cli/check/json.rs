//! `check -o json`. Its keys are a promise to scripts: add to them, never rename one.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::besides::Besides;
use super::coverage::Coverage;
use crate::drift::Finding;
use crate::engine::{Inspection, Status};
use crate::kinds::{Key, Kind};
use crate::model::{Path, Source};

#[derive(Serialize)]
pub struct Report<'a> {
    objects: Vec<Object<'a>>,
    coverage: &'a Coverage,
    undeclared: Vec<Undeclared<'a>>,
    deleted: Vec<Deleted<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unmanaged: Option<Vec<Name<'a>>>,
}

#[derive(Serialize)]
struct Name<'a> {
    kind: Kind,
    namespace: &'a str,
    name: &'a str,
}

#[derive(Serialize)]
struct Undeclared<'a> {
    #[serde(flatten)]
    name: Name<'a>,
    actor: &'a str,
    exposed: bool,
}

#[derive(Serialize)]
struct Deleted<'a> {
    #[serde(flatten)]
    name: Name<'a>,
    time: Timestamp,
}

#[derive(Serialize)]
struct Object<'a> {
    #[serde(flatten)]
    name: Name<'a>,
    source: Option<Source>,
    status: Status,
    fields: Vec<Field<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'a str>,
}

#[derive(Serialize)]
struct Field<'a> {
    path: &'a Path,
    expected: Option<&'a Value>,
    actual: Option<&'a Value>,
    actor: Option<&'a str>,
    source: Source,
    expected_known: bool,
    immutable: bool,
    exposes: bool,
}

fn name(key: &Key) -> Name<'_> {
    Name { kind: key.kind, namespace: &key.namespace, name: &key.name }
}

fn field(finding: &Finding) -> Field<'_> {
    Field {
        path: &finding.path,
        expected: finding.expected.value(),
        actual: finding.actual.as_ref(),
        actor: finding.write.manager(),
        source: finding.source,
        expected_known: finding.expected.is_known(),
        immutable: finding.immutable.is_some(),
        exposes: finding.exposes,
    }
}

pub fn report<'a>(
    objects: &'a [Inspection<'a>],
    coverage: &'a Coverage,
    besides: &'a Besides<'a>,
    unmanaged: Option<&'a [&'a Key]>,
) -> Report<'a> {
    let object = |object: &'a Inspection<'a>| Object {
        name: name(object.key),
        source: object.source,
        status: object.status,
        fields: object.findings.iter().copied().map(field).collect(),
        problem: object.problem.as_deref(),
        hint: object.hint,
    };
    let unmanaged = unmanaged.map(|keys| keys.iter().copied().map(name).collect());
    let undeclared = besides.undeclared.iter();
    let undeclared = undeclared.map(|(key, it)| Undeclared {
        name: name(key),
        actor: &it.creator,
        exposed: !it.exposures.is_empty(),
    });
    let deleted = besides.deleted.iter().map(|(key, time)| Deleted { name: name(key), time: *time });
    let objects = objects.iter().map(object).collect();
    Report { objects, coverage, undeclared: undeclared.collect(), deleted: deleted.collect(), unmanaged }
}
