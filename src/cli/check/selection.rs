//! Turns the flags of `check` into what is listed in one cluster, and what counts of that.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::report::Verdict;
use super::request::{Args, Failure};
use crate::cli::kinds::require_allowed;
use crate::cli::selection::not_found;
use crate::cli::survey::Survey;
use crate::config::{Selector, Watch};
use crate::engine::{Query, Scope, Status};
use crate::kinds::{Key, Kind, KindName, Kinds};
use crate::model::Mode;
use crate::model::text::printable;
use crate::watch::Topic;

pub struct Selection<'a> {
    pub args: &'a Args,
    /// That of `-n`, or the context's.
    pub namespace: String,
    pub is_namespace_given: bool,
    pub kinds: Kinds,
    /// What the manifests declare.
    pub declared: BTreeSet<Key>,
}

impl Selection<'_> {
    /// Whether the names and `--kinds` include the object.
    pub fn includes(&self, key: &Key) -> bool {
        let is_anywhere = self.args.all_namespaces || (self.args.is_by_files() && !self.is_namespace_given);
        self.args.selects(key, (!is_anywhere).then_some(&self.namespace))
    }

    /// `-A` alone leaves out the namespaces that are off.
    pub fn is_switched_off(&self, query: Query<'_>, key: &Key) -> bool {
        let is_everything = self.args.all_namespaces && self.args.targets.is_empty() && !self.args.is_by_files();
        is_everything && query.mode(&key.namespace).0 == Mode::Off
    }

    fn included(&self) -> impl Iterator<Item = &Key> {
        self.declared.iter().filter(|key| self.includes(key))
    }

    /// Only the cluster's own sources tell which of the objects that no manifest has are undeclared.
    pub fn scope(&self) -> Scope {
        let needs_only_objects = self.args.is_by_files() && !self.args.fail_on().contains(&Failure::Undeclared);
        Scope { reads_cluster_intent: !needs_only_objects, ..Survey::everything(&self.kinds) }
    }

    /// What to list, given what the configuration watches.
    pub fn watch(&self, configured: &Watch) -> Watch {
        let args = self.args;
        let is_only_objects = args.names_only_objects();
        let kinds: BTreeSet<_> = if !self.scope().reads_cluster_intent {
            self.included().map(|key| key.kind).collect()
        } else if !args.kinds.is_empty() {
            self.kinds.named(&args.kinds).into_iter().collect()
        } else if is_only_objects {
            self.kinds.named(&args.named_kinds()).into_iter().collect()
        } else {
            self.kinds
                .named(&configured.kinds)
                .into_iter()
                .chain(self.kinds.named(&args.named_kinds()))
                .chain(self.included().map(|key| key.kind).filter(|_| args.is_by_files()))
                .collect()
        };
        // Whoever names objects or files wants them judged, whatever the configuration selects.
        let own = if args.is_by_files() || is_only_objects { Selector::default() } else { configured.selector.clone() };
        let mut namespaces = if args.is_by_files() {
            self.included().filter(|key| !key.is_cluster_scoped()).map(|key| key.namespace.to_string()).collect()
        } else if args.all_namespaces {
            configured.namespaces.iter().cloned().collect()
        } else {
            self.required_namespaces(configured)
        };
        // No namespace at all would mean the whole cluster.
        if namespaces.is_empty() && args.is_by_files() {
            namespaces.insert(self.namespace.clone());
        }
        let (kinds, namespaces) = (kinds.into_iter().map(KindName::Known).collect(), Vec::from_iter(namespaces));
        Watch { kinds, namespaces, selector: own.and(args.selector.clone().unwrap_or_default()), ..configured.clone() }
    }

    /// Those that have to exist. One that only a manifest names need not, since the same change may add it.
    pub fn required_namespaces(&self, configured: &Watch) -> BTreeSet<String> {
        let args = self.args;
        let mut names: BTreeSet<_> = args.named_namespaces().cloned().collect();
        let uses_own = if args.is_by_files() {
            self.included().any(|key| *key.namespace == *self.namespace)
        } else {
            !args.all_namespaces && (args.targets.is_empty() || args.named_objects().next().is_some())
        };
        names.extend(uses_own.then(|| self.namespace.clone()));
        if args.all_namespaces && !args.is_by_files() {
            names.extend(configured.namespaces.iter().cloned());
        }
        names
    }

    pub fn require_named_objects(&self, survey: &Survey) -> Result<()> {
        let args = self.args;
        for (kind, name) in args.named_objects() {
            let Some(kind) = self.kinds.all().find(|it| kind.includes(*it)) else { continue };
            let is_it = |key: &Key| key.kind == kind && *key.name == *name && self.includes(key);
            require_allowed(&args.kinds, kind, name)?;
            if args.is_by_files() {
                if !args.allow_empty && !self.declared.iter().any(is_it) {
                    bail!("the manifests declare no {kind} {name}");
                }
            } else if !survey.query().inspections().any(|it| is_it(it.key)) && !self.has_gap(survey.query()) {
                if args.all_namespaces {
                    bail!("no namespace has a {kind} {name}");
                }
                return Err(not_found(survey, &Key::placed(kind, &self.namespace, name)));
            }
        }
        Ok(())
    }

    /// Points out where a gate passes only because it has looked elsewhere than its author expects.
    pub fn notes(&self, objects: &[Verdict]) -> Vec<String> {
        let mut notes = Vec::new();
        let own = Vec::from_iter(objects.iter().filter(|it| *it.key.namespace == *self.namespace));
        let is_all_missing = !own.is_empty() && own.iter().all(|it| it.status == Status::Missing);
        if self.args.is_by_files() && !self.is_namespace_given && is_all_missing {
            let name = printable(&self.namespace);
            notes.push(format!(
                "every object in {name} is missing; if the manifests are for another namespace, pass -n"
            ));
        }
        if self.args.fail_on().contains(&Failure::Exposed) && !self.scope().reads_cluster_intent {
            notes
                .push("only the manifests' objects are checked; add undeclared to --fail-on to find others".to_owned());
        }
        notes
    }

    /// Whether a kind that was asked for, or every kind of some namespace, could not be listed. Many users may list only
    /// one of the default kinds, which is said and passes.
    pub fn has_gap(&self, query: Query<'_>) -> bool {
        let named = self.kinds.named(&self.args.named_kinds());
        let is_named = |kind: Kind| kind.is_discovered() || named.contains(&kind);
        let kind_of = |topic: &Topic| if let Topic::Objects(kind) = topic { Some(*kind) } else { None };
        let unlisted: Vec<_> =
            query.unseen().filter_map(|(id, _)| Some((kind_of(&id.topic)?, &id.namespace))).collect();
        let is_all_of =
            |place| unlisted.iter().filter(|(_, other)| *other == place).count() == query.config().watch.kinds.len();
        unlisted.iter().any(|(kind, place)| is_named(*kind) || is_all_of(*place))
    }
}
