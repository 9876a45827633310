//! A kind as the server's discovery lists it, and the words that name it.

use std::collections::HashSet;

use super::Kind;
use crate::model::text::printable;
use crate::model::with_group;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resource {
    pub group: String,
    /// The preferred one first.
    pub versions: Vec<String>,
    pub kind: String,
    pub plural: String,
    pub singular: String,
    pub short_names: Vec<String>,
    pub is_namespaced: bool,
    pub is_scalable: bool,
    /// Those of its names that mean it, and no other kind, when no group is given. They are in lower case.
    pub aliases: Vec<String>,
}

impl Resource {
    /// Gives each name to the first resource that has it, and prefers a full name to a short one, as kubectl does.
    pub fn assign_aliases(all: &mut [Self]) {
        let names = Kind::DEFAULT.into_iter().flat_map(|it| [it.names().kind, it.names().plural, it.names().short]);
        let mut taken: HashSet<_> = names.map(str::to_lowercase).collect();
        for resource in all.iter_mut() {
            let names = [&resource.kind, &resource.plural, &resource.singular].map(|name| name.to_lowercase());
            resource.aliases = names.into_iter().filter(|name| taken.insert(name.clone())).collect();
        }
        for Self { aliases, short_names, .. } in all {
            aliases.extend(short_names.iter().filter(|name| taken.insert((*name).clone())).cloned());
        }
    }

    /// `deployments.apps`, safe to print.
    pub fn full_name(&self) -> String {
        printable(&with_group(&self.plural, &self.group)).into_owned()
    }

    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }

    /// The API version that it is read and written through.
    pub fn preferred_version(&self) -> String {
        self.api_version(self.versions.first().map_or("", String::as_str))
    }

    /// `name`, with the group if it would mean another kind without.
    pub(super) fn qualified(&self, name: &str) -> String {
        if self.aliases.contains(&name.to_lowercase()) { name.to_owned() } else { format!("{name}.{}", self.group) }
    }

    /// Whether kubectl would take `text` for it: `deploy`, `Deployment`, `deployments.apps`, `deployments.v1.apps`.
    pub(super) fn is_named(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let Some((word, rest)) = text.split_once('.') else { return self.aliases.contains(&text) };
        let is_group = |group: &str| group == self.group || Some(group) == self.group.strip_suffix(".k8s.io");
        let (version, group) = rest.split_once('.').unwrap_or((rest, ""));
        let mut names = [&self.kind, &self.plural, &self.singular].into_iter().chain(&self.short_names);
        names.any(|name| name.eq_ignore_ascii_case(word))
            && (is_group(rest) || (self.versions.iter().any(|own| own == version) && is_group(group)))
    }
}
