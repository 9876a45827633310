//! Ignore rules: written exceptions that govern both reporting and reverting.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use wildmatch::WildMatch;

use super::selector::Selector;
use crate::compare::Snapshot;
use crate::drift::Finding;
use crate::kinds::{Identity, Key, Kind, KindName, Node};
use crate::managers::{self, Roles};
use crate::model::Path;
use crate::model::duration::parse_time;
use crate::model::text::suggestion;

/// Every condition that is given must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    kind: Option<KindName>,
    namespace: Option<String>,
    name: Option<String>,
    selector: Selector,
    fields: Vec<Path>,
    /// The one live value that is tolerated.
    value: Option<Value>,
    /// Tolerates only the field's absence, which `value` cannot say in TOML.
    absent: bool,
    managers: Vec<String>,
    /// An annotation in which the writer has saved the expected value.
    saved_in: Option<String>,
    reason: String,
    #[serde(deserialize_with = "moment", skip_serializing_if = "Option::is_none")]
    until: Option<Timestamp>,
    report: bool,
}

impl Rule {
    /// A misspelt field would ignore nothing, and nobody would notice. Only a cluster knows the fields of kinds other
    /// than Services and HPAs, so a rule that may be about those passes.
    pub(super) fn fault(&self, audits_other_kinds: bool) -> Option<(usize, String)> {
        if self.kind.as_ref().map_or(audits_other_kinds, KindName::needs_discovery) {
            return None;
        }
        let is_known = |path: &&Path| {
            let is_glob = path.steps().iter().any(|step| step.text().contains(['*', '?']));
            // Inside a field that a newer server adds, anything goes; a near miss of a known one is a mistake.
            let is_field = Kind::DEFAULT.iter().any(|kind| !matches!(kind.node(path), Node::Opaque));
            is_glob || is_field || path.is_missing() || (path.spec_field().is_some() && near_miss(path).is_empty())
        };
        let (index, path) = self.fields.iter().enumerate().find(|(_, path)| !is_known(path))?;
        Some((index, format!("no audited kind has the field {path}{}", near_miss(path))))
    }

    /// What [`fault`](Self::fault) could not tell without the audited kinds. A CRD may yet come, so it is no error.
    pub(super) fn doubt(&self, audited: &[Kind]) -> Option<String> {
        let kinds =
            Vec::from_iter(audited.iter().filter(|it| self.kind.as_ref().is_none_or(|name| name.includes(**it))));
        if let (Some(name @ KindName::Other(_)), []) = (&self.kind, &kinds[..]) {
            return Some(format!("an ignore rule names {name}, which is no audited kind"));
        }
        // A field is wrong only in a struct whose schema lists all that it can have.
        let lacks = |kind: &Kind, path: &Path| {
            path.steps().iter().enumerate().any(|(depth, step)| {
                let parent = kind.node(&path.prefix(depth));
                matches!(parent, Node::Struct(_))
                    && parent.field(step.text()).is_none()
                    && !step.text().contains(['*', '?'])
            })
        };
        let counts_items = |kind: &Kind, path: &Path| {
            path.steps().iter().enumerate().any(|(depth, step)| {
                let is_named =
                    matches!(kind.node(&path.prefix(depth)), Node::Keyed(_, Identity::Keys { names: ["name"], .. }));
                is_named && step.text().parse::<u8>().is_ok()
            })
        };
        if let Some(path) = self.fields.iter().find(|path| kinds.iter().any(|kind| counts_items(kind, path))) {
            return Some(format!(
                "an ignore rule names the field {path}, but a list item is found by its name, not its position"
            ));
        }
        let is_wrong = |path: &&Path| !path.is_missing() && kinds.iter().all(|kind| lacks(kind, path));
        let path = self.fields.iter().find(is_wrong).filter(|_| kinds.iter().any(|kind| kind.is_discovered()))?;
        Some(format!("an ignore rule names the field {path}, which none of its kinds has"))
    }
}

fn near_miss(path: &Path) -> String {
    let mut parent = path.clone();
    parent.pop();
    let siblings = Kind::DEFAULT
        .into_iter()
        .flat_map(|kind| if let Node::Struct(fields) = kind.node(&parent) { *fields } else { &[] });
    suggestion(path.leaf(), siblings.map(|field| field.0))
}

/// Takes a TOML date or time, or the same in a string. Without an offset it is UTC.
fn moment<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    let invalid =
        || serde::de::Error::custom(format!("{text:?} is not a time like 2027-01-31 or 2027-01-31T18:00:00Z"));
    parse_time(&text).map(Some).ok_or_else(invalid)
}

