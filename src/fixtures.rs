//! What the unit tests share.

use jiff::Timestamp;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::compare::Snapshot;
use crate::drift::{Cause, Evidence, Expected, Field, Finding, OwnerState, Write};
use crate::kinds::Kind;
use crate::kinds::{OpenApi, Resource};
use crate::managers::{Operation, Writer};
use crate::model::{Path, Source};

pub const SERVICE: Kind = Kind::Service;
pub const HPA: Kind = Kind::Hpa;

/// The same cases on every run, unless `PROPERTY_SEED` picks others.
pub fn seeded() -> Config {
    let seed = std::env::var("PROPERTY_SEED").map_or(0x5eed, |text| text.parse().expect("PROPERTY_SEED is a number"));
    Config { rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() }
}

pub fn path(text: &str) -> Path {
    text.parse().unwrap()
}

/// So many seconds into a fixed day.
pub fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

pub fn yaml(text: &str) -> Value {
    crate::decode::yaml(text).unwrap()
}

/// A live object from YAML.
pub fn version(kind: Kind, text: &str) -> Snapshot {
    Snapshot::new(kind, serde_json::from_str(&yaml(text).to_string()).unwrap())
}

/// A person's edit of a manifest's field at second 0, which nothing stops from being reverted.
pub fn finding(field: &str) -> Finding {
    Finding {
        path: path(field),
        expected: Expected::Value("a".into()),
        actual: Some("b".into()),
        source: Source::Manifest,
        cause: Cause::Edited,
        write: Write {
            provenance: Default::default(),
            writer: Some(Writer { manager: "kubectl-edit".to_owned(), operation: Operation::Update, is_author: false }),
            at: Some(at(0)),
            owner: OwnerState::Generation(0),
        },
        evidence: Evidence::PreviousVersion,
        immutable: None,
        exposes: false,
        report_only: false,
    }
}

/// The deletion of a manifest's object at second 0.
pub fn missing_object() -> Finding {
    let edit = finding("missing");
    let write = Write { writer: None, ..edit.write };
    Finding { expected: Expected::Exists, actual: None, evidence: Evidence::SeenBeforeDeletion, write, ..edit }
}

pub fn announced(finding: Finding) -> Field {
    Field::new(finding, at(0))
}

/// The rows of a page's tables that start with code, each cell as the words that it has in backticks.
pub fn documented(page: &str) -> Vec<Vec<Vec<&str>>> {
    let rows = page.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| row.split('|').skip(1).map(|cell| cell.split('`').skip(1).step_by(2).collect()).collect()).collect()
}

/// A kind whose schema leaves its spec open, and that can be scaled.
pub fn discovered(group: &str, kind: &str) -> Kind {
    let schema = serde_json::json!({"x-kubernetes-group-version-kind": [{"group": group, "kind": kind}], "properties": {"spec": {}}});
    let document = serde_json::json!({"components": {"schemas": {"a": schema}}}).to_string();
    let (group, kind) = (group.to_owned(), kind.to_owned());
    let resource = Resource { group, kind, is_namespaced: true, is_scalable: true, ..Resource::default() };
    OpenApi::parse(document.as_bytes()).unwrap().kind(&resource).unwrap().unwrap()
}
