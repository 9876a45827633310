//! The series about single objects. Each exists only while it matters, and their number is capped.

use std::collections::BTreeMap;

use super::family::{Family, Label, seconds};
use super::labels::{self, Bounded, MAX_OWNER_KINDS, MAX_VARIANTS};
use crate::drift::{BriefChange, Cause, Drift, Exposure, Field};
use crate::engine::Gauges;
use crate::kinds::Key;
use crate::model::State;
use crate::model::text::{printable, shorten};

/// How many objects get series of their own, in each of: drifted, undeclared, lately reverted, paused.
const MAX_OBJECTS: usize = 2000;
const MAX_ACTORS: usize = 100;
const MAX_USERS: usize = 100;
const MAX_PATH_BYTES: usize = 128;

pub fn families(state: &Gauges<'_>) -> Vec<Family> {
    let counts = [state.drifts.len(), state.undeclared.len(), state.reverts.len(), state.object_pauses.len()];
    let dropped: usize = counts.iter().map(|count| count.saturating_sub(MAX_OBJECTS)).sum();
    let dropped = Family::single("series_dropped", "Objects left out of per-object series by the cap.", dropped as f64);
    let mut exposures = Family::new("exposure_start_timestamp_seconds", "When a field began to expose a Service.");
    let mut families = Vec::from(drifts(state, &mut exposures));
    families.extend(undeclared(state, &mut exposures));
    families.extend(reverts(state));
    families.extend([exposures, pauses(state), dropped]);
    families
}

fn on_object<'a, const N: usize>(key: &'a Key, more: [Label<'a>; N]) -> impl Iterator<Item = Label<'a>> {
    [("kind", key.kind.title()), ("namespace", &key.namespace), ("name", &key.name)].into_iter().chain(more)
}

fn word(is_true: bool) -> &'static str {
    if is_true { "true" } else { "false" }
}

/// The labels that say what has changed in one field.
struct ChangeLabels<'a> {
    key: &'a Key,
    field: String,
    actor: String,
    user: Option<String>,
    /// Set if it says more than `field`.
    path: Option<String>,
    values: Option<[String; 2]>,
}

impl<'a> ChangeLabels<'a> {
    fn new(
        key: &'a Key,
        BriefChange { path, actor, user, values }: BriefChange,
        actors: &mut Bounded,
        users: &mut Bounded,
    ) -> Self {
        let field = labels::field(key.kind, &path);
        let path = Some(shorten(&path.to_string(), MAX_PATH_BYTES).into_owned()).filter(|path| *path != field);
        let values = values.map(|values| values.map(|value| printable(&value).into_owned()));
        Self { key, field, actor: actors.admit(&actor), user: user.map(|user| users.admit(&user)), path, values }
    }

    fn with<'b, const N: usize>(&'b self, more: [Label<'b>; N]) -> impl Iterator<Item = Label<'b>> {
        let user = self.user.iter().map(|user| ("user", user.as_str()));
        let path = self.path.iter().map(|path| ("path", path.as_str()));
        let values = self.values.iter().flat_map(|[old, new]| [("expected", old.as_str()), ("actual", new.as_str())]);
        on_object(self.key, [("field", &self.field), ("actor", &self.actor)])
            .chain(user)
            .chain(path)
            .chain(values)
            .chain(more)
    }

    fn add_exposure(&self, exposure: &Exposure, family: &mut Family) {
        let more = [("cause", exposure.cause.word()), ("preexisting", word(exposure.predates_install))];
        family.add(self.with(more), seconds(exposure.since));
    }
}

/// The objects that get series. Past the cap, those of the lowest `rank` come first and namespaces take turns, so that
/// a flood in one hides nothing of another.
fn capped<'a, 'k, T, R: Ord>(objects: &'a [(&'k Key, T)], rank: impl Fn(&T) -> R) -> Vec<&'a (&'k Key, T)> {
    if objects.len() <= MAX_OBJECTS {
        return objects.iter().collect();
    }
    let mut counts = BTreeMap::<(R, &str), usize>::new();
    let with_turn = |object: &'a (&'k Key, T)| {
        let count = counts.entry((rank(&object.1), &object.0.namespace)).or_default();
        *count += 1;
        ((rank(&object.1), *count), object)
    };
    let mut turns: Vec<_> = objects.iter().map(with_turn).collect();
    turns.sort_by(|a, b| a.0.cmp(&b.0));
    turns.into_iter().take(MAX_OBJECTS).map(|(_, object)| object).collect()
}

