//! `check -o json`. Its keys are a promise to scripts: add to them, never rename one.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::coverage::{Coverage, Skip};
use super::fleet::Fleet;
use super::report::{Report, Verdict};
use crate::drift::{Cause, Finding};
use crate::engine::Status;
use crate::kinds::{Key, Kind};
use crate::model::{Path, Source};

#[derive(Default, Serialize)]
pub struct Document<'a> {
    /// `None` for several.
    cluster: Option<&'a str>,
    time: Timestamp,
    objects: Vec<Object<'a>>,
    /// The sum over the clusters.
    coverage: Coverage,
    undeclared: Vec<Undeclared<'a>>,
    deleted: Vec<Deleted<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unmanaged: Option<Vec<Name<'a>>>,
    clusters: Vec<Cluster<'a>>,
}

#[derive(Serialize)]
struct Cluster<'a> {
    cluster: &'a str,
    /// Why it was not checked.
    error: Option<&'a str>,
    coverage: Option<&'a Coverage>,
    notes: &'a [String],
}

#[derive(Serialize)]
struct Name<'a> {
    cluster: &'a str,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    fallback: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cause_uncertain: bool,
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
    cause: Cause,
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
        cause: finding.cause,
    }
}

pub fn of(fleet: &Fleet, lists_unmanaged: bool) -> Document<'_> {
    let mut document = Document {
        cluster: fleet.reports().next().filter(|_| !fleet.names_clusters).map(|report| report.cluster.as_str()),
        time: fleet.reports().map(|report| report.time).min().unwrap_or_else(Timestamp::now),
        unmanaged: lists_unmanaged.then(Vec::new),
        ..Document::default()
    };
    for outcome in &fleet.outcomes {
        match outcome {
            Ok(report) => document.add(fleet, report),
            Err((cluster, error)) => {
                document.coverage.unseen.push(format!("{cluster}: {error}"));
                document.clusters.push(Cluster { cluster, error: Some(error), coverage: None, notes: &[] });
            }
        }
    }
    document
}

impl<'a> Document<'a> {
    fn add(&mut self, fleet: &Fleet, report: &'a Report) {
        let Report { cluster, coverage, notes, .. } = report;
        let name = |key: &'a Key| Name { cluster, kind: key.kind, namespace: &key.namespace, name: &key.name };
        self.objects.extend(report.objects.iter().map(|verdict: &'a Verdict| Object {
            name: name(&verdict.key),
            source: verdict.source,
            status: verdict.status,
            fields: verdict.findings.iter().map(field).collect(),
            problem: verdict.problem.as_deref(),
            hint: verdict.hint.as_deref(),
            fallback: verdict.fallback.as_deref(),
            cause_uncertain: verdict.has_uncertain_cause,
        }));
        for (key, it) in &report.undeclared {
            self.undeclared.push(Undeclared { name: name(key), actor: &it.creator, exposed: !it.exposures.is_empty() });
        }
        self.deleted.extend(report.deleted.iter().map(|(key, time)| Deleted { name: name(key), time: *time }));
        if let Some(unmanaged) = &mut self.unmanaged {
            unmanaged.extend(report.unmanaged.iter().map(name));
        }
        self.clusters.push(Cluster { cluster, error: None, coverage: Some(coverage), notes });

        let sum = &mut self.coverage;
        for (source, count) in &coverage.by_source {
            *sum.by_source.entry(*source).or_default() += count;
        }
        sum.no_history += coverage.no_history;
        sum.unmanaged += coverage.unmanaged;
        sum.unseen.extend(coverage.unseen.iter().map(|what| fleet.labelled(report, what)));
        let labelled = |skip: &Skip| Skip { count: skip.count, reason: fleet.labelled(report, &skip.reason) };
        sum.skipped.extend(coverage.skipped.iter().map(labelled));
    }
}
