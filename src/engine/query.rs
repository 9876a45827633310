//! Answers the questions that commands ask of the engine. It holds only shared references, so it changes nothing.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::context::Context;
use super::decide;
use super::forecast::{Forecast, Proposal, forecast};
use super::gauges::{self, Gauges};
use super::judge::judge;
use super::judgement::Judgement;
use super::objects::Retention;
use super::unread::{self, UnreadSource};
use crate::config::Config;
use crate::drift::{Finding, Undeclared};
use crate::intent::Baseline;
use crate::kinds::{Key, Kind, Kinds};
use crate::managers::{Authors, Classifier};
use crate::model::{Hold, Mode, Path, Source};
use crate::records::{Acceptance, Record, RecordKind, RecordWrite};
use crate::revert::{Decision, Initiative, Pause, RevertRequest};
use crate::review::Review;
use crate::watch::{Health, Topic, WatchId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    InSync,
    Drifted,
    Missing,
    Unknown,
}

/// Where one object stands, as of its last judgement.
pub struct Inspection<'a> {
    pub key: &'a Key,
    /// `None` for an unmanaged object.
    pub source: Option<Source>,
    pub status: Status,
    pub findings: Vec<&'a Finding>,
    pub hint: Option<&'a str>,
    /// The hold that the daemon last stored, which may rest on what only it knows.
    pub stored_hold: Option<Hold>,
    /// What could not be read.
    pub problem: Option<String>,
    /// Its intent is a baseline that was learned just now, from the object alone.
    pub lacks_history: bool,
    pub undeclared: Option<&'a Undeclared>,
    /// False if the selector or the mode `off` leaves it out, so that `status` says nothing.
    pub is_audited: bool,
}

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub(super) context: Context<'a>,
}

