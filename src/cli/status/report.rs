//! What `status` shows. Its JSON keys are a promise to scripts: add to them, never rename one.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::cli::daemons::{Daemon, Daemons};
use crate::cli::kinds;
use crate::cli::survey::Survey;
use crate::cluster::Api;
use crate::cluster::kinds::Reach;
use crate::config::{Config, Window};
use crate::kinds::{Kind, KindName, Kinds};
use crate::model::Mode;
use crate::revert::Pause;
use crate::status::Coverage;
use crate::watch::Topic;

#[derive(Default, Serialize)]
pub struct Report {
    pub time: Timestamp,
    #[serde(rename = "leading")]
    pub is_leading: bool,
    pub daemons: Vec<DaemonReport>,
    pub modes: Vec<NamespaceMode>,
    pub pauses: Vec<PauseReport>,
    pub windows: Vec<WindowReport>,
    /// What could not be read, so that the lists may lack something.
    pub notes: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct DaemonReport {
    pub name: String,
    pub version: String,
    #[serde(rename = "leading")]
    pub is_leading: bool,
    pub leader: String,
    pub renew_time: Timestamp,
    pub unready: Option<String>,
    pub kinds: Vec<String>,
    pub namespaces: Vec<String>,
    pub coverage: Coverage,
    pub settings: Option<Value>,
}

#[derive(Serialize)]
pub struct NamespaceMode {
    pub namespace: String,
    pub mode: Mode,
    pub from: &'static str,
    /// `None` if no daemon has published itself.
    pub daemon: Option<String>,
}

#[derive(PartialEq, Serialize)]
pub struct PauseReport {
    pub namespace: String,
    /// Both are `None` for the namespace's own pause.
    pub kind: Option<Kind>,
    pub name: Option<String>,
    /// `None` while the pause holds no time.
    pub until: Option<Timestamp>,
    pub reason: String,
}

#[derive(Serialize)]
pub struct WindowReport {
    #[serde(flatten)]
    pub window: Window,
    #[serde(rename = "open")]
    pub is_open: bool,
    /// Of the present opening, or else the next.
    pub start: Timestamp,
    pub end: Timestamp,
    pub daemon: Option<String>,
}

impl Report {
    pub async fn gather(api: &Api, daemons: &Daemons, namespace: Option<&str>) -> Self {
        let describe = |Daemon { name, status, is_leading }: &Daemon| DaemonReport {
            name: name.clone(),
            version: status.version.clone(),
            is_leading: *is_leading,
            leader: status.leader.clone(),
            renew_time: status.renew_time,
            unready: status.unready.clone(),
            kinds: status.kinds.clone(),
            namespaces: status.namespaces.clone(),
            coverage: status.coverage.clone(),
            settings: status.written_settings().ok(),
        };
        let mut report = Self {
            time: api.now(),
            is_leading: !daemons.leading(namespace, None).is_empty(),
            daemons: daemons.watching(namespace, None).into_iter().map(describe).collect(),
            ..Self::default()
        };
        let in_charge = daemons.in_charge(namespace, None);
        if in_charge.is_empty() {
            report.add_namespaces(api, None, Config::default(), namespace).await;
        }
        for daemon in in_charge {
            match daemon.rules_over(&Config::default()) {
                Ok(mut config) => {
                    config.watch.namespaces.clone_from(&daemon.status.namespaces);
                    config.watch.kinds.retain(|name| match name {
                        KindName::Known(kind) => daemon.status.watches(None, Some(*kind)),
                        _ => true,
                    });
                    report.add_namespaces(api, Some(&daemon.name), config, namespace).await;
                }
                Err(why) => _ = report.notes.insert(format!("{why}; its modes, pauses and windows are left out")),
            }
        }
        report
    }

    async fn add_namespaces(&mut self, api: &Api, daemon: Option<&str>, mut config: Config, namespace: Option<&str>) {
        let (now, daemon) = (self.time, daemon.map(str::to_owned));
        for window in config.window.iter().filter(|window| namespace.is_none_or(|name| window.covers(name))) {
            let Some(opening) = window.opening(now) else { continue };
            let (window, is_open, daemon) = (window.clone(), opening.contains(now), daemon.clone());
            self.windows.push(WindowReport { window, is_open, start: opening.start, end: opening.end, daemon });
        }

        // Releases are large, and say nothing of modes and pauses.
        config.intent.helm = false;
        if let Some(name) = namespace {
            config.watch.namespaces = vec![name.to_owned()];
        }
        let kinds = kinds::resolve(api, &config.watch.kinds, Reach::of(&config.watch.namespaces)).await;
        let kinds = kinds.unwrap_or_else(|error| {
            self.notes.insert(format!("{error:#}, so pauses may be left out"));
            Kinds::default()
        });
        let mut survey = Survey::take(api.clone(), config.clone(), Vec::new(), Survey::everything(&kinds)).await;
        if survey.is_forbidden(|topic| *topic == Topic::Namespaces) && config.watch.namespaces.is_empty() {
            let own = api.default_namespace();
            self.notes.insert(format!(
                "you may not list namespaces, so modes and pauses are those of {own}; -n names another"
            ));
            config.watch.namespaces = vec![own.to_owned()];
            survey = Survey::take(api.clone(), config, Vec::new(), Survey::everything(&kinds)).await;
        }

        let query = survey.query();
        let mut hidden = BTreeSet::new();
        for (id, health) in query.unseen() {
            if matches!(id.topic, Topic::Namespaces | Topic::Pauses | Topic::Objects(_)) {
                self.notes.insert(format!("cannot list {id} ({health}), so modes or pauses may be left out"));
            }
            if id.topic == Topic::Namespaces {
                hidden.insert(id);
            }
        }
        let gauges = query.gauges(now);
        for (name, _) in gauges.modes.iter().filter(|(name, _)| !hidden.iter().any(|id| id.covers(name))) {
            let (mode, from) = query.mode(name);
            self.modes.push(NamespaceMode { namespace: name.to_string(), mode, from, daemon: daemon.clone() });
        }
        let of_namespaces = gauges.namespace_pauses.iter().map(|(name, pause)| (*name, None, pause));
        let of_objects = gauges.object_pauses.iter().map(|(key, pause)| (&*key.namespace, Some(key), pause));
        for (namespace, key, Pause { end, reason }) in of_namespaces.chain(of_objects) {
            let (kind, name) = key.map(|key| (key.kind, key.name.to_string())).unzip();
            let pause =
                PauseReport { namespace: namespace.to_owned(), kind, name, until: end.time(), reason: reason.clone() };
            if !self.pauses.contains(&pause) {
                self.pauses.push(pause);
            }
        }
    }

    pub fn namespaces_by_mode(&self) -> BTreeMap<Mode, BTreeSet<&str>> {
        let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
        for NamespaceMode { namespace, mode, .. } in &self.modes {
            groups.entry(*mode).or_default().insert(namespace.as_str());
        }
        groups
    }
}
