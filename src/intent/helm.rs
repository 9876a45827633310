//! Intent from the releases that Helm 3 and 4 keep in Secrets.
//!
//! A release holds its values, which are often credentials. Only the audited objects are kept, and no error
//! message quotes any of its content.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::{Answer, Declaration, Intent, Problem};
use crate::compare::Snapshot;
use crate::decode::{self, Error, MAX_RELEASE_BYTES};
use crate::kinds::{Key, Kinds, Strictness};
use crate::managers::{self, Roles, Successor};
use crate::model::text::printable;
use crate::model::{Metadata, Object, Packed, Source, is_name};

pub(super) const NAME_ANNOTATION: &str = "meta.helm.sh/release-name";
const NAMESPACE_ANNOTATION: &str = "meta.helm.sh/release-namespace";

/// Selects the Secrets of the revisions that can matter.
pub const SELECTOR: &str = "owner=helm,status!=superseded";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReleaseId {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl ReleaseId {
    /// The release that an object's annotations name.
    pub fn of(object: &Object) -> Option<Self> {
        Some(Self {
            namespace: object.annotation(NAMESPACE_ANNOTATION)?.into(),
            name: object.annotation(NAME_ANNOTATION)?.into(),
        })
    }

    /// The annotations that Helm puts on each object of the release.
    pub fn annotations(&self) -> [(String, String); 2] {
        [(NAME_ANNOTATION, &self.name), (NAMESPACE_ANNOTATION, &self.namespace)]
            .map(|(key, value)| (key.to_owned(), value.to_string()))
    }
}

/// The namespace of the object's HelmRelease, where Flux stores the release unless it is told otherwise.
pub fn flux_namespace(object: &Object) -> Option<&str> {
    object.label("helm.toolkit.fluxcd.io/namespace")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RevisionStatus {
    Deployed,
    Pending,
    Failed,
    /// Also a release that is uninstalled with its history kept.
    Uninstalling,
}

/// A release's revisions and their statuses, oldest first.
#[derive(Clone, Debug, PartialEq)]
pub struct ReleaseState {
    pub id: ReleaseId,
    pub revisions: Vec<(u64, RevisionStatus)>,
}

#[derive(Deserialize)]
pub struct Secret {
    pub metadata: Metadata,
    #[serde(default)]
    data: BTreeMap<String, String>,
}

#[derive(Debug)]
pub struct Revision {
    /// Has the namespace of its Secret.
    pub id: ReleaseId,
    /// The namespace that it was installed into, as the Secret claims. Flux can store it in another.
    target: Arc<str>,
    pub number: u64,
    pub status: RevisionStatus,
    /// The field manager that wrote it.
    manager: Option<Box<str>>,
    /// Sorted by key.
    objects: Result<Vec<(Key, Packed<Value>)>, String>,
}

impl Revision {
    /// Which revision of which release a Secret holds; `None` if it is not one of Helm's.
    pub fn label(metadata: &Metadata) -> Option<(ReleaseId, u64, RevisionStatus)> {
        let label = |key| metadata.labels.get(key).map(String::as_str);
        let status = match label("status")? {
            "deployed" => RevisionStatus::Deployed,
            "failed" => RevisionStatus::Failed,
            "uninstalling" | "uninstalled" => RevisionStatus::Uninstalling,
            _ => RevisionStatus::Pending,
        };
        let id = ReleaseId { namespace: metadata.namespace.as_str().into(), name: label("name")?.into() };
        let number = label("version")?.parse().ok()?;
        // A copy keeps the labels, but Helm updates and deletes only the Secret of this name.
        (metadata.name == format!("sh.helm.release.v1.{}.v{number}", id.name)).then_some((id, number, status))
    }

    pub fn read(secret: &Secret, kinds: &Kinds) -> Option<Self> {
        let (id, number, status) = Self::label(&secret.metadata)?;
        let release = unpack(secret.data.get("release").map_or("", String::as_str)).map_err(|e| e.to_string());
        let target = match &release {
            Ok(Release { namespace, .. }) if is_name(namespace) && *namespace != *id.namespace => {
                namespace.as_str().into()
            }
            _ => Arc::clone(&id.namespace),
        };
        let objects = release.and_then(|release| objects(&release.manifest, &target, kinds));
        let writer = secret.metadata.managed_fields.iter().find(|entry| entry.owns(&["f:data", "f:release"]));
        Some(Self { id, target, number, status, manager: writer.map(|entry| entry.manager.as_str().into()), objects })
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.objects.iter().flatten().map(|(key, _)| key)
    }

    pub fn is_stored_elsewhere(&self) -> bool {
        self.target != self.id.namespace
    }

    /// What it declares for an object whose annotations name the release `named`.
    fn declaration(&self, key: &Key, named: &ReleaseId) -> Option<&Packed<Value>> {
        let objects = self.objects.as_ref().ok()?;
        let find = |key: &Key| Some(&objects[objects.binary_search_by(|(other, _)| other.cmp(key)).ok()?].1);
        // A release that was moved along with its objects still has its old namespace inside.
        let was_moved = self.is_stored_elsewhere() && *named == self.id && key.namespace == self.id.namespace;
        find(key)
            .or_else(|| if was_moved { find(&Key::new(key.kind, Arc::clone(&self.target), &key.name)) } else { None })
    }

    /// Why the revision cannot be used.
    pub fn corruption(&self) -> Option<String> {
        self.objects.as_ref().err().map(|reason| format!("the Helm {self} is corrupt: {reason}"))
    }
}

impl std::fmt::Display for Revision {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "release {}/{}, revision {}", self.id.namespace, printable(&self.id.name), self.number)
    }
}

