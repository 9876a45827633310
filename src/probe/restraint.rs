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
        "ref reference name namespace selector class account url uri endpoint address addresses host \
         hostname domain ip cidr balancer",
    ),
    (
        "it may hold or lose data",
        "storage volume claim disk backup restore delete deletion prune retention ttl ordinals binary immutable",
    ),
    (
        "it bears on security",
        "security insecure privilege privileged verify secret password credential token key cert certificate crt ca pem \
         tls ssl auth allow allowed public expose external",
    ),
    ("it decides what runs", "image version tag command args schedule enabled enable disabled disable"),
    ("it stops a controller", "pause paused suspend suspended stop stopped halt hibernate"),
];

/// Whether a choice creates, deletes or stops something, or holds that back.
pub fn is_drastic(choice: &str) -> bool {
    has_any(choice, "balancer port delete destroy wipe terminate replace recreate halt stop never")
}

/// Kubernetes' own kinds, of whose text fields few take a made-up value.
pub fn is_built_in(kind: Kind) -> bool {
    !kind.group().contains('.') || kind.group().ends_with(".k8s.io")
}

/// `loadBalancerIP` has `load`, `balancer` and `ip`, and `TLSEnabled` has `tls` and `enabled`.
fn words(name: &str) -> Vec<String> {
    let (characters, mut spaced) = (Vec::from_iter(name.chars()), String::new());
    let is_lower = |index: usize| characters.get(index).is_some_and(char::is_ascii_lowercase);
    for (index, character) in characters.iter().enumerate() {
        let follows_a_word = index > 0 && (is_lower(index - 1) || characters[index - 1].is_ascii_digit());
        // The `P` of `IPs` starts no word.
        let starts_a_word = is_lower(index + 1) && is_lower(index + 2);
        if character.is_ascii_uppercase() && (follows_a_word || starts_a_word) {
            spaced.push(' ');
        }
        spaced.push(character.to_ascii_lowercase());
    }
    spaced.split(|character: char| !character.is_alphanumeric()).map(str::to_owned).collect()
}

/// Whether `name` has a word of `list`, or its plural.
fn has_any(name: &str, list: &str) -> bool {
    words(name).iter().any(|own| list.split(' ').any(|word| own == word || own.strip_suffix('s') == Some(word)))
}

pub fn by_name(name: &str) -> Option<&'static str> {
    WORDS.iter().find(|(_, list)| has_any(name, list)).map(|(why, _)| *why)
}

/// Why nothing at or inside `path` is edited.
pub fn of_field(subject: &Subject<'_>, path: &Path) -> Option<&'static str> {
    let (live, kind) = (subject.live, subject.live.kind);
    let discovered = kind.discovered();
    let name = if let Some(Step::Field(name) | Step::Key(name)) = path.steps().last() { name.as_str() } else { "" };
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