/// Puts what pages before any other exposure, and that before the rest.
fn urgency(exposure: Option<&Exposure>) -> (bool, bool) {
    (!exposure.is_some_and(Exposure::pages), exposure.is_none())
}

/// Findings that share a `field` label make one series: the most urgent, then one with an actor, then the oldest.
fn one_per_field<'a>(key: &Key, fields: impl Iterator<Item = &'a Field>) -> Vec<&'a Field> {
    let rank = |it: &Field| {
        (urgency(it.exposure.as_ref()), it.finding.write.writer.is_none(), it.predates_install, it.since())
    };
    let mut ranked: Vec<_> = fields.map(|it| ((labels::field(key.kind, &it.finding.path), rank(it)), it)).collect();
    ranked.sort_by(|a, b| a.0.cmp(&b.0));
    ranked.dedup_by(|a, b| a.0.0 == b.0.0);
    ranked.into_iter().map(|(_, field)| field).collect()
}

fn drifts(state: &Gauges<'_>, exposures: &mut Family) -> [Family; 6] {
    let mut drifted = Family::new("drifted", "1 for each drifted object and field.");
    let mut exposed = Family::new("exposed", "1 where drift has made a Service reachable from outside.");
    let mut started = Family::new("drift_start_timestamp_seconds", "When an open drift began.");
    let mut fields = Family::new("field_start_timestamp_seconds", "When a field drifted.");
    let mut gaps =
        Family::new("gap_start_timestamp_seconds", "When a field drifted that its controller has not healed.");
    let mut held = Family::new("revert_held", "1 for the guard that stops an object's revert.");
    let (mut actors, mut owner_kinds) = (Bounded::new(MAX_ACTORS), Bounded::new(MAX_OWNER_KINDS));
    let (mut users, mut variants) = (Bounded::new(MAX_USERS), Bounded::new(MAX_VARIANTS));
    let rank = |drift: &&Drift| drift.announced().map(|field| urgency(field.exposure.as_ref())).min();
    for (key, drift) in capped(&state.drifts, rank) {
        let owner_kind = owner_kinds.admit(drift.owner_kind.as_deref().unwrap_or("none"));
        let mut labels_of =
            |field: &Field| ChangeLabels::new(key, BriefChange::of(key.kind, &field.finding), &mut actors, &mut users);
        let drift_state = drift.state();
        for field in one_per_field(key, drift.announced()) {
            let labels = labels_of(field);
            let [name, actor] = [("field", &*labels.field), ("actor", &*labels.actor)];
            let state = if field.finding.cause == Cause::Unapplied { State::Unapplied } else { drift_state };
            drifted.add(on_object(key, [name, actor, ("owner_kind", &owner_kind), ("state", state.word())]), 1.0);
            fields.add(labels.with([("preexisting", word(field.predates_install))]), seconds(field.since()));
            if let Some(exposure) = &field.exposure {
                exposed.add(on_object(key, [name, actor]), 1.0);
                labels.add_exposure(exposure, exposures);
            }
        }
        for field in one_per_field(key, drift.announced().filter(|field| field.gap)) {
            let variant = drift.variant.as_deref().map(|variant| variants.admit(variant)).unwrap_or_default();
            let more =
                [("owner_kind", &*owner_kind), ("variant", &variant), ("preexisting", word(field.predates_install))];
            gaps.add(labels_of(field).with(more), seconds(field.since()));
        }
        if let Some(since) = drift.since() {
            started.add(on_object(key, [("preexisting", word(drift.preexisting))]), seconds(since));
        }
        if let Some(hold) = drift.hold.filter(|_| drift_state == State::Held) {
            held.add(on_object(key, [("reason", hold.word())]), 1.0);
        }
    }
    [drifted, exposed, started, fields, gaps, held]
}

