//! What a check of one cluster has found.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::coverage::Coverage;
use crate::cli::output::Output;
use crate::drift::{Finding, Undeclared};
use crate::engine::Status;
use crate::kinds::Key;
use crate::model::Source;

pub struct Report {
    /// Safe to print. It is empty in a pod whose configuration names no cluster.
    pub cluster: String,
    pub time: Timestamp,
    pub objects: Vec<Verdict>,
    pub coverage: Coverage,
    pub undeclared: Vec<(Key, Undeclared)>,
    /// The objects that are still gone, each with the time at which its last deletion was recorded.
    pub deleted: BTreeMap<Key, Timestamp>,
    pub unmanaged: Vec<Key>,
    /// Empty unless that format is asked for.
    pub diff: Output,
    pub notes: Vec<String>,
}

pub struct Verdict {
    pub key: Key,
    pub source: Option<Source>,
    pub status: Status,
    pub findings: Vec<Finding>,
    /// What could not be read, so that the verdict cannot be relied on.
    pub problem: Option<String>,
    /// Which stronger source could not be read.
    pub fallback: Option<String>,
    pub hint: Option<String>,
    pub lacks_history: bool,
    /// Some field was never deployed or else was removed by hand, and nothing shows which.
    pub has_uncertain_cause: bool,
}

impl Verdict {
    pub fn unknown(key: &Key, problem: &str) -> Self {
        let (source, findings, fallback, hint, lacks_history, has_uncertain_cause) = Default::default();
        let (key, status, problem) = (key.clone(), Status::Unknown, Some(problem.to_owned()));
        Self { key, source, status, findings, problem, fallback, hint, lacks_history, has_uncertain_cause }
    }
}
