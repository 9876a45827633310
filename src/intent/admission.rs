//! Gives the intent of a discovered kind the values that the server, admission and an HPA have put into the object.
//!
//! Ownership is recorded before admission runs. So what admission adds has no owner, and what it rewrites stays with the
//! deploy that declared it. Where someone has edited such a value, the last good version has the one to expect.

use std::cell::LazyCell;

use serde_json::Value;

use super::helm::NAME_ANNOTATION;
use super::variables::Template;
use super::{BaselineValues, Intent};
use crate::compare::{self, Snapshot};
use crate::kinds::{Discovered, Indexed, Node};
use crate::managers::{Classifier, Roles};
use crate::model::{Difference, Image, LAST_APPLIED, ManagedFieldsEntry, Path, PathMap, Source, Step};

pub struct Admission<'a> {
    pub kind: &'a Discovered,
    pub live: &'a Snapshot,
    /// Unpacks the last version that was in sync.
    pub last_good: &'a dyn Fn() -> Option<Snapshot>,
    /// What the author had last written at the previous judgement.
    pub baseline: Option<BaselineValues<'a>>,
    pub roles: &'a Roles,
    /// An HPA targets the object.
    pub is_autoscaled: bool,
    /// The fields that are known to have their live value from an edit, whatever `managedFields` say now.
    pub edited: PathMap,
}

/// One declared document, and what it is compared with.
struct Declared<'a> {
    source: Source,
    origin: &'a str,
    as_written: &'a Indexed<&'a Value>,
    /// The last-applied annotation, normalized.
    applied: &'a dyn Fn() -> Option<&'a Indexed>,
}