/// The parts of Helm's record that are read.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Release {
    namespace: String,
    manifest: String,
}

fn unpack(encoded: &str) -> Result<Release, Error> {
    // Helm's own base64 lies inside the Secret's.
    let mut bytes = decode::base64(decode::base64(encoded)?)?;
    if bytes.starts_with(&[0x1f, 0x8b]) {
        bytes = decode::capped(flate2::read::GzDecoder::new(bytes.as_slice()), MAX_RELEASE_BYTES)?;
    }
    serde_json::from_slice(&bytes).map_err(|_| Error::Unreadable("it is not a release in JSON".to_owned()))
}

fn objects(manifest: &str, namespace: &str, kinds: &Kinds) -> Result<Vec<(Key, Packed<Value>)>, String> {
    let mut objects = Vec::new();
    let may_be_ours = |text: &str| kinds.all().any(|kind| text.contains(kind.names().kind));
    for source in decode::split(manifest).into_iter().filter(|document| may_be_ours(document.text)) {
        let invalid = |line| format!("its manifest is invalid near line {line}");
        for (kind, value) in Declaration::candidates(source.value().map_err(|error| invalid(error.line))?, kinds) {
            let Some(kind) = kind else { continue };
            let Declaration { key, mut document, .. } =
                match Declaration::read(kind, value, namespace, Strictness::Applied) {
                    Ok(declaration) => declaration,
                    // It is too large, or in a version that its CRD has moved on from. The next source speaks for it.
                    Err(_) if kind.is_discovered() => continue,
                    Err(violation) => return Err(invalid(source.line_of(&violation.near))),
                };
            // Helm overwrites this label on the way to the cluster.
            if let Some(label) = document.pointer_mut("/metadata/labels/app.kubernetes.io~1managed-by") {
                *label = "Helm".into();
            }
            objects.push((key, Packed::new(&document)));
        }
    }
    objects.sort_by(|a, b| a.0.cmp(&b.0));
    objects.shrink_to_fit();
    Ok(objects)
}

#[derive(Debug, Default)]
pub struct Releases(BTreeMap<(ReleaseId, u64), Revision>);

impl Releases {
    pub fn insert(&mut self, revision: Revision) {
        self.0.insert((revision.id.clone(), revision.number), revision);
    }

    pub fn remove(&mut self, id: &ReleaseId, number: u64) {
        self.0.remove(&(id.clone(), number));
    }

    pub fn all(&self) -> impl Iterator<Item = &Revision> {
        self.0.values()
    }

