//! Label selectors, written as for `kubectl -l` or as a table of required labels.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Selector {
    text: String,
    terms: Vec<Term>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a label selector such as \"app=web,tier!=cache\"")]
enum Written {
    Text(String),
    Table(BTreeMap<String, String>),
}

#[derive(Clone, Debug, PartialEq)]
struct Term {
    key: String,
    /// Nothing stands for any value.
    values: Option<BTreeSet<String>>,
    is_negated: bool,
}

impl Selector {
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.terms.iter().all(|Term { key, values, is_negated }| {
            label(key).is_some_and(|value| values.as_ref().is_none_or(|values| values.contains(value))) != *is_negated
        })
    }
}

fn term(text: &str) -> Option<Term> {
    let is_word = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    let operators = [("!=", true), ("==", false), ("=", false), (" notin", true), (" in", false)];
    let split =
        operators.into_iter().find_map(|(operator, negates)| Some((text.split_once(operator)?, operator, negates)));
    let (key, values, is_negated) = match split {
        Some(((key, value), operator, negates)) if operator.ends_with('=') => (key, Some(vec![value]), negates),
        Some(((key, set), _, negates)) => {
            (key, Some(set.trim().strip_prefix('(')?.strip_suffix(')')?.split(',').collect()), negates)
        }
        None => text.strip_prefix('!').map_or((text, None, false), |key| (key, None, true)),
    };
    let key = key.trim().to_owned();
    let values: Option<BTreeSet<_>> = values.map(|values| values.into_iter().map(|v| v.trim().to_owned()).collect());
    let is_valid = !key.is_empty() && is_word(&key) && values.iter().flatten().all(|value| is_word(value));
    is_valid.then_some(Term { key, values, is_negated })
}

impl TryFrom<Written> for Selector {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let text = match written {
            Written::Text(text) => text,
            Written::Table(labels) => labels.iter().map(|(k, v)| format!("{k}={v}")).collect::<Vec<_>>().join(","),
        };
        let mut in_set = false;
        let is_separator = |character| {
            in_set = character == '(' || (in_set && character != ')');
            character == ',' && !in_set
        };
        let parts = text.split(is_separator).map(str::trim).filter(|_| !text.trim().is_empty());
        let terms = parts.map(|part| term(part).ok_or_else(|| format!("{part:?} is not a label requirement")));
        Ok(Self { terms: terms.collect::<Result<_, _>>()?, text })
    }
}

impl Serialize for Selector {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    fn selects_web(text: &str) -> Result<bool, String> {
        Selector::try_from(Written::Text(text.to_owned())).map(|s| s.matches(|key| (key == "app").then_some("web")))
    }

    #[test]
    fn each_operator_selects_as_kubectl_does() {
        for text in ["", "app", "!tier", "app=web", "app == web, tier!=db", "app in (db, web),tier notin (db)"] {
            assert_eq!(selects_web(text), Ok(true), "{text}");
        }
        for text in ["tier", "!app", "app=db", "app!=web", "app notin (web)", "app=web,tier=db"] {
            assert_eq!(selects_web(text), Ok(false), "{text}");
        }
        for text in ["=web", "app in web", "app=web,", "app: web", "a=b=c"] {
            assert!(selects_web(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn repeating_a_selector_changes_nothing(text in "(app|web|[=!,()é ]| in | notin ){1,6}") {
            if let (Ok(once), false) = (selects_web(&text), text.trim().is_empty()) {
                prop_assert_eq!(selects_web(&format!("{text},{text}")), Ok(once));
            }
        }
    }
}