/// What the rules say of one finding.
#[derive(Clone, Debug, PartialEq)]
pub struct Ignored {
    pub reason: String,
    /// It is still reported, and only its revert is stopped.
    pub report: bool,
    pub until: Option<Timestamp>,
    /// The rule is about one program's writes, whose values are then the expected ones.
    pub is_delegation: bool,
}

#[derive(Debug)]
pub struct IgnoreRules(Vec<Rule>);

impl IgnoreRules {
    pub fn new(own: &[Rule], with_defaults: bool) -> Self {
        #[derive(Deserialize)]
        struct Defaults {
            ignore: Vec<Rule>,
        }
        let mut rules = own.to_vec();
        if with_defaults {
            let defaults = toml::from_str::<Defaults>(managers::DATA_FILE);
            rules.extend(defaults.expect("names.toml is compiled in, and every test reads it").ignore);
        }
        Self(rules)
    }

    /// The first rule that covers `finding`, the user's before the defaults.
    pub fn find(
        &self,
        key: &Key,
        live: &Snapshot,
        finding: &Finding,
        roles: &Roles,
        now: Timestamp,
    ) -> Option<Ignored> {
        let applies = |rule: &&Rule| rule.covers(live, finding) && rule.allows_writer(live, finding, roles);
        let rule = self.in_force(key, live, now).find(applies)?;
        let is_delegation = !rule.report && (!rule.managers.is_empty() || rule.saved_in.is_some());
        Some(Ignored { reason: rule.reason.clone(), report: rule.report, until: rule.until, is_delegation })
    }

    /// Whether a rule names `manager` for `path`, whatever the value.
    pub fn names_delegate(&self, key: &Key, live: &Snapshot, manager: &str, path: &Path, now: Timestamp) -> bool {
        self.in_force(key, live, now).any(|rule| {
            rule.names(manager) && (rule.fields.is_empty() || rule.fields.iter().any(|field| field.matches(path)))
        })
    }

    fn in_force(&self, key: &Key, live: &Snapshot, now: Timestamp) -> impl Iterator<Item = &Rule> {
        self.0.iter().filter(move |rule| rule.until.is_none_or(|until| now < until) && rule.selects(key, live))
    }
}

impl Rule {
    fn selects(&self, key: &Key, live: &Snapshot) -> bool {
        let fits = |glob: &Option<String>, text| glob.as_ref().is_none_or(|glob| WildMatch::new(glob).matches(text));
        self.kind.as_ref().is_none_or(|name| name.includes(key.kind))
            && fits(&self.namespace, &key.namespace)
            && fits(&self.name, &key.name)
            && self.selector.matches(|label| live.object.label(label))
    }

    fn covers(&self, live: &Snapshot, Finding { path, actual, expected, .. }: &Finding) -> bool {
        let has_value = |at: &Path, actual: Option<&Value>| {
            let node = live.kind.node(at);
            let pinned = |value: &Value| {
                node.pruned(value.clone()).iter().chain([value]).any(|value| live.kind.same(at, Some(value), actual))
            };
            self.value.as_ref().is_none_or(pinned) && (!self.absent || actual.is_none())
        };
        let by_field = |field: &Path| {
            if field.matches(path) {
                // A value can be given for the finding itself, or for the larger field that the rule names.
                return has_value(path, actual.as_ref()) || (!self.absent && has_value(field, live.get(field)));
            }
            // With no history an atomic field is foreign as a whole, and a part that is expected explains that.
            !expected.is_known() && path.contains(field) && live.is_atomic(field) && live.get(field).is_some()
        };
        if self.fields.is_empty() { has_value(path, actual.as_ref()) } else { self.fields.iter().any(by_field) }
    }

    fn names(&self, manager: &str) -> bool {
        self.managers.iter().any(|glob| WildMatch::new(glob).matches(manager))
    }

    fn allows_writer(&self, live: &Snapshot, finding: &Finding, roles: &Roles) -> bool {
        let actor = finding.write.manager();
        // The annotation alone must not hide drift: the same program has to have written both, and saved our value.
        let has_saved = |annotation: &String| {
            let saved = live.object.annotation(annotation);
            actor.is_some_and(|actor| !roles.is_editor(actor))
                && live.object.metadata_owners("annotations", annotation).any(|entry| Some(&*entry.manager) == actor)
                && (!finding.expected.is_known() || saved == Some(&finding.expected.to_string()))
        };
        (self.managers.is_empty() || actor.is_some_and(|actor| self.names(actor)))
            && self.saved_in.as_ref().is_none_or(has_saved)
    }
}
