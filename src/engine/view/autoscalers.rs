//! Which objects an HPA scales.

use std::collections::BTreeMap;

use crate::kinds::Key;
use crate::model::Object;

/// A namespace and a name.
pub type AutoscalerName = (String, String);

/// The group is left out, since an HPA may name any that has ever served the kind.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub namespace: String,
    pub kind: String,
    pub name: String,
}

#[derive(Default)]
pub struct Autoscalers {
    targets: BTreeMap<AutoscalerName, Target>,
    counts: BTreeMap<Target, usize>,
}

impl Autoscalers {
    pub fn scales(&self, key: &Key) -> bool {
        let (namespace, kind, name) =
            (key.namespace.to_string(), key.kind.names().kind.to_owned(), key.name.to_string());
        self.counts.contains_key(&Target { namespace, kind, name })
    }

    pub fn names(&self) -> impl Iterator<Item = &AutoscalerName> {
        self.targets.keys()
    }

    /// Sets or removes an HPA, and returns its old and its new target if they differ.
    pub fn set(&mut self, name: AutoscalerName, hpa: Option<&Object>) -> Vec<Target> {
        let target = hpa.map(|hpa| {
            let text = |field| hpa.spec["scaleTargetRef"][field].as_str().unwrap_or_default().to_owned();
            Target { namespace: name.0.clone(), kind: text("kind"), name: text("name") }
        });
        let earlier = match &target {
            Some(target) => self.targets.insert(name, target.clone()),
            None => self.targets.remove(&name),
        };
        if earlier == target {
            return Vec::new();
        }
        if let Some(earlier) = &earlier
            && let Some(count) = self.counts.remove(earlier).filter(|count| *count > 1)
        {
            self.counts.insert(earlier.clone(), count - 1);
        }
        if let Some(target) = &target {
            *self.counts.entry(target.clone()).or_default() += 1;
        }
        earlier.into_iter().chain(target).collect()
    }
}
