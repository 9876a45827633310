//! A change of one field as it is reported, whether or not that is drift.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::finding::{Expected, Finding};
use crate::kinds::{Kind, Node};
use crate::model::text::{printable, shorten, show};
use crate::model::{Path, Provenance};

const MAX_BRIEF_BYTES: usize = 32;

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct FieldChange {
    pub path: Path,
    pub old: Expected,
    pub new: Option<Value>,
    /// The field manager; `None` for a removal that left no trace.
    pub actor: Option<String>,
    pub provenance: Provenance,
}

/// The same in words that are short enough for labels.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct BriefChange {
    pub path: Path,
    pub actor: String,
    pub user: Option<String>,
    /// The old and the new value, where the field has only short ones: a choice, a number or a port.
    pub values: Option<[String; 2]>,
}

impl FieldChange {
    pub fn of(finding: &Finding) -> Self {
        let actor = finding.write.manager().map(str::to_owned);
        Self {
            path: finding.path.clone(),
            old: finding.expected.clone(),
            new: finding.actual.clone(),
            actor,
            provenance: finding.write.provenance.clone(),
        }
    }

    /// The field manager's name, safe to print.
    pub fn actor_name(&self) -> String {
        printable(self.actor.as_deref().unwrap_or("unknown")).into_owned()
    }

    pub fn brief(&self, kind: Kind) -> BriefChange {
        let user = self.provenance.user();
        BriefChange { user, ..BriefChange::new(kind, &self.path, &self.old, self.new.as_ref(), self.actor_name()) }
    }
}

impl BriefChange {
    pub fn of(kind: Kind, finding: &Finding) -> Self {
        let user = finding.write.provenance.user();
        Self {
            user,
            ..Self::new(kind, &finding.path, &finding.expected, finding.actual.as_ref(), finding.actor_name())
        }
    }

    fn new(kind: Kind, path: &Path, old: &Expected, new: Option<&Value>, actor: String) -> Self {
        let is_port = kind == Kind::Service && path.spec_field() == Some("ports") && path.steps().len() == 3;
        let is_scalar =
            matches!(kind.node(path), Node::Choice(_) | Node::Flag | Node::Integer | Node::Port | Node::PortNumber);
        let words = |value: Option<&Value>| {
            let text = match value {
                Some(port) if is_port => format!("{}/{}", show(port.get("port")), show(port.get("protocol"))),
                value => show(value),
            };
            shorten(&text, MAX_BRIEF_BYTES).into_owned()
        };
        let old = || if old.is_known() { words(old.value()) } else { old.to_string() };
        Self { path: path.clone(), actor, user: None, values: (is_port || is_scalar).then(|| [old(), words(new)]) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{HPA, SERVICE, path, yaml};

    #[test]
    fn only_short_and_bounded_values_are_given() {
        let value = |text| Expected::Value(yaml(text));
        for (kind, field, old, new, expected) in [
            (SERVICE, "spec.type", value("ClusterIP"), "LoadBalancer", Some(["ClusterIP", "LoadBalancer"])),
            (SERVICE, "spec.type", Expected::Unknown, "NodePort", Some(["(unknown)", "NodePort"])),
            (SERVICE, "spec.ports[db]", Expected::Absent, "{port: 5432, protocol: TCP}", Some(["(unset)", "5432/TCP"])),
            (SERVICE, "spec.ports[db].targetPort", value("80"), "web", Some(["80", "web"])),
            (HPA, "spec.maxReplicas", value("10"), "30", Some(["10", "30"])),
            (SERVICE, "spec.externalName", value("a"), "b", None),
            (SERVICE, r#"metadata.annotations["token"]"#, value("a"), "b", None),
        ] {
            let change = FieldChange {
                path: path(field),
                old,
                new: Some(yaml(new)),
                actor: None,
                provenance: Provenance::default(),
            };
            assert_eq!(change.brief(kind).values, expected.map(|values| values.map(str::to_owned)), "{field}");
        }
    }
}
