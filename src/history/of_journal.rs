//! Turns a line of the journal into an entry of the history.

use serde_json::{Value, json};

use super::entry::{Change, Endings, Event, FORMAT, HistoryEntry, Stored};
use crate::drift::{Cause, Expected, FieldChange};
use crate::journal::{Entry, Fact, wording};
use crate::kinds::Kind;
use crate::model::text::shorten;
use crate::model::{MODE_LABEL, Mode, PAUSE_UNTIL, Path, Provenance, Resolution, Step, sha256};

/// Together they keep an entry far below etcd's limit.
pub const MAX_FIELDS: usize = 100;
const MAX_VALUE_BYTES: usize = 2048;
const MAX_TEXT_BYTES: usize = 512;

/// `None` for what the history does not keep. `public` is the same line as the log has it.
pub fn of_journal(line: &Entry, public: &Entry, cluster: &str) -> Option<Stored> {
    let Entry { time, subject, fact, drift_id, .. } = line;
    let event = match fact {
        Fact::Resolved { .. } => Event::DRIFT,
        Fact::Exposed { .. } => Event::EXPOSED,
        Fact::Undeclared { .. } => Event::UNDECLARED,
        Fact::Changed { .. } => Event::CHANGED,
        Fact::Deleted { .. } => Event::DELETED,
        Fact::Detected if is_open_deletion(line) => Event::DELETED,
        Fact::Paused(_) | Fact::InvalidPause => Event::PAUSED,
        Fact::Resumed => Event::RESUMED,
        Fact::Accepted { .. } => Event::ACCEPTED,
        // Nothing is written in a namespace that is off, but for the change that has switched it off.
        Fact::ModeChanged { previous: None, mode: Mode::Off, .. } => return None,
        Fact::ModeChanged { .. } => Event::MODE_CHANGED,
        _ => return None,
    };
    let changes = field_changes(line);
    let kept = &changes[..changes.len().min(MAX_FIELDS)];
    let mut writes: Vec<_> = kept.iter().map(|(change, _)| write_hash(line, change)).collect();
    if is_open_deletion(line) {
        // Its end may tell of the object that is gone, or of the one that replaces it.
        let as_gone = Entry::new(subject.clone(), Fact::Deleted { source: None }, *time);
        writes.insert(0, write_hash(&as_gone, &kept.first()?.0));
    }
    let (seconds, endings) =
        if let Fact::Resolved { seconds, endings, .. } = fact { (*seconds, &endings[..]) } else { (0.0, &[][..]) };
    let mut entry = HistoryEntry {
        id: writes.first()?.clone(),
        time: *time,
        since: time.checked_sub(jiff::SignedDuration::try_from_secs_f64(seconds).unwrap_or_default()).unwrap_or(*time),
        cluster: text(cluster),
        kind: subject.kind.map_or("Namespace", Kind::title).to_owned(),
        namespace: subject.namespace.to_string(),
        name: subject.name.to_string(),
        event: event.to_owned(),
        resolution: if let Fact::Resolved { resolution, .. } = fact { Some(resolution.to_string()) } else { None },
        cause: if let Fact::Exposed { cause, .. } = fact { Some(cause.to_string()) } else { None },
        count: 1,
        summary: text(&wording::without_advice(public)),
        drift_id: drift_id.as_ref().map(|id| text(&id.0)),
        fields: kept.iter().map(stored_change).collect(),
        omitted_fields: changes.len() - kept.len(),
        owner_kind: subject.owner_kind.as_deref().map(text),
        variant: subject.variant.clone(),
        endings: endings.iter().take(MAX_FIELDS).map(|it| (text(&it.field.to_string()), Endings::of(it))).collect(),
        ..HistoryEntry::default()
    };
    for (field, public) in entry.fields.iter_mut().zip(changes_of(public)) {
        field.free_text = *field != public;
    }
    entry.sum_up();
    let is_found = kept.iter().all(|(change, _)| change.provenance.version.is_none());
    let ended = if endings.is_empty() { Vec::new() } else { writes.clone() };
    Some(Stored { format: FORMAT, revision: 1, writes, ended, is_found, entry })
}

/// The deletion of an object that must exist is a drift, which may never end.
fn is_open_deletion(Entry { subject, fact, findings, .. }: &Entry) -> bool {
    let is_deletion = matches!(&findings[..], [it] if it.path.is_missing() && it.cause == Cause::Edited);
    matches!(fact, Fact::Detected) && is_deletion && subject.uid.is_some()
}

/// What a line says has changed, within the limits of an entry.
pub fn changes_of(line: &Entry) -> Vec<Change> {
    field_changes(line).iter().take(MAX_FIELDS).map(stored_change).collect()
}