    pub fn revisions(&self, id: &ReleaseId) -> impl DoubleEndedIterator<Item = &Revision> + use<'_> {
        self.0.range((id.clone(), 0)..=(id.clone(), u64::MAX)).map(|(_, revision)| revision)
    }

    /// Where the release that `object` names is stored.
    ///
    /// Anyone can store a release that claims to be for another namespace, so the object has to point to it.
    fn storage(&self, named: &ReleaseId, object: &Object) -> ReleaseId {
        let is_match = |revision: &Revision| revision.id.name == named.name && revision.target == named.namespace;
        if self.revisions(named).any(is_match) {
            return named.clone();
        }
        let candidates: BTreeSet<_> = match flux_namespace(object) {
            Some(namespace) => {
                let id = ReleaseId { namespace: namespace.into(), name: Arc::clone(&named.name) };
                self.revisions(&id).filter(|revision| is_match(revision)).map(|revision| &revision.id).collect()
            }
            // Flux's object has lost its label.
            None if managers::is_gitops_tracked(object) => {
                self.all().filter(|revision| is_match(revision)).map(|revision| &revision.id).collect()
            }
            None => BTreeSet::new(),
        };
        match candidates.first() {
            Some(&id) if candidates.len() == 1 => id.clone(),
            _ => named.clone(),
        }
    }

    /// What the object's release declares for it, and that release if its deployed or its latest revision has it.
    pub(super) fn resolve(
        &self,
        key: &Key,
        version: &Snapshot,
        roles: &Roles,
        successor: Option<&Successor>,
    ) -> (Answer<Intent>, Option<ReleaseState>) {
        let mut answer = Answer::default();
        let Some(named) = ReleaseId::of(&version.object) else { return (answer, None) };
        let id = self.storage(&named, &version.object);
        let Some(latest) = self.revisions(&id).next_back() else { return (answer, None) };
        if let Some(successor) = roles.helm_successor(version, latest.manager.as_deref(), successor) {
            let name = printable(&successor.manager);
            answer.notes.push(format!("the Helm {latest} is skipped: {name} has taken the object over"));
            answer.successor = Some(successor);
            return (answer, None);
        }
        // For a moment during an upgrade no revision is deployed, and the pending one stands in.
        let upcoming = (latest.status == RevisionStatus::Pending).then_some(latest);
        let current = self.revisions(&id).rfind(|revision| revision.status == RevisionStatus::Deployed).or(upcoming);
        let problem = |message| Problem { source: Source::Helm, message };
        answer.problems.extend(current.and_then(Revision::corruption).map(problem));

        let declared = current.and_then(|revision| Some((revision, revision.declaration(key, &named)?.get())));
        if declared.is_none() && latest.declaration(key, &named).is_none() {
            return (answer, None);
        }
        answer.found = declared.map(|(revision, document)| Intent {
            must_exist: latest.status == RevisionStatus::Deployed || latest.status == RevisionStatus::Failed,
            upcoming: upcoming.and_then(|revision| revision.declaration(key, &named)).map(Packed::get),
            ..Intent::new(Source::Helm, format!("Helm {revision}"), document)
        });
        let revisions = self.revisions(&id).map(|revision| (revision.number, revision.status)).collect();
        (answer, Some(ReleaseState { id, revisions }))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::config::Config;
    use crate::fixtures::{SERVICE, seeded, version};

    fn encoded(release: &[u8]) -> String {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(release).unwrap();
        STANDARD.encode(STANDARD.encode(gzip.finish().unwrap()))
    }

    #[test]
    fn only_audited_objects_are_kept() {
        let text = "kind: Secret\nstringData: {a: hunter2}\n---\napiVersion: v1\nkind: Service\nmetadata: {name: a}";
        let release = json!({"manifest": text, "config": {"password": "hunter2"}}).to_string();
        let kept = objects(&unpack(&encoded(release.as_bytes())).unwrap().manifest, "shop", &Kinds::default()).unwrap();
        assert_eq!(kept.iter().map(|(key, _)| key.to_string()).collect::<Vec<_>>(), ["Service shop/a"]);
    }

    #[test]
    fn a_revision_knows_which_program_wrote_it() {
        let entry = |manager, fields| json!({"manager": manager, "fieldsV1": fields});
        let secret = json!({"metadata": {
            "name": "sh.helm.release.v1.shop.v1",
            "labels": {"name": "shop", "version": "1", "status": "deployed"},
            "managedFields": [entry("backup", json!({"f:metadata": {}})), entry("fleetagent", json!({"f:data": {"f:release": {}}}))],
        }});
        let revision = Revision::read(&serde_json::from_str(&secret.to_string()).unwrap(), &Kinds::default()).unwrap();
        assert_eq!(revision.manager.as_deref(), Some("fleetagent"));
    }

    /// The release `web`, stored in `storage`, which installed the Service `web` into `target`.
    fn stored(storage: &str, target: &str) -> Revision {
        let release =
            json!({"namespace": target, "manifest": "{apiVersion: v1, kind: Service, metadata: {name: web}}"});
        let secret = json!({
            "metadata": {
                "name": "sh.helm.release.v1.web.v1",
                "namespace": storage,
                "labels": {"name": "web", "version": "1", "status": "deployed"},
            },
            "data": {"release": encoded(release.to_string().as_bytes())},
        });
        Revision::read(&serde_json::from_str(&secret.to_string()).unwrap(), &Kinds::default()).unwrap()
    }

    #[test]
    fn objects_are_in_the_releases_own_namespace_and_not_in_its_secrets() {
        for (target, expected) in [("shop", "shop"), ("", "flux"), ("not a name", "flux")] {
            assert_eq!(Vec::from_iter(stored("flux", target).keys()), [&Key::new(SERVICE, expected, "web")]);
        }
    }

    #[test]
    fn a_release_stored_elsewhere_speaks_only_for_an_object_that_points_to_it() {
        let labelled = "labels: {helm.toolkit.fluxcd.io/namespace: flux}";
        let (unlabelled, plain) = ("managedFields: [{manager: helm-controller}]", "managedFields: [{manager: helm}]");
        let (flux, planted) = (("flux", "shop"), ("tenant", "shop"));
        for (metadata, secrets, expected) in [
            (labelled, &[flux, planted][..], Some("flux")),
            (labelled, &[planted], None),
            (labelled, &[("flux", "other")], None),
            (labelled, &[flux, ("shop", "shop")], Some("shop")),
            (labelled, &[flux, ("shop", "other")], Some("flux")),
            (unlabelled, &[flux], Some("flux")),
            (unlabelled, &[flux, planted], None),
            (plain, &[planted], None),
            (plain, &[planted, ("shop", "shop")], Some("shop")),
            (plain, &[("shop", "former")], Some("shop")),
        ] {
            let mut releases = Releases::default();
            secrets.iter().for_each(|(storage, target)| releases.insert(stored(storage, target)));
            let live = version(
                SERVICE,
                &format!(
                    "metadata: {{annotations: {{{NAME_ANNOTATION}: web, {NAMESPACE_ANNOTATION}: shop}}, {metadata}}}"
                ),
            );
            let (answer, release) =
                releases.resolve(&Key::new(SERVICE, "shop", "web"), &live, &Config::default().roles(), None);
            assert_eq!(release.as_ref().map(|release| &*release.id.namespace), expected, "{metadata} with {secrets:?}");
            assert_eq!(answer.found.is_some(), expected.is_some());
        }
    }

    #[test]
    fn errors_quote_nothing() {
        let wrong_type = objects(
            "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {ports: hunter2}",
            "shop",
            &Kinds::default(),
        );
        assert_eq!(wrong_type.unwrap_err(), "its manifest is invalid near line 4");
        assert!(!unpack(&encoded(br#""hunter2""#)).unwrap_err().to_string().contains("hunter2"));
    }

    #[test]
    fn a_gzip_bomb_is_refused() {
        assert_eq!(unpack(&encoded(&vec![0; 33 << 20])), Err(Error::TooLarge(MAX_RELEASE_BYTES)));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_truncated_release_is_an_error(cut in 1..40usize) {
            let whole = STANDARD.decode(STANDARD.decode(encoded(br#"{"manifest":"kind: Service"}"#)).unwrap()).unwrap();
            prop_assert!(unpack(&STANDARD.encode(STANDARD.encode(&whole[..whole.len() - cut]))).is_err());
        }
    }
}
