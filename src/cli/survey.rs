//! One read-only pass over the cluster, through the same engine that the daemon runs.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::daemons::Daemons;
use super::lists::{self, Lists};
use super::manifests::Declarations;
use crate::cluster::{self, Api};
use crate::config::Config;
use crate::drift::Finding;
use crate::engine::{Engine, Input, Judgement, Name, Query, Scope};
use crate::journal::Fact;
use crate::kinds::{Key, Kind, Kinds};
use crate::model::{Mode, Source, is_name};
use crate::records::{Content, RecordKind, Stored};
use crate::settings;
use crate::watch::{Health, Topic, WatchEvent};

pub struct Survey {
    pub api: Api,
    pub engine: Engine,
    /// Profile files, releases and records that could not be read.
    pub unreadable: Vec<String>,
    /// What the daemon's `Drift` objects hold. The engine replaces that by what it finds itself.
    stored: BTreeMap<Key, Vec<Finding>>,
    /// The namespaces with objects that were listed and not judged.
    passed_over: HashSet<Arc<str>>,
    /// The user may not list Baselines, and the server has them.
    are_baselines_hidden: bool,
}

impl Survey {
    /// The scope of a command, which also judges a namespace whose mode is `off`.
    pub fn everything(kinds: &Kinds) -> Scope {
        let kinds = kinds.clone();
        Scope { kinds, follows_releases: true, keeps_every_value: true, least_mode: Mode::Audit, ..Scope::default() }
    }

    /// Lists what `config.watch` selects, and judges it.
    pub async fn take(api: Api, config: Config, declarations: Declarations, scope: Scope) -> Self {
        let (profiles, errors) =
            if scope.reads_cluster_intent { settings::profiles(&config) } else { Default::default() };
        let own_namespace = daemons_namespace(&api, &config, &scope.kinds).await.into();
        let scope = Scope { server_minor: api.server_minor, own_namespace, ..scope };
        // Without the cluster's own sources, nothing can be said of an object that no manifest declares.
        let declared = (!scope.reads_cluster_intent)
            .then(|| HashSet::<Key>::from_iter(declarations.iter().map(|it| it.0.clone())));
        let mut engine = Engine::new(config, profiles, scope, api.now());
        engine.apply(Input::Manifests(declarations), api.now());
        let mut lists = Lists::new(&api);
        let (mut stored, mut passed_over) = (BTreeMap::new(), HashSet::new());
        loop {
            engine.step(usize::MAX, api.now());
            lists.start(engine.take_watch_requests());
            let Some((id, event)) = lists.next().await else { break };
            if let (Topic::Records(RecordKind::Drift), WatchEvent::Put(json)) = (&id.topic, &event) {
                stored.extend(stored_findings(json, engine.query()));
            }
            if let (Some(declared), Topic::Objects(kind), WatchEvent::Put(json)) = (&declared, &id.topic, &event)
                && let Some(key) = key_of(*kind, json).filter(|key| !declared.contains(key))
            {
                passed_over.insert(Arc::clone(&key.namespace));
                continue;
            }
            engine.apply(Input::Watch(id, event), api.now());
        }
        let mut unreadable: Vec<_> = errors.iter().map(ToString::to_string).collect();
        for entry in engine.take_journal() {
            if let Fact::Unreadable { reason } = entry.fact {
                unreadable.push(reason);
            }
        }
        let mut survey = Self { api, engine, unreadable, stored, passed_over, are_baselines_hidden: false };
        if survey.is_forbidden(|topic| *topic == Topic::Records(RecordKind::Baseline)) {
            survey.are_baselines_hidden = cluster::serves_baselines(&survey.api).await.unwrap_or(true);
        }
        survey
    }

