//! Which entries `history` is asked for.

use jiff::Timestamp;

use super::entry::{Change, HistoryEntry};

/// Every condition that is given must hold, and those on fields must hold for one and the same.
#[derive(Default)]
pub struct Filter {
    pub cluster: Option<String>,
    pub namespace: Option<String>,
    /// A kind and a name.
    pub object: Option<(String, String)>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub user: Option<String>,
    pub actor: Option<String>,
    /// This path, or any inside it.
    pub field: Option<String>,
    pub exposed: bool,
}

impl Filter {
    pub fn matches(&self, entry: &HistoryEntry) -> bool {
        self.cluster.as_ref().is_none_or(|cluster| *cluster == entry.cluster)
            && self.namespace.as_ref().is_none_or(|namespace| *namespace == entry.namespace)
            && self.object.as_ref().is_none_or(|(kind, name)| *kind == entry.kind && *name == entry.name)
            && self.since.is_none_or(|since| since <= entry.time)
            && self.until.is_none_or(|until| entry.since <= until)
            && entry.fields.iter().any(|field| self.matches_field(field))
    }

    fn matches_field(&self, field: &Change) -> bool {
        let is_inside = |path: &String| {
            field.path.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        self.user.as_ref().is_none_or(|user| field.users.contains(user))
            && self.actor.as_ref().is_none_or(|actor| field.actor.as_ref() == Some(actor))
            && self.field.as_ref().is_none_or(is_inside)
            && (field.exposes || !self.exposed)
    }
}
