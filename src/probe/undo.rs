//! What is stored before each edit, so that the next run can put the object back if this one is killed.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Trial;
use crate::compare::Snapshot;
use crate::kinds::{Key, Kind};
use crate::model::{GroupKind, Object, Path, sha256};

const NAME_PREFIX: &str = "driftwarden-probe-";
const NAME_HASH_LENGTH: usize = 16;

/// The name of the ConfigMap that holds an object's [`Undo`]. While it exists, no other probe starts on that object.
pub fn undo_name(key: &Key) -> String {
    let hash = sha256(&format!("{}/{}/{}", key.kind.group(), key.kind.names().kind, key.name));
    format!("{NAME_PREFIX}{}", &hash[..NAME_HASH_LENGTH])
}

pub fn is_undo_name(name: &str) -> bool {
    let hash = name.strip_prefix(NAME_PREFIX).unwrap_or_default();
    hash.len() == NAME_HASH_LENGTH && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OwnerName {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub name: String,
}

impl OwnerName {
    pub fn group_kind(&self) -> GroupKind {
        GroupKind { group: self.group.clone(), kind: self.kind.clone() }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Undo {
    /// As kubectl takes it, with its group.
    pub kind: String,
    pub name: String,
    pub owner: Option<OwnerName>,
    edit: Option<StoredEdit>,
}

#[derive(Serialize, Deserialize)]
struct StoredEdit {
    original: Object,
    path: Path,
    changes: Vec<(Path, Option<Value>)>,
}

impl Undo {
    pub fn new(key: &Key, owner: Option<OwnerName>, trial: Option<&Trial>) -> Self {
        let stored = |Trial { original, path, changes }: &Trial| StoredEdit {
            original: original.object.clone(),
            path: path.clone(),
            changes: changes.clone(),
        };
        Self { kind: key.kind.resource_name(), name: key.name.to_string(), owner, edit: trial.map(stored) }
    }

    pub fn text(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// What the [`Mark`](super::Mark) of its edit has.
    pub fn digest(text: &str) -> String {
        sha256(text)[..32].to_owned()
    }

    pub fn into_trial(self, kind: Kind) -> Option<Trial> {
        self.edit.map(|StoredEdit { original, path, changes }| Trial {
            original: Snapshot::new(kind, original),
            path,
            changes,
        })
    }
}