fn undeclared(state: &Gauges<'_>, exposures: &mut Family) -> [Family; 2] {
    let mut present = Family::new("undeclared", "1 for each object that an editor made and nothing declares.");
    let mut created = Family::new("undeclared_start_timestamp_seconds", "When an undeclared object was created.");
    let (mut actors, mut users) = (Bounded::new(MAX_ACTORS), Bounded::new(MAX_USERS));
    let most_urgent =
        |all: &[(_, Exposure)]| all.iter().map(|(_, it)| urgency(Some(it))).min().unwrap_or(urgency(None));
    for (key, undeclared) in capped(&state.undeclared, |undeclared| most_urgent(&undeclared.exposures)) {
        let is_exposed = !undeclared.exposures.is_empty();
        present
            .add(on_object(key, [("actor", &actors.admit(&undeclared.creator)), ("exposed", word(is_exposed))]), 1.0);
        created.add(on_object(key, [("preexisting", word(undeclared.predates_install))]), seconds(undeclared.since));
        let mut ways: Vec<_> = undeclared.exposures.iter().collect();
        ways.sort_by_key(|(change, exposure)| (change.path.head(), urgency(Some(exposure))));
        ways.dedup_by_key(|(change, _)| change.path.head());
        for (change, exposure) in ways {
            ChangeLabels::new(key, change.brief(key.kind), &mut actors, &mut users).add_exposure(exposure, exposures);
        }
    }
    [present, created]
}

fn reverts(state: &Gauges<'_>) -> [Family; 3] {
    let mut times = Family::new("last_revert_timestamp_seconds", "When an object was last reverted, for an hour.");
    let mut details = Family::new("last_revert_info", "What an object's last revert undid, for an hour.");
    let mut each = Family::new("revert_timestamp_seconds", "Each field that a revert undid, for an hour.");
    let (mut actors, mut users) = (Bounded::new(MAX_ACTORS), Bounded::new(MAX_USERS));
    let mut latest = state.reverts.clone();
    latest.sort_by_key(|(_, reverts)| std::cmp::Reverse(reverts.last));
    for (key, reverts) in capped(&latest, |_| ()) {
        times.add(on_object(key, []), seconds(reverts.last));
        details.add(on_object(key, [("field", &reverts.fields), ("actor", &actors.admit(&reverts.opponent))]), 1.0);
        for (at, change) in reverts.shown(state.now) {
            // Without the time among its labels, a revert would overwrite an earlier one like it.
            each.add(
                ChangeLabels::new(key, change, &mut actors, &mut users).with([("at", &labels::moment(at))]),
                seconds(at),
            );
        }
    }
    [times, details, each]
}

fn pauses(state: &Gauges<'_>) -> Family {
    let mut pauses = Family::new("pause_until_timestamp_seconds", "When a pause ends.");
    let objects: Vec<_> = state.object_pauses.iter().collect();
    for (key, pause) in capped(&objects, |_| ()) {
        pauses.add(on_object(key, []), seconds(pause.end.exported()));
    }
    for (namespace, pause) in &state.namespace_pauses {
        let labels = [("kind", "Namespace"), ("namespace", namespace), ("name", namespace)];
        pauses.add(labels, seconds(pause.end.exported()));
    }
    pauses
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::SERVICE;

    #[test]
    fn what_is_urgent_and_a_namespace_after_a_flood_still_get_their_series() {
        let flood = (0..=MAX_OBJECTS).map(|number| Key::new(SERVICE, "flood", &number.to_string()));
        let keys: Vec<_> = flood.chain([Key::new(SERVICE, "shop", "web")]).collect();
        let objects: Vec<_> = keys.iter().map(|key| (key, &*key.name != "2000")).collect();
        let kept = capped(&objects, |is_harmless| *is_harmless);
        assert_eq!(kept.len(), MAX_OBJECTS);
        assert_eq!([0, 1, 2].map(|index| &*kept[index].0.name), ["2000", "0", "web"]);
    }
}
