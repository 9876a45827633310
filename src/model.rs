//! The vocabulary that every other module shares. No I/O.

mod difference;
pub mod duration;
mod image;
pub mod large_values;
mod managed_fields;
mod object;
mod packed;
mod parts;
mod path;
mod path_map;
mod provenance;
pub mod quantity;
mod reference;
pub mod size;
pub mod text;
mod words;

pub use difference::Difference;
pub use image::Image;
pub use managed_fields::ManagedFieldsEntry;
pub use object::{Metadata, Object, OwnerReference};
pub use packed::Packed;
pub use parts::{Parts, is_body_member};
pub use path::{Path, Step};
pub use path_map::PathMap;
pub use provenance::Provenance;
pub use reference::{GroupKind, OwnerVersion, Reference};
pub use words::{ExposureCause, Healing, Hold, Mode, Resolution, Source, State};

/// The field manager that reverts are written as.
pub const MANAGER: &str = "driftwarden";
/// The field manager of the marks that commands set, which are nobody's to hand back.
pub const COMMAND_MANAGER: &str = "driftwarden-cli";
/// The namespace label that selects a [`Mode`].
pub const MODE_LABEL: &str = "driftwarden.io/mode";
/// The annotation that stops reverts until the time it holds.
pub const PAUSE_UNTIL: &str = "driftwarden.io/pause-until";
/// The annotation that says why reverts are paused.
pub const PAUSE_REASON: &str = "driftwarden.io/pause-reason";
/// The annotation in which a client-side `kubectl apply` keeps what it applied.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A hash for telling values apart inside one process. It is never stored.
pub fn digest(value: &(impl std::hash::Hash + ?Sized)) -> u64 {
    use std::hash::BuildHasher;
    std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(value)
}

/// The SHA-256 of `text` in hexadecimal, for names that must be the same in every process.
pub fn sha256(text: &str) -> String {
    use sha2::Digest;
    format!("{:x}", sha2::Sha256::digest(text))
}

/// Whether `text` has only the characters of a Kubernetes name, and so is safe as a segment of a URL.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}

/// What is left of `text` as part of the name of one of our own objects. RBAC allows names such as `system:Auditor`.
pub fn name_part(text: &str, limit: usize) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let name: String = text.chars().map(allowed).skip_while(|c| *c == '-').take(limit).collect();
    if name.is_empty() { "x".to_owned() } else { name.trim_end_matches('-').to_owned() }
}

/// `deployments.apps`, or the name alone in the core group.
pub fn with_group(name: &str, group: &str) -> String {
    if group.is_empty() { name.to_owned() } else { format!("{name}.{group}") }
}

/// Whether `name` can start the name of an Event or a record. That of a Role need not.
pub fn is_subdomain(name: &str) -> bool {
    name.split('.').all(|label| is_name(label) && !label.ends_with('-'))
}
