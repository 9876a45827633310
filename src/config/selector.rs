//! Label selectors, written as for `kubectl -l` or as a table of required labels.
//!
//! The parser is hand-written, because kube can match a selector but not parse one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Selector {
    text: String,
    requirements: Vec<Requirement>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a label selector such as \"app=web,tier!=cache\"")]
enum Written {
    Text(String),
    Table(BTreeMap<String, String>),
}

#[derive(Clone, Debug, PartialEq)]
struct Requirement {
    key: String,
    /// `None` means that the key may have any value.
    values: Option<BTreeSet<String>>,
    is_negated: bool,
}

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.requirements.is_empty()
    }

    /// Selects what both do.
    pub fn and(self, other: Self) -> Self {
        let texts: Vec<_> =
            [&self, &other].into_iter().filter(|it| !it.is_empty()).map(|it| it.text.as_str()).collect();
        Self { text: texts.join(","), requirements: [self.requirements, other.requirements].concat() }
    }

    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.requirements.iter().all(|Requirement { key, values, is_negated }| {
            label(key).is_some_and(|value| values.as_ref().is_none_or(|values| values.contains(value))) != *is_negated
        })
    }
}

fn parse_requirement(text: &str) -> Option<Requirement> {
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
    is_valid.then_some(Requirement { key, values, is_negated })
}

impl TryFrom<Written> for Selector {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let text = match written {
            Written::Text(text) => text,
            Written::Table(labels) => labels.iter().map(|(k, v)| format!("{k}={v}")).collect::<Vec<_>>().join(","),
        };
        if text.trim().is_empty() {
            return Ok(Self { text, requirements: Vec::new() });
        }
        let mut in_set = false;
        let is_separator = |character| {
            in_set = character == '(' || (in_set && character != ')');
            character == ',' && !in_set
        };
        let parts = text.split(is_separator).map(str::trim);
        let requirements =
            parts.map(|part| parse_requirement(part).ok_or_else(|| format!("{part:?} is not a label requirement")));
        Ok(Self { requirements: requirements.collect::<Result<_, _>>()?, text })
    }
}

impl std::str::FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Written::Text(text.to_owned()).try_into()
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

impl Serialize for Selector {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use kube::core::{Expression, SelectorExt};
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

    const KEY: &str = "app|tier|a\\.io/in";
    const VALUE: &str = "web|db|internal";

    /// One requirement as a person might write it, and as kube's matcher takes it.
    fn requirement() -> impl Strategy<Value = (String, Expression)> {
        let parts = (0..7, KEY, VALUE, prop::collection::btree_set(VALUE, 1..3), " ?");
        parts.prop_map(|(operator, key, value, set, space)| {
            let list = Vec::from_iter(set.clone()).join(&format!(",{space}"));
            match operator {
                0 => (key.clone(), Expression::Exists(key)),
                1 => (format!("!{space}{key}"), Expression::DoesNotExist(key)),
                2 => (format!("{key}{space}={space}{value}"), Expression::Equal(key, value)),
                3 => (format!("{key}{space}=={space}{value}"), Expression::Equal(key, value)),
                4 => (format!("{key}{space}!={space}{value}"), Expression::NotEqual(key, value)),
                5 => (format!("{key} in{space}({list})"), Expression::In(key, set)),
                _ => (format!("{key} notin{space}({list})"), Expression::NotIn(key, set)),
            }
        })
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_written_selector_selects_what_kubes_matcher_does(
            requirements in prop::collection::vec(requirement(), 0..4),
            separator in " ?, ?",
            objects in prop::collection::vec(prop::collection::btree_map(KEY, VALUE, 0..3), 8),
        ) {
            let (texts, expressions): (Vec<_>, Vec<_>) = requirements.into_iter().unzip();
            let ours = Selector::try_from(Written::Text(texts.join(&separator))).unwrap();
            let theirs = kube::core::Selector::from_iter(expressions);
            for labels in objects {
                prop_assert_eq!(ours.matches(|key| labels.get(key).map(String::as_str)), theirs.matches(&labels));
            }
        }

        #[test]
        fn a_character_that_no_label_has_is_refused_anywhere(
            text in "(app|[=!,() ]| in | notin ){0,4}[é:*](web|[=!,() ]| in | notin ){0,4}",
        ) {
            prop_assert!(selects_web(&text).is_err());
        }
    }
}