impl Admission<'_> {
    /// Returns the declared fields that admission has rewritten.
    pub fn adjust(&self, intent: &mut Intent) -> Vec<Path> {
        if let Some(replicas) = self.kind.replicas().filter(|_| self.is_autoscaled) {
            intent.unknown.retain(|unknown| *unknown != replicas);
        }
        let Intent { source, origin, document, upcoming, .. } = intent;
        if let Some(upcoming) = upcoming {
            self.amend(upcoming, *source, origin);
        }
        self.amend(document, *source, origin)
    }

    fn amend(&self, document: &mut Value, source: Source, origin: &str) -> Vec<Path> {
        let (live, kind) = (self.live, self.live.kind);
        let (normalized, as_written) = (kind.normalized(document.clone()), Indexed::new(kind, &*document));
        let applied = LazyCell::new(|| super::last_applied(live, self.roles).map(|found| kind.normalized(found)));
        let declared = Declared { source, origin, as_written: &as_written, applied: &|| applied.as_ref() };
        let last_good = LazyCell::new(self.last_good);
        let differences = |version: &Snapshot| {
            let mut found = compare::differences(kind, &normalized, &version.normalized);
            found.retain(|it| it.path.is_in_body() && !kind.is_side_effect(it, &normalized, &version.normalized));
            found
        };

        let is_no_edit = |it: &Difference| {
            self.is_set_by_autoscaler(&it.path)
                || (!self.edited.overlaps(&it.path) && self.is_set_by_server(live, it, &declared, last_good.as_ref()))
        };
        let (stored, drifted): (Vec<_>, Vec<_>) = differences(live).into_iter().partition(is_no_edit);
        let mut drifted = PathMap::of(drifted.iter().map(|difference| &difference.path));
        // Scaling back to the default makes no difference from the intent, and names nobody either.
        if let Some(replicas) = self.kind.replicas().filter(|it| !self.is_autoscaled && live.owners(it).is_empty()) {
            drifted.insert(&replicas, ());
        }
        let good = if drifted.is_empty() { None } else { last_good.as_ref() };
        let mut replaced = good.map(differences).unwrap_or_default();
        let was_deployed_since = good.is_some_and(|good| self.was_deployed_since(good));
        replaced.retain(|it| !was_deployed_since && !self.has_author_replaced(it));
        replaced.retain(|it| {
            drifted.overlaps(&it.path) && good.is_some_and(|good| self.was_set_by_server(good, it, &declared))
        });
        if stored.is_empty() && replaced.is_empty() {
            return Vec::new();
        }

        let is_rewritten = |it: &&Difference| as_written.at(&it.path).is_some() && !self.is_set_by_autoscaler(&it.path);
        let rewritten = stored.iter().filter(is_rewritten).map(|it| it.path.clone()).collect();
        // The server has chosen its defaults from what was declared, and not from what admission made of that.
        *document = normalized.value().clone();
        for (differences, version) in [(&stored, Some(live)), (&replaced, good)] {
            let Some(version) = version else { continue };
            kind.set_all(document, differences.iter().map(|it| (&it.path, it.actual.clone())));
            kind.order_like(document, &version.normalized, differences.iter().map(|it| &it.path));
        }
        if source == Source::Baseline { Vec::new() } else { rewritten }
    }

    /// While any drift is open, the last good version stays as it is. It then says nothing of a later deploy.
    fn was_deployed_since(&self, good: &Snapshot) -> bool {
        let classifier = Classifier { roles: self.roles, authors: None, operators: &[], live: self.live };
        let mut deploys = self.live.object.writers().filter(|entry| !classifier.is_later_change(entry));
        let was_there =
            |entry: &ManagedFieldsEntry| good.object.writers().any(|then| then.is(entry) && then.time == entry.time);
        good.object.has_writers() && deploys.any(|entry| !was_there(entry))
    }

    /// An edit can take all of a deploy's fields, and its entry in `managedFields` with them.
    fn has_author_replaced(&self, Difference { path, actual, .. }: &Difference) -> bool {
        self.baseline.as_ref().is_some_and(|baseline| baseline.has(path, actual.as_ref()) == Some(false))
    }

    fn is_set_by_autoscaler(&self, path: &Path) -> bool {
        self.is_autoscaled && self.kind.replicas().as_ref() == Some(path)
    }

    /// As [`is_set_by_server`](Self::is_set_by_server), for the last good version, which
    /// was in sync whoever had come to own its values.
    fn was_set_by_server(&self, good: &Snapshot, difference: &Difference, declared: &Declared<'_>) -> bool {
        let is_untracked = !good.object.has_writers() && declared.as_written.at(&difference.path).is_none();
        is_untracked || is_mirrored_image(difference) || self.is_set_by_server(good, difference, declared, None)
    }

    /// Whether `version` differs from the declaration only by what happened to that on its way into the cluster.
    fn is_set_by_server(
        &self,
        version: &Snapshot,
        difference: &Difference,
        declared: &Declared<'_>,
        good: Option<&Snapshot>,
    ) -> bool {
        let Difference { path, expected, actual } = difference;
        let owners = version.owners(path);
        // A baseline has all that the object had, so it does not tell what was asked for.
        let is_learned = declared.source == Source::Baseline;
        let is_declared = !is_learned && declared.as_written.at(path).is_some();
        if owners.is_empty() {
            // Scaling can leave no owner either, and once `managedFields` have been cleared nothing has one.
            let is_scaled = self.kind.replicas().as_ref() == Some(path)
                && (is_learned || good.is_some_and(|good| !good.normalized.has(path, actual.as_ref())));
            return actual.is_some() && !is_declared && !is_scaled && version.object.has_writers();
        }
        let classifier = Classifier { roles: self.roles, authors: None, operators: &[], live: version };
        if is_learned || owners.iter().any(|entry| classifier.is_later_change(entry)) {
            return false;
        }
        let is_applied = |value| (declared.applied)().is_some_and(|applied| applied.has(path, value));
        if !is_declared {
            // Whoever sends a whole object owns its defaults too, which a later server or CRD may have changed.
            let is_simple = |value: &Value| !value.is_array() && value.as_object().is_none_or(|it| it.is_empty());
            let may_be_default = matches!(path.steps().last(), Some(Step::Field(_)))
                && actual.as_ref().is_some_and(|value| expected.is_some() || is_simple(value));
            return may_be_default && !owners.iter().any(|entry| entry.is_apply()) && !is_applied(actual.as_ref());
        }
        let has_variables = expected.as_ref().and_then(Value::as_str).and_then(Template::parse).zip(actual.as_ref());
        let is_filled_in =
            declared.source == Source::Manifest && has_variables.is_some_and(|(it, value)| it.matches(value));
        if is_filled_in || (is_mirrored_image(difference) && !is_applied(actual.as_ref())) {
            return true;
        }
        let record = match declared.source {
            Source::Helm => NAME_ANNOTATION,
            Source::Annotation => declared.origin,
            Source::Manifest if is_applied(expected.as_ref()) => LAST_APPLIED,
            _ => return false,
        };
        let has_sent_it = |entry: &&ManagedFieldsEntry| {
            version.object.metadata_owners("annotations", record).any(|deploy| deploy.manager == entry.manager)
        };
        // What is left of a struct or a list keeps its owner when someone removes a part.
        let is_one_value = match version.kind.node(path) {
            Node::Keyed(..) | Node::Set(_) => false,
            _ => actual.as_ref().is_none_or(|value| !value.is_object()),
        };
        // Anyone can write under the deploy's name, so admission is not blamed where it has left the value alone before.
        let was_stored_as_declared = good.is_some_and(|good| good.normalized.has(path, expected.as_ref()));
        is_one_value && owners.iter().all(has_sent_it) && !was_stored_as_declared && !self.kind.controls_access()
    }
}

/// Whether the live image is the declared one in another registry, or pinned to a digest.
fn is_mirrored_image(Difference { path, expected, actual }: &Difference) -> bool {
    fn parts(image: &Option<Value>) -> Option<[Option<&str>; 3]> {
        let image = Image::of(image.as_ref()?.as_str()?);
        Some([Some(image.name()), image.tag.filter(|tag| *tag != "latest"), image.digest])
    }
    let (Some([name, tag, digest]), Some([live_name, live_tag, live_digest])) = (parts(expected), parts(actual)) else {
        return false;
    };
    let is_same_tag = tag == live_tag || (live_tag.is_none() && live_digest.is_some());
    path.leaf() == "image" && name == live_name && is_same_tag && (digest.is_none() || digest == live_digest)
}
