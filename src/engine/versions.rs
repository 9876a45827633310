//! The versions of one object that a judgement compares.

use jiff::{SignedDuration, Timestamp};

use crate::drift::Continuity;
use crate::intent::helm::ReleaseId;
use crate::kinds::Key;
use crate::model::duration::shift;
use crate::model::large_values::{self, LargeValues};
use crate::model::{Object, OwnerReference, Packed};
use crate::records::{BaselineRecord, LastGood};
use crate::review::{Requester, Verb};

/// A source that says that an object should exist, and that the object would name. It names no manifest.
#[derive(Clone)]
pub enum Declarer {
    Release(ReleaseId),
    Owner(Box<OwnerReference>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Presence {
    /// A source declares it, and that is all we know.
    NeverSeen,
    Present,
    Deleted,
}

/// What is kept of a version that is too large to judge.
#[derive(Clone)]
pub struct Excess {
    pub limit: String,
    pub uid: String,
    /// `watch.selector` matches it, or matched the version before it.
    pub is_selected: bool,
    is_announced: bool,
}

/// A version with one of the probe's edits. It is judged only if the probe has not taken the edit back in time.
#[derive(Clone)]
struct Probed {
    object: Packed<Object>,
    until: Timestamp,
}

#[derive(Clone)]
struct Version {
    /// Without its resource version, so that the packed bytes of equal objects are equal.
    object: Packed<Object>,
    fingerprint: u64,
}

#[derive(Clone)]
enum Latest {
    /// `None` if no release or owner has declared it, so that only a manifest can.
    NeverSeen(Option<Box<Declarer>>),
    Present(Version),
    Deleted(Version),
}

#[derive(Clone)]
pub struct Versions {
    latest: Latest,
    /// Of the last event about the object, its deletion included.
    resource_version: Option<u64>,
    /// The version that was last judged, while `latest` has moved on from it.
    previous: Option<(Packed<Object>, Continuity)>,
    /// The last version that was in sync.
    last_good: Option<Packed<Object>>,
    is_judged: bool,
    /// While this is set, `latest` is the last version that was not too large.
    excess: Option<Box<Excess>>,
    /// While this is set, `latest` is the last version before the edit.
    probed: Option<Box<Probed>>,
    /// Set once the object has had large annotations. Each version then has digests in their place.
    large_values: Option<Box<LargeValues>>,
    /// Who has made the latest write, until that is judged; or who has deleted the object.
    requester: Option<Box<Requester>>,
}

impl Default for Versions {
    fn default() -> Self {
        Self {
            latest: Latest::NeverSeen(None),
            resource_version: None,
            previous: None,
            last_good: None,
            is_judged: false,
            excess: None,
            probed: None,
            large_values: None,
            requester: None,
        }
    }
}

impl Versions {
    pub fn presence(&self) -> Presence {
        match self.latest {
            Latest::NeverSeen(_) => Presence::NeverSeen,
            Latest::Present(_) => Presence::Present,
            Latest::Deleted(_) => Presence::Deleted,
        }
    }

    pub fn resource_version(&self) -> Option<u64> {
        self.resource_version
    }

    pub fn requester(&self) -> Option<&Requester> {
        self.requester.as_deref()
    }

    /// While an object is going, the writes to its finalizers do not take its deleter's place.
    pub fn set_requester(&mut self, requester: Option<Requester>, is_going: bool) {
        if !(is_going && self.requester().is_some_and(|known| known.verb == Verb::Delete)) {
            self.requester = requester.map(Box::new);
        }
    }

    pub fn is_judged(&self) -> bool {
        self.is_judged
    }

    fn seen(&self) -> Option<&Version> {
        match &self.latest {
            Latest::NeverSeen(_) => None,
            Latest::Present(version) | Latest::Deleted(version) => Some(version),
        }
    }

    fn unpack(&self, packed: &Packed<Object>) -> Object {
        let mut object = packed.get();
        if let Some(values) = &self.large_values {
            object.metadata.annotations.values_mut().for_each(|text| values.expand(text));
        }
        object
    }

    pub fn large_values(&self) -> Option<&LargeValues> {
        self.large_values.as_deref()
    }

    /// From here on, the object's large annotations rest as digests.
    pub fn large_values_mut(&mut self) -> &mut LargeValues {
        self.large_values.get_or_insert_default()
    }

    /// The object as it is or last was. One that was never seen has only the metadata that its declarer would give it.
    pub fn object(&self, key: &Key) -> Object {
        let mut object = self.seen().map(|version| self.unpack(&version.object)).unwrap_or_default();
        if let Latest::NeverSeen(Some(declarer)) = &self.latest {
            match &**declarer {
                Declarer::Release(release) => object.metadata.annotations.extend(release.annotations()),
                Declarer::Owner(owner) => object.metadata.owner_references.push((**owner).clone()),
            }
        }
        (object.metadata.name, object.metadata.namespace) = (key.name.to_string(), key.namespace.to_string());
        object.metadata.resource_version = self.resource_version.map(|version| version.to_string()).unwrap_or_default();
        object
    }

    pub fn previous(&self) -> Option<(Object, Continuity)> {
        self.previous.as_ref().map(|(object, continuity)| (self.unpack(object), *continuity))
    }

    pub fn last_good(&self) -> Option<Object> {
        self.last_good.as_ref().map(|good| self.unpack(good))
    }

    /// What a `Baseline` object keeps of the versions: the latest, its fingerprint, and the last good one.
    pub fn for_record(&self) -> Option<(Packed<Object>, u64, LastGood)> {
        let Version { object, fingerprint } = self.seen()?.clone();
        let last_good = match &self.last_good {
            Some(good) if *good == object => LastGood::Seen,
            Some(good) => LastGood::Earlier(good.clone()),
            None => LastGood::Never,
        };
        Some((object, fingerprint, last_good))
    }

    pub fn declare(&mut self, declarer: Declarer) {
        if let Latest::NeverSeen(known) = &mut self.latest {
            *known = Some(Box::new(declarer));
        }
    }

    pub fn excess(&self) -> Option<&Excess> {
        self.excess.as_deref()
    }

    /// Returns the excess only the first time.
    pub fn excess_to_announce(&mut self) -> Option<&Excess> {
        let excess = self.excess.as_deref_mut().filter(|excess| !excess.is_announced)?;
        excess.is_announced = true;
        Some(excess)
    }

    /// Takes in a version that is too large to keep or to judge.
    pub fn skip(&mut self, object: &Object, limit: String, is_selected: bool) {
        self.resource_version = object.resource_version();
        self.probed = None;
        let is_announced = self.excess().is_some_and(|earlier| earlier.is_announced);
        self.excess = Some(Box::new(Excess { limit, uid: object.metadata.uid.clone(), is_selected, is_announced }));
    }

    pub fn probed_until(&self) -> Option<Timestamp> {
        self.probed.as_ref().map(|probed| probed.until)
    }

    /// Keeps a version with one of the probe's edits aside.
    pub fn set_aside(&mut self, object: &Object, until: Timestamp) {
        self.resource_version = object.resource_version();
        self.probed = Some(Box::new(Probed { object: Packed::new(object), until }));
    }

    /// A clock that is set back must not keep an edit aside for longer.
    pub fn on_clock_step(&mut self, step: SignedDuration) {
        if let Some(probed) = &mut self.probed {
            shift(&mut probed.until, step.min(SignedDuration::ZERO));
        }
    }

    /// Takes in the version that was set aside.
    pub fn end_probe(&mut self) {
        if let Some(probed) = self.probed.take() {
            self.update(&mut probed.object.get(), Continuity::MissedWrites);
        }
    }

    /// Takes in a version, and says whether anything but the status has changed. It may leave digests in `object`.
    pub fn update(&mut self, object: &mut Object, continuity: Continuity) -> bool {
        let has_digests = self.large_values.is_some() || large_values::is_heavy(object);
        let values = has_digests.then(|| LargeValues::take_from(object));
        let fingerprint = object.fingerprint();
        let was_skipped = self.excess.take().is_some() | self.probed.take().is_some();
        let continuity = if was_skipped { Continuity::MissedWrites } else { continuity };
        self.resource_version = object.resource_version();
        // After a restart most objects are just as their record has them, and one copy serves both.
        let same = self.seen().filter(|seen| seen.fingerprint == fingerprint).cloned();
        if same.is_some() && self.presence() == Presence::Present {
            return was_skipped;
        }
        if let Some(values) = values {
            self.large_values_mut().extend(&values);
        }
        let version = same.unwrap_or_else(|| {
            let resource_version = std::mem::take(&mut object.metadata.resource_version);
            let packed = Packed::new(object);
            object.metadata.resource_version = resource_version;
            Version { object: packed, fingerprint }
        });
        self.advance(Latest::Present(version), continuity);
        true
    }

    /// Takes in the event of a deletion. It has the large values once more, which a recreate may have come to need.
    pub fn delete(&mut self, object: &mut Object) {
        self.resource_version = object.resource_version();
        if let Some(values) = &mut self.large_values {
            values.extend(&LargeValues::take_from(object));
        }
        self.remove(Continuity::Consecutive);
    }

    /// Takes in that a list lacks the object.
    pub fn unlist(&mut self) {
        self.remove(Continuity::MissedWrites);
    }

    fn remove(&mut self, continuity: Continuity) {
        (self.excess, self.probed) = (None, None);
        if let Latest::Present(version) = &self.latest {
            self.advance(Latest::Deleted(version.clone()), continuity);
        }
    }

    fn advance(&mut self, latest: Latest, continuity: Continuity) {
        match &mut self.previous {
            Some((_, earlier @ Continuity::Consecutive)) => *earlier = Continuity::MissedWrites,
            Some(_) => {}
            None if self.is_judged => self.previous = self.seen().map(|seen| (seen.object.clone(), continuity)),
            None => {}
        }
        self.latest = latest;
    }

    /// Goes back to a stored state, from which the next judgement works forward to the live object.
    pub fn restore(&mut self, record: &BaselineRecord) {
        if let Some(values) = &record.large_values {
            self.large_values_mut().extend(values);
        }
        let stored = Version { object: record.seen.clone(), fingerprint: record.fingerprint };
        if self.presence() == Presence::NeverSeen {
            // A record proves that the object once existed. A list may yet show that it still does.
            self.latest = Latest::Deleted(stored.clone());
        }
        let seen = self.seen().filter(|seen| seen.fingerprint == stored.fingerprint).unwrap_or(&stored).object.clone();
        match &record.last_good {
            LastGood::Seen => self.last_good = Some(seen.clone()),
            LastGood::Earlier(good) => self.last_good = Some(good.clone()),
            LastGood::Never => {}
        }
        self.previous = Some((seen, Continuity::AcrossRestart));
    }

    /// Notes that the latest version has been judged, and whether it is now the last good one.
    pub fn mark_judged(&mut self, is_good: bool) {
        (self.previous, self.is_judged) = (None, true);
        self.requester.take_if(|requester| requester.verb != Verb::Delete);
        if is_good {
            self.last_good = self.seen().map(|seen| seen.object.clone());
        }
    }

    pub fn has_last_good(&self) -> bool {
        self.last_good.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{SERVICE, at, version};

    fn update(versions: &mut Versions, service_type: &str, continuity: Continuity) -> bool {
        versions.update(&mut version(SERVICE, &format!("spec: {{type: {service_type}}}")).object, continuity)
    }

    fn previous(versions: &Versions) -> Option<(serde_json::Value, Continuity)> {
        versions.previous().map(|(object, continuity)| (object.spec["type"].clone(), continuity))
    }

    #[test]
    fn two_events_between_judgements_are_one_change_with_missed_writes() {
        let mut versions = Versions::default();
        assert!(update(&mut versions, "ClusterIP", Continuity::MissedWrites));
        assert_eq!(previous(&versions), None);
        versions.mark_judged(true);
        assert!(!update(&mut versions, "ClusterIP", Continuity::Consecutive));

        update(&mut versions, "NodePort", Continuity::Consecutive);
        assert_eq!(previous(&versions), Some(("ClusterIP".into(), Continuity::Consecutive)));
        versions.delete(&mut Object::default());
        assert_eq!(previous(&versions), Some(("ClusterIP".into(), Continuity::MissedWrites)));
        assert_eq!(versions.presence(), Presence::Deleted);
        assert_eq!(versions.object(&Key::new(SERVICE, "shop", "web")).spec["type"], "NodePort");
        assert_eq!(versions.last_good().unwrap().spec["type"], "ClusterIP");
    }

    #[test]
    fn a_clock_that_is_set_back_keeps_no_probes_edit_aside_for_longer() {
        let mut versions = Versions::default();
        versions.set_aside(&Object::default(), at(60));
        versions.on_clock_step(SignedDuration::from_hours(-1));
        assert_eq!(versions.probed_until(), Some(at(60 - 3600)));
    }

    #[test]
    fn an_object_that_was_never_seen_names_its_release_and_has_no_record() {
        let (mut versions, release) = (Versions::default(), ReleaseId { namespace: "shop".into(), name: "a".into() });
        versions.declare(Declarer::Release(release.clone()));
        assert_eq!(ReleaseId::of(&versions.object(&Key::new(SERVICE, "shop", "web"))), Some(release));
        assert!(versions.for_record().is_none());
    }
}
