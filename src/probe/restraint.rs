//! The fields that the probe leaves alone, because an edit could outlast the probe or let someone in.

use serde_json::Value;

use super::edits::Subject;
use super::is_load_balancer;
use crate::intent::is_bookkeeping;
use crate::kinds::Kind;
use crate::model::{Path, Step};

/// No schema says what a field does, so the words of its name have to.
const WORDS: [(&str, &str); 5] = [
    (
        "it names another object or a place",
        "ref refs reference name namespace selector class account url uri endpoint address addresses host hosts \
         hostname domain ip ips cidr balancer",
    ),
    (
        "it may hold or lose data",
        "storage volume volumes claim disk backup restore delete deletion prune retention ttl ordinals binary immutable",
    ),
    ("it bears on security", "security privileged secret password token key tls ssl auth public expose external"),
    ("it decides what runs", "image version tag command args schedule enabled enable disabled disable"),
    ("it stops a controller", "pause paused suspend suspended"),
];

/// The choices that create, delete or stop something.
pub const DRASTIC_CHOICES: [&str; 7] =
    ["LoadBalancer", "NodePort", "Delete", "Replace", "Recreate", "OnDelete", "Never"];

/// Kubernetes' own kinds, of whose text fields few take a made-up value.
pub fn is_built_in(kind: Kind) -> bool {
    !kind.group().contains('.') || kind.group().ends_with(".k8s.io")
}

/// `loadBalancerIP` has `load`, `balancer` and `ip`.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for character in name.chars() {
        if was_lower && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        was_lower = character.is_ascii_lowercase();
        spaced.push(character.to_ascii_lowercase());
    }
    spaced.split([' ', '_', '-']).map(str::to_owned).collect()
}

pub fn by_name(name: &str) -> Option<&'static str> {
    let own = words(name);
    WORDS.iter().find(|(_, all)| all.split(' ').any(|word| own.iter().any(|own| own == word))).map(|(why, _)| *why)
}

/// Why nothing at or inside `path` is edited.
pub fn of_field(subject: &Subject<'_>, path: &Path) -> Option<&'static str> {
    let (live, kind) = (subject.live, subject.live.kind);
    let discovered = kind.discovered();
    let name = if let Some(Step::Field(name)) = path.steps().last() { name.as_str() } else { "" };
    if kind.immutable(path, &live.normalized, &live.normalized).is_some() && *path != Path::of(&["spec"]) {
        Some("it cannot be changed")
    } else if discovered.is_some_and(|kind| kind.has_transition_rule(path)) {
        Some("its CRD may not let it be changed back")
    } else if subject.is_autoscaled && discovered.and_then(|kind| kind.replicas()).as_ref() == Some(path) {
        Some("an HPA sets it")
    } else if live.is_allocated(path) {
        Some("the cluster fills it in")
    } else if live.get(path).is_some_and(|value| value == "LoadBalancer") {
        Some("changing it back would create a load balancer")
    } else if kind.is("apps", "ReplicaSet") && name == "template" {
        Some("its Deployment would replace it")
    } else if is_built_in(kind) && words(name).iter().any(|word| word == "port") {
        Some("it bears on security")
    } else if kind == Kind::Hpa && name == "external" {
        None
    } else {
        by_name(name)
    }
}

/// Whether a label or an annotation is only there to be read, as far as anyone can tell.
pub fn is_plain_metadata(subject: &Subject<'_>, path: &Path) -> bool {
    let (live, key) = (subject.live, path.leaf());
    if subject.watched.contains(path) || !(subject.is_authors)(path) {
        return false;
    }
    if path.is_annotation() {
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        let configures_traffic = is_load_balancer(live.kind, &live.object) || live.kind.group().contains("networking");
        return !is_bookkeeping(key)
            && !configures_traffic
            && !["kubernetes.io", "k8s.io", "helm.sh"].iter().any(|known| domain.ends_with(known));
    }
    // A controller that selects its children by a label would let go of this one, and make another.
    let selects = |selector: &Value| !selector["matchLabels"][key].is_null() || !selector[key].is_null();
    key != "app.kubernetes.io/managed-by"
        && !selects(&live.object.spec["selector"])
        && !selects(subject.owners_selector)
}