    pub fn query(&self) -> Query<'_> {
        self.engine.query()
    }

    pub fn has_objects_in(&self, namespace: &str) -> bool {
        self.passed_over.contains(namespace) || self.query().inspections().any(|it| *it.key.namespace == *namespace)
    }

    /// Whether the user may not list one of the topics that `test` accepts.
    pub fn is_forbidden(&self, test: impl Fn(&Topic) -> bool) -> bool {
        self.query().unseen().any(|(id, health)| test(&id.topic) && *health == Health::Forbidden)
    }

    /// Fails if a list that every judgement needs did not come through.
    pub fn complete(self) -> Result<Self> {
        lists::require_answers(self.query().unseen())?;
        Ok(self)
    }

    pub fn explain(&self, key: &Key) -> Result<Judgement> {
        self.query().explain(key, self.api.now()).ok_or_else(|| {
            let problem = self.query().inspection(key).and_then(|inspection| inspection.problem);
            anyhow::anyhow!("{key} could not be judged{}", problem.map(|why| format!(": {why}")).unwrap_or_default())
        })
    }

    /// Says so if the object was judged by a weaker source than one that could not be read.
    pub fn fallback(&self, key: &Key) -> Option<String> {
        let unread = self.query().unread_source(key, self.api.now())?;
        match (unread.source, self.query().inspection(key)?.source) {
            (Source::Baseline, _) if !self.are_baselines_hidden => None,
            (Source::Baseline, _) | (_, None) => Some(unread.reason),
            (_, Some(source)) => Some(format!("judged by its {source} alone, because {}", unread.reason)),
        }
    }

    /// What the daemon has found wrong with the object, if it may be read.
    pub fn stored(&self, key: &Key) -> &[Finding] {
        self.stored.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn has_read_drifts(&self) -> bool {
        !self.query().unseen().any(|(id, _)| id.topic == Topic::Records(RecordKind::Drift))
    }

    /// The objects that the daemon reports as missing by a source which this survey has not read, and what to say of each.
    pub fn missing_unseen(&self) -> impl Iterator<Item = (&Key, Source, &'static str)> {
        let lacks_releases = self.is_forbidden(|topic| *topic == Topic::Releases);
        let lacks_owners = self.is_forbidden(|topic| matches!(topic, Topic::Related(_)));
        let gone =
            self.stored.iter().filter(|(key, _)| self.query().covers(key) && self.query().inspection(key).is_none());
        gone.filter_map(move |(key, findings)| {
            let source = findings.iter().find(|finding| finding.is_missing_object())?.source;
            let reason = match source {
                Source::Manifest => "it is missing, and a manifest of the daemon's declares it: pass it with -f",
                Source::Helm if lacks_releases => "the daemon reports it missing, and its Helm release cannot be read",
                Source::Profile if lacks_owners => "the daemon reports it missing, and its owner cannot be read",
                _ => return None,
            };
            Some((key, source, reason))
        })
    }

    /// Whether the daemon reports anything against a source that a survey may judge differently or not at all.
    pub fn is_reported(&self, key: &Key) -> bool {
        let has = |source| self.stored(key).iter().any(|finding| finding.source == source);
        let is_current = || self.explain(key).is_ok_and(|it| !self.reported_by_manifest(&it).is_empty());
        has(Source::Baseline) || (has(Source::Manifest) && is_current())
    }

    /// What the daemon reports against the object's baseline, as far as the live values are still the same.
    pub fn reported(&self, judgement: &Judgement) -> Vec<&Finding> {
        self.reported_against(Source::Baseline, judgement)
    }

    /// The same for a manifest that this survey has not been given.
    pub fn reported_by_manifest(&self, judgement: &Judgement) -> Vec<&Finding> {
        let has_manifest = judgement.comparison.resolved.source() == Some(Source::Manifest);
        if has_manifest { Vec::new() } else { self.reported_against(Source::Manifest, judgement) }
    }

    fn reported_against(&self, source: Source, Judgement { key, live, is_present, .. }: &Judgement) -> Vec<&Finding> {
        let is_current = |it: &&Finding| *is_present && key.kind.same(&it.path, it.actual.as_ref(), live.get(&it.path));
        self.stored(key).iter().filter(|it| it.source == source).filter(is_current).collect()
    }

    /// Those of [`reported`](Self::reported) that a source which the daemon does not read finds in order.
    pub fn reported_only_by_daemon(&self, judgement: &Judgement) -> Vec<&Finding> {
        let found = || judgement.details.drift.findings().chain(judgement.ignored.iter().map(|(finding, _)| finding));
        let has_other_source =
            |it: &Finding| judgement.intent().is_some_and(|own| own.source_of(&it.path) != it.source);
        let mut reported = self.reported(judgement);
        reported.retain(|it| has_other_source(it) && !found().any(|own| own.path.overlaps(&it.path)));
        reported
    }
}

/// The namespace that holds the records of cluster-scoped objects.
async fn daemons_namespace(api: &Api, config: &Config, kinds: &Kinds) -> String {
    let Some(kind) = kinds.all().find(|kind| !kind.is_namespaced()) else { return api.default_namespace().to_owned() };
    let daemons = Daemons::list(api).await;
    let published = daemons.in_charge(None, Some(kind)).first().map(|daemon| daemon.status.namespace.as_str());
    config.leader.namespace_or(published.filter(|name| is_name(name)).unwrap_or(api.default_namespace())).to_owned()
}

/// Reads only the name, which takes a small part of the time that judging the object would.
fn key_of(kind: Kind, json: &str) -> Option<Key> {
    Name::of(json).map(|Name { namespace, name }| Key::new(kind, namespace, &name))
}

/// The engine names a record that cannot be read, so here it only counts as none.
fn stored_findings(json: &str, query: Query<'_>) -> Option<(Key, Vec<Finding>)> {
    let stored: Stored<'_> = serde_json::from_str(json).ok()?;
    let (Content::Drift(drift), _) = stored.read(RecordKind::Drift).ok()? else { return None };
    Some((stored.key(query.kinds(), query.own_namespace())?, drift.findings().cloned().collect()))
}
