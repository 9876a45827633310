//! One read-only pass over the cluster, through the same engine that the daemon runs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::lists::{self, Lists};
use super::output::{self, spinner};
use crate::cluster::Api;
use crate::config::Config;
use crate::drift::Finding;
use crate::engine::{Engine, Input, Judgement, Query, Scope};
use crate::intent::manifest::Manifest;
use crate::journal::Fact;
use crate::kinds::Key;
use crate::manifests::{Depth, Library, Scan};
use crate::model::{Mode, Source};
use crate::records::{Content, RecordKind, Stored};
use crate::settings;
use crate::watch::{Topic, WatchEvent};

pub type Declarations = Vec<(Key, Option<Manifest>)>;

#[derive(clap::Args)]
pub struct ManifestArgs {
    /// A manifest file, a folder of them, or - for standard input; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Whether to read the subfolders of a folder too [default: true]
    #[arg(short = 'R', long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    recursive: Option<bool>,
}

impl ManifestArgs {
    /// Reads these manifests and those that `config` names. Any error in them is the command's.
    pub fn read(&self, config: &Config, namespace: &str) -> Result<Declarations> {
        let Some((_, scan)) = self.scan(config, namespace) else { return Ok(Vec::new()) };
        require_no_errors(&scan)?;
        Ok(scan.changes)
    }

    /// `None` if no path is named.
    pub fn scan(&self, config: &Config, namespace: &str) -> Option<(Library, Scan)> {
        let paths: Vec<_> = self.paths.iter().chain(&config.intent.manifests).cloned().collect();
        if paths.is_empty() {
            return None;
        }
        let progress = spinner("reading manifests");
        let depth = if self.recursive.unwrap_or(config.intent.recursive) { Depth::Recursive } else { Depth::TopLevel };
        let mut library = Library::new(paths, depth, namespace.to_owned());
        let scan = library.scan();
        progress.finish_and_clear();
        scan.skipped.iter().for_each(|skipped| output::note(skipped));
        Some((library, scan))
    }
}

pub fn require_no_errors(scan: &Scan) -> Result<()> {
    const SHOWN: usize = 20;
    let more =
        scan.errors.len().checked_sub(SHOWN).filter(|more| *more > 0).map(|more| format!("and {more} more").into());
    let errors: Vec<_> = scan.errors.iter().take(SHOWN).cloned().chain(more).collect();
    if !errors.is_empty() {
        bail!("{}", errors.join("\n"));
    }
    Ok(())
}

pub struct Survey {
    pub api: Api,
    pub engine: Engine,
    /// Profile files, releases and records that could not be read.
    pub unreadable: Vec<String>,
    /// What the daemon's `Drift` objects hold against a baseline. The engine replaces that by what it finds itself.
    stored: BTreeMap<Key, Vec<Finding>>,
}

impl Survey {
    /// Someone has asked, so a namespace that is `off` is judged too.
    pub const EVERYTHING: Scope =
        Scope { follows_flux_labels: true, keeps_every_value: true, least_mode: Mode::Audit, ..Scope::DEFAULT };
    pub const MANIFESTS_ONLY: Scope = Scope { reads_cluster_intent: false, ..Self::EVERYTHING };

    /// Lists what `config.watch` selects, and judges it.
    pub async fn take(api: Api, config: Config, declarations: Declarations, scope: Scope) -> Self {
        let (profiles, errors) =
            if scope.reads_cluster_intent { settings::profiles(&config) } else { Default::default() };
        let scope = Scope { server_minor: api.server_minor, ..scope };
        let mut engine = Engine::new(config, profiles, scope, api.now());
        engine.apply(Input::Manifests(declarations), api.now());
        let mut lists = Lists::new(&api);
        let mut stored = BTreeMap::new();
        loop {
            engine.step(usize::MAX, api.now());
            lists.start(engine.take_watch_requests());
            let Some((id, event)) = lists.next().await else { break };
            if let (Topic::Records(RecordKind::Drift), WatchEvent::Put(json)) = (&id.topic, &event) {
                stored.extend(findings_against_baseline(json));
            }
            engine.apply(Input::Watch(id, event), api.now());
        }
        let mut unreadable: Vec<_> = errors.iter().map(ToString::to_string).collect();
        for numbered in engine.take_journal() {
            if let Fact::Unreadable { reason } = numbered.entry.fact {
                unreadable.push(reason);
            }
        }
        Self { api, engine, unreadable, stored }
    }

    pub fn query(&self) -> Query<'_> {
        self.engine.query()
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

    /// Whether the daemon reports anything against the object's baseline.
    pub fn is_reported(&self, key: &Key) -> bool {
        self.stored.contains_key(key)
    }

    /// What the daemon reports against the object's baseline, as far as the live values are still the same.
    pub fn reported(&self, Judgement { key, live, is_present, .. }: &Judgement) -> Vec<&Finding> {
        let is_current = |it: &&Finding| *is_present && key.kind.same(&it.path, it.actual.as_ref(), live.get(&it.path));
        self.stored.get(key).into_iter().flatten().filter(is_current).collect()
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

/// The engine names a record that cannot be read, so here it only counts as none.
fn findings_against_baseline(json: &str) -> Option<(Key, Vec<Finding>)> {
    let stored: Stored<'_> = serde_json::from_str(json).ok()?;
    let (Content::Drift(drift), _) = stored.read(RecordKind::Drift).ok()? else { return None };
    let findings: Vec<_> = drift.findings().filter(|finding| finding.source == Source::Baseline).cloned().collect();
    (!findings.is_empty()).then_some((stored.key()?, findings))
}
