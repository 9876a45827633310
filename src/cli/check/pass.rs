//! Checks one cluster.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::coverage::{Coverage, Skipped};
use super::report::{Report, Verdict};
use super::request::Format;
use super::selection::Selection;
use super::{cause, diff};
use crate::cli::daemons::Daemons;
use crate::cli::manifests::Declarations;
use crate::cli::namespace;
use crate::cli::output::Output;
use crate::cli::survey::Survey;
use crate::cluster::{self, Api};
use crate::config::{Config, Selector};
use crate::engine::{Inspection, Scope, Status};
use crate::journal::wording;
use crate::kinds::Key;
use crate::manifests::LeftOut;
use crate::model::Source;
use crate::watch::Topic;

/// Up to this many namespaces are listed one by one, which needs no right outside them.
const FEW_NAMESPACES: usize = 8;

#[derive(Clone, Default)]
pub struct Manifests {
    pub declarations: Declarations,
    pub left_out: LeftOut,
}

pub struct Pass<'a> {
    pub selection: Selection<'a>,
    pub api: Api,
    pub config: Config,
    pub manifests: Manifests,
    pub cluster: String,
    /// What precedes an object's name in a diff.
    pub prefix: String,
}

impl Pass<'_> {
    pub async fn run(mut self) -> Result<Report> {
        let (selection, args) = (&self.selection, self.selection.args);
        let mut skipped = Skipped::of_manifests(&self.manifests.left_out);
        let assumed = Vec::from_iter(selection.required_namespaces(&self.config.watch));
        self.config.watch = selection.watch(&self.config.watch);
        let (hidden, survey, deletions, daemons) = tokio::join!(
            self.hidden_namespaces(&assumed),
            self.survey(self.manifests.declarations.clone(), selection.scope()),
            self.deletions(),
            Daemons::list(&self.api)
        );
        let (hidden, survey) = (hidden?, survey.complete()?);
        let query = survey.query();

        let is_switched_off = |key: &Key| selection.is_switched_off(query, key);
        let is_wanted = |key: &Key| selection.includes(key) && !is_switched_off(key);
        let (mut objects, mut unmanaged, mut undeclared) = (Vec::new(), Vec::new(), Vec::new());
        if args.is_by_files() {
            skipped.by_selection = selection.declared.iter().filter(|key| !selection.includes(key)).count();
        }
        for inspection in query.inspections().filter(|it| selection.includes(it.key)) {
            let is_declared = !args.is_by_files() || selection.declared.contains(inspection.key);
            if is_switched_off(inspection.key) {
                *skipped.switched_off.entry(inspection.key.namespace.to_string()).or_default() += 1;
            } else if !inspection.is_audited {
                skipped.by_selector += usize::from(is_declared);
            } else {
                let found = inspection.undeclared.filter(|_| selection.scope().reads_cluster_intent);
                undeclared.extend(found.map(|it| (inspection.key.clone(), it.clone())));
                if is_declared {
                    match self.verdict(&survey, &inspection) {
                        Some(verdict) => objects.push(verdict),
                        None => unmanaged.push(inspection.key.clone()),
                    }
                }
            }
        }
        let roles = self.config.roles();
        objects.iter_mut().flat_map(|it| &mut it.findings).for_each(|finding| cause::restore_edit(finding, &roles));
        for (key, _, reason) in
            survey.missing_unseen().filter(|(key, source, _)| *source != Source::Manifest && is_wanted(key))
        {
            objects.push(Verdict::unknown(key, reason));
        }
        selection.require_named_objects(&survey)?;
        self.settle_causes(&mut objects, &daemons).await?;

        let mut coverage = Coverage::new(&survey, &objects, unmanaged.len(), deletions.as_ref().err());
        coverage.skipped = skipped.in_words(&self.config.watch.selector, args.selector.is_some());
        coverage.is_incomplete |= selection.has_gap(query);
        if !args.allow_empty {
            for name in hidden.iter().filter(|name| !survey.has_objects_in(name) && query.has_listed_objects()) {
                coverage.add_blind_spot(namespace::hidden(name));
            }
            let is_narrowed = args.selector.is_some() || (args.is_by_files() && skipped.by_selection > 0);
            if is_narrowed && objects.is_empty() && undeclared.is_empty() {
                coverage.add_blind_spot(
                    "any object that the selection matches; pass --allow-empty if there need be none".to_owned(),
                );
            }
        }
        let mut deletions = deletions.unwrap_or_default();
        deletions.retain(|(key, _)| is_wanted(key) && query.covers(key) && query.inspection(key).is_none());
        deletions.sort();
        let mut diff = Output::default();
        if args.output == Format::Diff {
            for verdict in objects.iter().filter(|it| matches!(it.status, Status::Drifted | Status::Missing)) {
                diff::print(&survey, verdict, &self.prefix, &mut diff)?;
            }
        }
        let notes = [self.notes_on(&daemons), selection.notes(&objects)].concat();
        let deleted = BTreeMap::from_iter(deletions);
        Ok(Report {
            cluster: self.cluster,
            time: self.api.now(),
            objects,
            coverage,
            undeclared,
            deleted,
            unmanaged,
            diff,
            notes,
        })
    }

    async fn survey(&self, declarations: Declarations, scope: Scope) -> Survey {
        if self.selection.args.is_by_files()
            && self.config.watch.namespaces.len() > FEW_NAMESPACES
            && !scope.reads_cluster_intent
        {
            let mut config = self.config.clone();
            config.watch.namespaces.clear();
            let survey = Survey::take(self.api.clone(), config, declarations.clone(), scope.clone()).await;
            if !survey.is_forbidden(|topic| matches!(topic, Topic::Objects(_))) {
                return survey;
            }
        }
        Survey::take(self.api.clone(), self.config.clone(), declarations, scope).await
    }

    /// Fails if one of `names` does not exist, and returns those of which that cannot be told.
    async fn hidden_namespaces<'n>(&self, names: &'n [String]) -> Result<Vec<&'n String>> {
        let verify = |name: &'n String| namespace::verify(&self.api, name, &self.config.watch.kinds);
        let are_known = futures::future::try_join_all(names.iter().map(verify)).await?;
        Ok(names.iter().zip(are_known).filter(|(_, is_known)| !is_known).map(|(name, _)| name).collect())
    }

    async fn deletions(&self) -> Result<Vec<(Key, jiff::Timestamp)>, cluster::Error> {
        let list = |namespace| cluster::deletions::list(&self.api, namespace, wording::DELETED, &self.selection.kinds);
        if self.selection.args.is_by_files() {
            Ok(Vec::new())
        } else if self.selection.args.all_namespaces {
            list(None).await
        } else {
            let lists = self.config.watch.namespaces.iter().map(|name| list(Some(name)));
            Ok(futures::future::try_join_all(lists).await?.concat())
        }
    }

    /// `None` for an object that is unmanaged, unless it was asked for by name.
    fn verdict(&self, survey: &Survey, inspection: &Inspection<'_>) -> Option<Verdict> {
        let Inspection { key, source, mut status, lacks_history, .. } = *inspection;
        let (mut problem, fallback) = (inspection.problem.clone(), survey.fallback(key));
        if status == Status::InSync && fallback.is_some() {
            (status, problem) = (Status::Unknown, fallback.clone());
        } else if source.is_none() && status != Status::Unknown {
            let is_named =
                self.selection.args.named_objects().any(|(kind, name)| kind.includes(key.kind) && *name == *key.name);
            if !is_named {
                return None;
            }
            (status, problem) = (Status::Unknown, Some("it is unmanaged; pass its manifest with -f".to_owned()));
        }
        let (findings, hint) =
            (inspection.findings.iter().copied().cloned().collect(), inspection.hint.map(str::to_owned));
        Some(Verdict {
            key: key.clone(),
            source,
            status,
            findings,
            problem,
            fallback,
            hint,
            lacks_history,
            has_uncertain_cause: false,
        })
    }

    async fn settle_causes(&self, objects: &mut [Verdict], daemons: &Daemons) -> Result<()> {
        let open: Vec<_> = objects.iter_mut().filter(|it| it.findings.iter().any(cause::is_open)).collect();
        if open.is_empty() {
            return Ok(());
        }
        let mut config = self.config.clone();
        config.watch.selector = Selector::default();
        // No namespace at all would mean the whole cluster.
        let place = |key: &Key| {
            if key.is_cluster_scoped() { self.selection.namespace.clone() } else { key.namespace.to_string() }
        };
        config.watch.namespaces = Vec::from_iter(BTreeSet::from_iter(open.iter().map(|it| place(&it.key))));
        let deployed = Survey::take(self.api.clone(), config, Vec::new(), Survey::everything(&self.selection.kinds))
            .await
            .complete()?;
        open.into_iter().for_each(|verdict| cause::settle(verdict, &deployed, daemons));
        Ok(())
    }

    fn notes_on(&self, daemons: &Daemons) -> Vec<String> {
        let namespaces = &self.config.watch.namespaces;
        let mut notes = Vec::new();
        for daemon in daemons.leading(None, None) {
            if !namespaces.is_empty() && !namespaces.iter().any(|name| daemon.status.watches(Some(name), None)) {
                continue;
            }
            let (name, keys) = (&daemon.name, daemon.rules_over(&self.config).map(|its| self.config.differences(&its)));
            match keys {
                Ok(keys) if keys.is_empty() => {}
                Ok(keys) => notes.push(format!(
                    "the settings of the daemon {name} differ in {}; check uses them only if its file is passed with --config",
                    keys.join(", ")
                )),
                Err(why) => notes.push(why),
            }
            if daemon.reads_manifests() && self.manifests.declarations.is_empty() && !self.selection.args.is_by_files()
            {
                notes.push(format!(
                    "the daemon {name} also reads manifests, which check sees only if they are passed with -f"
                ));
            }
        }
        notes
    }
}
