//! What was declared for an object: one file per source, and here their precedence. No I/O.

mod admission;
mod annotation;
mod baseline;
mod declaration;
pub mod helm;
pub mod manifest;
pub mod profile;
mod stored;
mod variables;

use serde_json::Value;

pub use admission::Admission;
pub use baseline::{Baseline, BaselineValues, OwnerChange};
pub use declaration::{Declaration, is_bookkeeping};
pub use stored::Deployment;

use crate::compare::Snapshot;
use crate::kinds::{Indexed, Key, Kind};
use crate::managers::{Roles, Successor};
use crate::model::{LAST_APPLIED, Path, PathMap, Source};

/// What an object should be.
#[derive(Clone, Debug)]
pub struct Intent {
    /// The first source that speaks for the object.
    pub source: Source,
    /// Where to find it: a file and line, a release, an owner.
    pub origin: String,
    pub document: Value,
    /// Fields with a foreign value and no known expected one.
    pub unknown: Vec<Path>,
    /// The object's absence is drift.
    pub must_exist: bool,
    /// The revision that Helm is rolling out. What agrees with it is not drift.
    pub upcoming: Option<Value>,
    /// For a profile: the fields that it speaks for, and the source of the rest.
    layers: Option<(PathMap, Source)>,
    /// The fields that were given to a later source, with that source.
    deferred: PathMap<Source>,
}

impl Intent {
    pub fn new(source: Source, origin: String, document: Value) -> Self {
        let (unknown, deferred) = Default::default();
        Self { source, origin, document, unknown, must_exist: false, upcoming: None, layers: None, deferred }
    }

    /// The source that speaks for one field.
    pub fn source_of(&self, path: &Path) -> Source {
        if let Some(source) = self.deferred.around(path).max() {
            return *source;
        }
        match &self.layers {
            Some((listed, rest)) if !path.is_missing() && !listed.covers(path) => *rest,
            _ => self.source,
        }
    }

    /// Lets a `later` source speak for some fields.
    pub fn defer(&mut self, kind: Kind, paths: &[&Path], later: &Self) {
        let (values, deferred) = (Indexed::new(kind, &later.document), PathMap::of(paths.iter().copied()));
        kind.set_all(&mut self.document, paths.iter().map(|path| (*path, values.at(path).cloned())));
        self.unknown.extend(later.unknown.iter().filter(|unknown| deferred.covers(unknown)).cloned());
        paths.iter().for_each(|path| self.deferred.insert(path, later.source));
    }
}

/// A source that should speak for an object and cannot be read.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub source: Source,
    pub message: String,
}

/// What one source says about one object.
struct Answer<T> {
    /// `None` if the source does not speak for the object.
    found: Option<T>,
    problems: Vec<Problem>,
    /// Why the source was passed over.
    notes: Vec<String>,
    /// Who has taken the object over from the source.
    successor: Option<Successor>,
}

impl<T> Default for Answer<T> {
    fn default() -> Self {
        Self { found: None, problems: Vec::new(), notes: Vec::new(), successor: None }
    }
}

/// The outcome of asking every source about one object.
#[derive(Debug, Default)]
pub struct Resolved {
    /// `None` for an unmanaged object.
    pub intent: Option<Intent>,
    pub problems: Vec<Problem>,
    /// Why a source was passed over.
    pub notes: Vec<String>,
    /// Who has taken the object over from its release or annotation.
    pub successor: Option<Successor>,
    /// The profile says that the operator has rejected the object's owner.
    pub is_owner_rejected: bool,
    /// The profile's name for this sort of owner.
    pub variant: Option<String>,
    /// The Helm release that declares the object, even where a manifest overrides it.
    pub release: Option<helm::ReleaseState>,
    /// What that release declares, where a manifest overrides it.
    pub overridden_release: Option<Value>,
    /// The patterns that the object's profile gives for its operator's field manager.
    pub operators: Vec<String>,
    /// What the intent would be without that profile.
    pub beneath_profile: Option<Intent>,
}

impl Resolved {
    pub fn source(&self) -> Option<Source> {
        self.intent.as_ref().map(|intent| intent.source)
    }

    /// Whether the object's absence is drift.
    pub fn must_exist(&self) -> bool {
        self.intent.as_ref().is_some_and(|intent| intent.must_exist)
    }

    /// Whether the intent for `key` may come from a release in another namespace, whose tenants could forge it.
    pub fn rests_on_foreign_release(&self, key: &Key) -> bool {
        self.source() != Some(Source::Manifest)
            && !key.is_cluster_scoped()
            && self.release.as_ref().is_some_and(|release| release.id.namespace != key.namespace)
    }

    /// What the object's operator says that it last wrote, if that annotation is all or part of the intent.
    pub fn operators_annotation(&self) -> Option<&Intent> {
        let last = self.beneath_profile.as_ref().or(self.intent.as_ref())?;
        (last.source == Source::Annotation && last.origin != LAST_APPLIED).then_some(last)
    }

    /// Keeps a source's problems and notes, and returns what it found.
    fn take<T>(&mut self, answer: Answer<T>) -> Option<T> {
        self.problems.extend(answer.problems);
        self.notes.extend(answer.notes);
        self.successor = self.successor.take().or(answer.successor);
        answer.found
    }
}

/// Everything that intent is drawn from.
pub struct Sources<'a> {
    pub manifests: &'a manifest::Manifests,
    pub releases: &'a helm::Releases,
    pub profiles: &'a [profile::Profile],
    pub catalog: &'a dyn profile::Catalog,
    pub roles: &'a Roles,
}

impl Sources<'_> {
    /// Finds the intent for `version`, the object as it is or as it last was.
    ///
    /// `baseline` is asked only when no earlier source speaks for every field. `successor` is that of the last answer.
    pub fn resolve(
        &self,
        key: &Key,
        version: &Snapshot,
        successor: Option<&Successor>,
        baseline: impl FnOnce() -> Option<Intent>,
    ) -> Resolved {
        let (from_helm, release) = self.releases.resolve(key, version, self.roles, successor);
        let mut resolved = Resolved { release, ..Resolved::default() };
        if let Some(intent) = resolved.take(self.manifests.resolve(key)) {
            // The release's content no longer matters, so neither does its being corrupt.
            let overridden_release = from_helm.found.map(|intent| intent.document);
            let (notes, successor) = (from_helm.notes, from_helm.successor);
            return Resolved { intent: Some(intent), overridden_release, notes, successor, ..resolved };
        }
        if let Some(intent) = resolved.take(from_helm) {
            return Resolved { intent: Some(intent), ..resolved };
        }
        let rendered = resolved.take(profile::render(self.profiles, key, version, self.catalog));
        let rest = resolved.take(annotation::resolve(version, self.roles, successor)).or_else(baseline);
        resolved.is_owner_rejected = rendered.as_ref().is_some_and(|rendered| rendered.is_owner_rejected);
        match rendered {
            Some(rendered) => {
                let (operators, variant) = (rendered.operators.clone(), rendered.variant.clone());
                let intent = Some(rendered.over(rest.clone(), version));
                Resolved { intent, operators, variant, beneath_profile: rest, ..resolved }
            }
            None => Resolved { intent: rest, ..resolved },
        }
    }
}

/// The document that kubectl or an operator last applied, if it can be believed.
pub fn last_applied(version: &Snapshot, roles: &Roles) -> Option<Value> {
    let mut document = annotation::resolve(version, roles, None).found?.document;
    Deployment { live: version, last_good: &|| None, roles, server_minor: None }.resolve_nulls(&mut document);
    Some(document)
}