impl<'a> Query<'a> {
    /// Every object that exists or should.
    pub fn inspections(self) -> impl Iterator<Item = Inspection<'a>> {
        self.context.objects.iter().filter_map(move |(key, _)| self.inspection(key))
    }

    pub fn inspection(self, key: &Key) -> Option<Inspection<'a>> {
        let (key, state) = self.context.objects.get_with_key(key)?;
        let (drift, source) = (state.drift(), state.conclusion().source);
        let mut findings: Vec<_> = drift.into_iter().flat_map(|drift| drift.findings()).collect();
        let unknown_reason = self.context.unknown_reason(key, state);
        let problems = state.details().into_iter().flat_map(|details| &details.problems);
        let problems: Vec<_> = unknown_reason.iter().chain(problems.map(|problem| &problem.message)).cloned().collect();
        let status = match state.is_present() {
            _ if unknown_reason.is_some() => Status::Unknown,
            true if !findings.is_empty() => Status::Drifted,
            true if !problems.is_empty() => Status::Unknown,
            true => Status::InSync,
            false if findings.iter().any(|finding| finding.is_missing_object()) => Status::Missing,
            false if state.details().is_some_and(|details| !details.ignored.is_empty()) => Status::InSync,
            false => return None,
        };
        if !state.is_present() {
            findings.clear();
        }
        let has_record = self.context.records.resource_version(RecordKind::Baseline, key).is_some();
        Some(Inspection {
            hint: drift.and_then(|drift| drift.hint.as_deref()),
            stored_hold: drift.and_then(|drift| drift.hold),
            problem: (!problems.is_empty()).then(|| problems.join("; ")),
            lacks_history: source == Some(Source::Baseline) && !has_record,
            undeclared: state.undeclared(),
            is_audited: state.conclusion().retention != Retention::Frozen,
            key,
            source,
            status,
            findings,
        })
    }

    /// The watches that gave nothing, and why.
    pub fn unseen(self) -> impl Iterator<Item = (&'a WatchId, &'a Health)> {
        self.context
            .view
            .watches()
            .iter()
            .filter(|(_, watch)| !watch.has_content())
            .map(|(id, watch)| (id, watch.health()))
    }

    /// The same, for the audited kinds alone.
    pub fn unlisted_kinds(self) -> impl Iterator<Item = (&'a WatchId, &'a Health)> {
        self.unseen().filter(|(id, _)| matches!(id.topic, Topic::Objects(_)))
    }

    /// The namespaces that records are kept in, or `None` for all of them.
    pub fn record_places(self) -> Vec<Option<String>> {
        let watches =
            self.context.view.watches().iter().filter(|(id, _)| id.topic == Topic::Records(RecordKind::Drift));
        watches.map(|(id, _)| id.namespace.as_deref().map(str::to_owned)).collect()
    }

    /// Whether the object's kind and namespace have been listed.
    pub fn covers(self, key: &Key) -> bool {
        self.context.view.watches().is_listed(Topic::Objects(key.kind), &key.namespace)
    }

    pub fn has_listed_objects(self) -> bool {
        self.context.view.watches().has_objects()
    }

    /// Why not everything is listed, fresh and judged.
    pub fn unreadiness(self) -> Option<String> {
        self.context.unreadiness()
    }

    /// The pause in force that the object's annotation asks for, or did.
    pub fn annotated_pause(self, key: &Key) -> Option<&'a Pause> {
        self.context.objects.get(key)?.details()?.activity.pause.as_ref()
    }

    /// The pauses in force on an object and on its namespace.
    pub fn pauses(self, key: &Key, now: Timestamp) -> impl Iterator<Item = Pause> {
        self.annotated_pause(key)
            .cloned()
            .into_iter()
            .chain(self.context.view.pauses_around(key, now).into_iter().flatten())
    }

    pub fn config(self) -> &'a Config {
        self.context.view.config()
    }

    pub fn kinds(self) -> &'a Kinds {
        self.context.view.kinds()
    }

    pub fn audited_kinds(self) -> Vec<Kind> {
        self.kinds().named(&self.config().watch.kinds)
    }

    /// The daemon's namespace, which holds what is stored of cluster-scoped objects.
    pub fn own_namespace(self) -> &'a str {
        self.context.view.own_namespace()
    }

    pub fn is_autoscaled(self, key: &Key) -> bool {
        self.context.view.is_autoscaled(key)
    }

    /// The field managers of the object's author, and of deployers.
    pub fn authors(self, Judgement { comparison, live, .. }: &Judgement) -> Vec<String> {
        let classifier = comparison.classifier(self.context.view, live);
        let learned = Authors::of(live, classifier.roles);
        let classifier = Classifier { authors: classifier.authors.or(learned.as_ref()), ..classifier };
        live.object.writers().filter(|entry| classifier.is_author(entry)).map(|entry| entry.manager.clone()).collect()
    }

    /// Whether anything is known of the object, if only a record.
    pub fn knows(self, key: &Key) -> bool {
        self.context.objects.get(key).is_some()
    }

    pub fn mode(self, namespace: &str) -> (Mode, &'static str) {
        self.context.view.mode(namespace)
    }

    /// Whether an object differs from its manifest where reverts are on or being tried, whatever holds it for now.
    pub fn may_revert_to_a_manifest(self) -> bool {
        self.context.objects.iter().any(|(key, state)| {
            let differs = state.drift().is_some_and(|drift| drift.findings().any(|it| it.source == Source::Manifest));
            differs && self.mode(&key.namespace).0 >= Mode::DryRun
        })
    }

    pub fn gauges(self, now: Timestamp) -> Gauges<'a> {
        gauges::gather(self.context, now)
    }

    /// All that a judgement of the object would find now; `None` if it cannot be judged.
    pub fn explain(self, key: &Key, now: Timestamp) -> Option<Judgement> {
        judge(self.context, key, self.context.objects.get(key)?, None, now).ok()
    }

    /// The source that may say more of the object than the one that it was judged by, and that could not be read.
    pub fn unread_source(self, key: &Key, now: Timestamp) -> Option<UnreadSource> {
        let state = self.context.objects.get(key)?;
        // Judging an object again is slow, and needless where everything could be read.
        let is_all_read =
            self.config().watch.namespaces.is_empty() && self.unseen().all(|(_, it)| *it == Health::NotServed);
        if is_all_read || state.conclusion().source.is_some_and(|source| source <= Source::Helm) {
            return None;
        }
        unread::find(self.context, &self.explain(key, now)?)
    }

    pub fn forecast(self, review: &Review, proposal: Proposal, now: Timestamp) -> Option<Forecast> {
        forecast(self.context, review, proposal, now)
    }

    /// What the guards say, and the write that would follow from it; `None` if nothing has drifted.
    pub fn propose(self, judgement: &Judgement, initiative: Initiative) -> Option<(Decision, RevertRequest)> {
        if judgement.details.drift.fields.is_empty() {
            return None;
        }
        let decision = decide::decision(self.context, judgement, initiative);
        let request = decide::request(self.context, judgement, &decision);
        Some((decision, request))
    }

    /// The write that makes the live values of a baseline's drifted fields expected, and those fields. It is `None`
    /// if there is nothing to accept, and an error if the object's `Baseline` must not be replaced. `reported` is what
    /// the daemon has found against the baseline, which this engine may not if it reads a further source. An
    /// undeclared object gets its first baseline.
    pub fn accept(
        self,
        judgement: &Judgement,
        reported: &[&Finding],
        author: Option<&str>,
    ) -> Result<Option<(RecordWrite, Vec<Path>)>, String> {
        let Judgement { key, live, details, now, .. } = judgement;
        let learned = details.drift.findings().filter(|finding| finding.source == Source::Baseline);
        let fields: BTreeSet<_> = learned.chain(reported.iter().copied()).map(|finding| finding.path.clone()).collect();
        let fields = Vec::from_iter(fields);
        let is_undeclared = details.activity.undeclared.is_some();
        if fields.is_empty() && author.is_none() && !is_undeclared {
            return Ok(None);
        }
        if key.kind.is_secret() {
            return Err("nothing is stored of a Secret; deploy it again, or add an ignore rule".to_owned());
        }
        let Some(mut record) = self.context.objects.get(key).and_then(|state| state.baseline_record()) else {
            return Ok(None);
        };
        if is_undeclared {
            (record.baseline, record.activity.undeclared) = (Some(Baseline::accepted(live)), None);
        }
        let Some(baseline) = &mut record.baseline else { return Ok(None) };
        baseline.accept(&fields, author, live);
        record.activity.accepted =
            Some(Acceptance { at: *now, fields: fields.clone(), author: author.map(str::to_owned) });
        let write = self.context.records.write(RecordKind::Baseline, key, Some(&Record::Baseline(Box::new(record))))?;
        Ok(Some((write, fields)))
    }
}
