//! Which fields of an object a field manager owns.

use std::sync::OnceLock;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::OwnerReference;

/// One entry of `managedFields`: the fields that a manager owns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ManagedFieldsEntry {
    pub manager: String,
    pub operation: String,
    pub api_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Timestamp>,
    #[serde(rename = "fieldsV1")]
    raw: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub subresource: String,
    /// Most objects are in sync, and nobody asks who owns their fields.
    #[serde(skip)]
    parsed: OnceLock<Value>,
}

impl ManagedFieldsEntry {
    pub fn is_apply(&self) -> bool {
        self.operation == "Apply"
    }

    /// Whether both are versions of the same entry.
    pub fn is(&self, other: &Self) -> bool {
        self.manager == other.manager
            && self.operation == other.operation
            && self.subresource == other.subresource
            && (self.is_apply() || self.api_version == other.api_version)
    }

    fn raw(&self) -> &str {
        self.raw.as_deref().map_or("{}", RawValue::get)
    }

    /// The owned fields, as a tree of `f:name` and `k:{key}` members.
    pub fn fields(&self) -> &Value {
        self.parsed.get_or_init(|| serde_json::from_str(self.raw()).unwrap_or_default())
    }

    /// Whether the entry owns the member at `route`, or anything below it.
    pub fn owns(&self, route: &[impl AsRef<str>]) -> bool {
        route.iter().try_fold(self.fields(), |node, step| node.get(step.as_ref())).is_some()
    }

    /// Ends its claim on one member of what is at `route`.
    pub fn give_up(&mut self, route: &[&str], member: &str) {
        let mut fields = self.fields().clone();
        if let Some(Value::Object(members)) = route.iter().try_fold(&mut fields, |node, step| node.get_mut(step)) {
            members.remove(member);
        }
        (self.raw, self.parsed) = (serde_json::value::to_raw_value(&fields).ok(), OnceLock::new());
    }

    /// Whether the entry owns anything that `earlier` did not, which only its own manager's write brings about.
    pub fn has_grown_from(&self, earlier: &Self) -> bool {
        fn exceeds(node: &Value, other: &Value) -> bool {
            let mut members = node.as_object().into_iter().flatten().filter(|(name, _)| *name != ".");
            members.any(|(name, child)| other.get(name).is_none_or(|other| exceeds(child, other)))
        }
        self.raw() != earlier.raw() && exceeds(self.fields(), earlier.fields())
    }

    pub fn owns_reference_to(&self, owner: &OwnerReference) -> bool {
        self.owns(&["f:metadata", "f:ownerReferences", &format!(r#"k:{{"uid":"{}"}}"#, owner.uid)])
    }

    /// A hash of the owned fields, whatever their order: the server sorts ports by number here, and as text in a record.
    /// It adds up a hash of each route, since parsing every entry would slow the start down.
    pub(super) fn fields_digest(&self) -> u64 {
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        let (mut parents, mut route, mut sum) = (Vec::new(), 1, 0_u64);
        let (mut in_key, mut is_escaped) = (false, false);
        for byte in self.raw().bytes() {
            match byte {
                b'"' if !is_escaped => in_key = !in_key,
                _ if in_key => route = mix(route, byte),
                b'{' => {
                    route = mix(route, byte);
                    sum = sum.wrapping_add(route);
                    parents.push(route);
                }
                b'}' => {
                    parents.pop();
                    route = parents.last().copied().unwrap_or_default();
                }
                _ => {}
            }
            is_escaped = byte == b'\\' && !is_escaped;
        }
        sum
    }

    /// A rough measure of how much the entry owns.
    pub fn size(&self) -> usize {
        self.raw().len()
    }

    /// The top-level members that it owns anything of, apart from the metadata and the status.
    pub fn body(&self) -> impl Iterator<Item = &Value> {
        let members = self.fields().as_object().into_iter().flatten();
        members.filter(|(name, _)| !matches!(name.as_str(), "f:metadata" | "f:status")).map(|(_, fields)| fields)
    }

    pub fn owns_body(&self) -> bool {
        self.body().next().is_some()
    }

    /// A custom resource with no status subresource has its status written through the object itself.
    pub(super) fn is_about_status(&self) -> bool {
        let owns_only_status = || self.raw().starts_with(r#"{"f:status""#) && !self.owns_body();
        self.subresource == "status" || owns_only_status()
    }
}
