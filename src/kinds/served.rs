//! What a server's aggregated discovery lists, and which of that a user's names select.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Kind, KindName, Resource};
use crate::model::text::{printable, suggestion};

/// The answer of `/api` or `/apis`.
#[derive(Deserialize)]
pub struct GroupList {
    items: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    metadata: GroupName,
    /// The preferred one first.
    #[serde(default)]
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct GroupName {
    #[serde(default)]
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    freshness: String,
    resources: Vec<Listed>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listed {
    resource: String,
    response_kind: Option<ResponseKind>,
    scope: String,
    singular_resource: String,
    short_names: Vec<String>,
    verbs: Option<Vec<String>>,
    subresources: Vec<Subresource>,
}

#[derive(Deserialize)]
struct ResponseKind {
    kind: String,
}

#[derive(Deserialize)]
struct Subresource {
    subresource: String,
}

pub struct Served {
    /// Those that can be listed and watched.
    resources: Vec<Resource>,
    /// The groups whose aggregated API does not answer.
    down: Vec<String>,
}

impl Served {
    pub fn new(lists: [GroupList; 2]) -> Self {
        let (mut resources, mut down) = (Vec::<Resource>::new(), Vec::new());
        for Group { metadata: GroupName { name: group }, versions } in lists.into_iter().flat_map(|list| list.items) {
            let first_of_group = resources.len();
            if versions.iter().all(|version| version.freshness == "Stale") {
                down.push(group);
                continue;
            }
            for Version { version, resources: listed, .. } in versions {
                for listed in listed {
                    let can_watch = listed.verbs.iter().flatten().any(|verb| verb == "watch");
                    let Some(ResponseKind { kind }) = listed.response_kind.filter(|_| can_watch) else { continue };
                    match resources[first_of_group..].iter_mut().find(|known| known.kind == kind) {
                        Some(known) => known.versions.push(version.clone()),
                        None => resources.push(Resource {
                            group: group.clone(),
                            versions: vec![version.clone()],
                            plural: listed.resource,
                            singular: listed.singular_resource,
                            short_names: listed.short_names,
                            is_namespaced: listed.scope == "Namespaced",
                            is_scalable: listed.subresources.iter().any(|it| it.subresource == "scale"),
                            aliases: Vec::new(),
                            kind,
                        }),
                    }
                }
            }
        }
        resources.retain(|it| !Kind::DEFAULT.iter().any(|kind| kind.is(&it.group, &it.kind)));
        Resource::assign_aliases(&mut resources);
        Self { resources, down }
    }

    /// Whether it is listed, or its API is only down.
    pub fn may_have(&self, kind: Kind) -> bool {
        self.down.iter().any(|group| group == kind.group())
            || self.resources.iter().any(|it| kind.is(&it.group, &it.kind))
    }

    pub fn selected(&self, names: &[KindName], presets_reach_cluster: bool) -> Vec<&Resource> {
        let selects = |name: &KindName, resource: &Resource| {
            let is_in_reach = resource.is_namespaced || presets_reach_cluster || !matches!(name, KindName::Preset(_));
            is_in_reach && name.selects(resource)
        };
        self.resources.iter().filter(|resource| names.iter().any(|name| selects(name, resource))).collect()
    }

    /// Each name that selects nothing, and each group of a preset that is down, with the reason.
    pub fn unresolved(&self, names: &[KindName]) -> BTreeMap<String, String> {
        const DOWN: &str = "its API does not answer";
        let mut unresolved = BTreeMap::new();
        for name in names {
            let text = name.to_string();
            if let KindName::Preset(preset) = name {
                let down = self.down.iter().filter(|group| preset.includes(group, None));
                unresolved.extend(down.map(|group| (printable(group).into_owned(), DOWN.to_owned())));
            } else if self.down.iter().any(|group| text.ends_with(&format!(".{group}"))) {
                unresolved.insert(text, DOWN.to_owned());
            } else if !self.resources.iter().any(|resource| name.selects(resource)) {
                let words = self.resources.iter().flat_map(|resource| &resource.aliases).map(String::as_str);
                let why = format!("the server has no such kind{}", suggestion(&text.to_lowercase(), words));
                unresolved.insert(text, why);
            }
        }
        unresolved
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn served() -> Served {
        let listed = |kind: &str, plural: &str, scope: &str, short: &[&str]| json!({"resource": plural, "responseKind": {"kind": kind}, "scope": scope, "shortNames": short, "verbs": ["watch"]});
        let group = |name: &str, freshness: &str, resources: &[Value]| json!({"metadata": {"name": name}, "versions": [{"version": "v1", "freshness": freshness, "resources": resources}]});
        let core = [
            listed("Service", "services", "Namespaced", &["svc"]),
            listed("Secret", "secrets", "Namespaced", &[]),
            listed("Pod", "pods", "Namespaced", &["po"]),
            listed("Namespace", "namespaces", "Cluster", &["ns"]),
        ];
        let others = [
            group("apps", "Current", &[listed("Deployment", "deployments", "Namespaced", &["deploy"])]),
            group("example.com", "Current", &[listed("Deployment", "deployments", "Namespaced", &[])]),
            group("down.example.com", "Stale", &[]),
        ];
        let lists = [json!({"items": [group("", "Current", &core)]}), json!({"items": others})];
        Served::new(lists.map(|list| serde_json::from_value(list).unwrap()))
    }

    #[test]
    fn a_name_selects_what_it_does_for_kubectl() {
        for (name, reaches_cluster, expected) in [
            ("deploy", true, "deployments.apps"),
            ("Deployment", true, "deployments.apps"),
            ("deployments.v1.apps", true, "deployments.apps"),
            ("deployment.example.com", true, "deployments.example.com"),
            ("secrets", true, "secrets"),
            ("ns", false, "namespaces"),
            ("@workloads", true, "deployments.apps"),
            ("@all", true, "namespaces deployments.apps deployments.example.com"),
            ("@all", false, "deployments.apps deployments.example.com"),
        ] {
            let served = served();
            let selected = served.selected(&[name.parse().unwrap()], reaches_cluster);
            assert_eq!(Vec::from_iter(selected.into_iter().map(Resource::full_name)).join(" "), expected, "{name}");
        }
    }

    #[test]
    fn what_cannot_be_found_is_named_with_its_reason() {
        let names = ["deploy", "deploymnt", "shops.down.example.com", "@all"].map(|name| name.parse().unwrap());
        let expected = json!({
            "deploymnt": "the server has no such kind; did you mean `deployment`?",
            "down.example.com": "its API does not answer",
            "shops.down.example.com": "its API does not answer",
        });
        assert_eq!(json!(served().unresolved(&names)), expected);
    }
}