/// Each change, and whether it exposes the object. What is not about a field gets the one that it would be set by.
fn field_changes(Entry { fact, findings, provenance, .. }: &Entry) -> Vec<(FieldChange, bool)> {
    let one = |path: Path, old: Expected, new: Option<Value>| {
        (FieldChange { path, old, new, actor: None, provenance: provenance.clone() }, false)
    };
    let metadata = |section, key| Path::of(&["metadata", section]).child(Step::Key(str::to_owned(key)));
    let pause = |new| vec![one(metadata("annotations", PAUSE_UNTIL), Expected::Unknown, new)];
    // No value would read as a removal.
    let accepted = |path| one(path, Expected::Unknown, Some("(accepted as it is)".into()));
    match fact {
        Fact::Undeclared { creator, ways_in } if ways_in.is_empty() => {
            let (change, _) = one(Path::missing(), Expected::Absent, Some(Expected::Exists.to_string().into()));
            vec![(FieldChange { actor: Some(creator.clone()), ..change }, false)]
        }
        Fact::Exposed { changes, .. } | Fact::Undeclared { ways_in: changes, .. } => {
            changes.iter().map(|change| (change.clone(), true)).collect()
        }
        Fact::Changed { changes } => changes.iter().map(|change| (change.clone(), false)).collect(),
        Fact::Deleted { .. } => vec![one(Path::missing(), Expected::Exists, None)],
        Fact::Paused(current) => pause(Some(json!(current.end.exported()))),
        Fact::InvalidPause => pause(Some("(no valid time)".into())),
        Fact::Resumed => pause(None),
        Fact::Accepted { fields, .. } if fields.is_empty() => vec![accepted(Path::of(&["spec"]))],
        Fact::Accepted { fields, .. } => fields.iter().cloned().map(accepted).collect(),
        Fact::ModeChanged { previous, mode, .. } => {
            let old = previous.map_or(Expected::Unknown, |mode| Expected::Value(json!(mode)));
            vec![one(metadata("labels", MODE_LABEL), old, Some(json!(mode)))]
        }
        _ => {
            let of_finding = |finding| match FieldChange::of(finding) {
                change if finding.cause == Cause::Edited => (change, finding.exposes),
                // The intent has moved, so whoever last wrote the field has changed nothing.
                change => (FieldChange { actor: None, provenance: Provenance::default(), ..change }, false),
            };
            findings.iter().map(of_finding).collect()
        }
    }
}

/// Rests on what a restart or another replica would see alike, and on the time only where nothing is repeated.
fn write_hash(Entry { time, subject, fact, drift_id, .. }: &Entry, change: &FieldChange) -> String {
    let is_deletion = matches!(fact, Fact::Deleted { .. } | Fact::Resolved { resolution: Resolution::Gone, .. });
    // The database has the hash, which must confirm no guess at a value that it lacks.
    let kind = subject.kind.and_then(Kind::discovered);
    let new =
        change.new.as_ref().map(|new| kind.map_or_else(|| new.clone(), |it| it.without_free_text(&change.path, new)));
    let occasion = match (fact, change.provenance.version) {
        (_, _) if is_deletion && change.path.is_missing() && subject.uid.is_some() => json!(subject.uid),
        (
            Fact::Paused(_) | Fact::InvalidPause | Fact::Resumed | Fact::Accepted { .. } | Fact::ModeChanged { .. },
            _,
        ) => json!(time),
        (_, Some(version)) => json!([version, new]),
        (_, None) if drift_id.is_none() && new != change.new => json!(time),
        (_, None) => json!([drift_id.as_ref().map(|id| &id.0).or(subject.uid.as_ref()), new]),
    };
    sha256(&json!([subject.kind, subject.namespace, subject.name, change.path, occasion]).to_string())[..16].to_owned()
}

fn stored_change((FieldChange { path, old, new, actor, provenance }, exposes): &(FieldChange, bool)) -> Change {
    let expected = if *old == Expected::Exists { old.to_string().into() } else { value(old.value()) };
    Change {
        path: text(&path.to_string()),
        expected_known: old.is_known(),
        actual: value(new.as_ref()),
        actor: actor.as_deref().map(text),
        user: provenance.user(),
        users: provenance.users.iter().map(|user| text(user)).collect(),
        exposes: *exposes,
        free_text: false,
        expected,
    }
}

/// PostgreSQL stores no NUL character, so that one is spelt out.
fn text(text: &str) -> String {
    shorten(text, MAX_TEXT_BYTES).replace('\0', "\\u0000")
}

/// A value that is too long, or that holds a NUL character, is kept as text.
fn value(value: Option<&Value>) -> Value {
    let Some(value) = value else { return Value::Null };
    let json = value.to_string();
    if json.len() <= MAX_VALUE_BYTES && !json.contains("\\u0000") {
        return value.clone();
    }
    shorten(value.as_str().unwrap_or(&json), MAX_VALUE_BYTES).replace('\0', "\\u0000").into()
}
