//! Typed field paths, and their text form: `spec.ports[http].protocol`, `metadata.labels["app"]`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::text::{printable, string_conversions};

/// The path of the one finding that a deleted object has.
const MISSING: &str = "missing";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// A field that the API names.
    Field(String),
    /// A key that a user chose, in labels, annotations or a selector.
    Key(String),
    /// An item of a keyed list, by its identity and never by its position.
    Item(String),
}

impl Step {
    pub fn text(&self) -> &str {
        let (Self::Field(text) | Self::Key(text) | Self::Item(text)) = self;
        text
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Path(Vec<Step>);

#[derive(Debug, thiserror::Error, PartialEq)]
#[error("{0:?} is not a field path; write it like spec.ports[http].protocol or metadata.labels[\"app\"]")]
pub struct InvalidPath(String);

impl Path {
    pub fn of(fields: &[&str]) -> Self {
        Self(fields.iter().map(|field| Step::Field((*field).to_owned())).collect())
    }

    /// Stands for the whole of an object that has been deleted.
    pub fn missing() -> Self {
        Self::of(&[MISSING])
    }

    pub fn is_missing(&self) -> bool {
        matches!(&self.0[..], [Step::Field(name)] if name == MISSING)
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// The text of one step, or `""` past the end.
    pub fn text(&self, index: usize) -> &str {
        self.0.get(index).map_or("", Step::text)
    }

    pub fn leaf(&self) -> &str {
        self.0.last().map_or("", Step::text)
    }

    /// Whether it lies in `spec`, or in a member beside that such as `data` or `rules`.
    pub fn is_in_body(&self) -> bool {
        self.text(0) != "metadata" && !self.is_missing()
    }

    /// Whether it is one of the object's own annotations, or all of them.
    pub fn is_annotation(&self) -> bool {
        (self.text(0), self.text(1)) == ("metadata", "annotations")
    }

    /// The top-level field of `spec` that this path lies in.
    pub fn spec_field(&self) -> Option<&str> {
        (self.text(0) == "spec").then(|| self.text(1))
    }

    pub fn child(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn push(&mut self, step: Step) {
        self.0.push(step);
    }

    pub fn pop(&mut self) {
        self.0.pop();
    }

    /// The first two steps, which are a top-level field of a Service or an HPA.
    pub fn head(&self) -> Self {
        self.prefix(2)
    }

    pub fn prefix(&self, steps: usize) -> Self {
        Self(self.0.iter().take(steps).cloned().collect())
    }

    /// The step from the top of a document to a member. A custom resource can have one that is called `missing`.
    pub fn member(name: &str) -> Self {
        Self(vec![if name == MISSING { Step::Key(name.to_owned()) } else { Step::Field(name.to_owned()) }])
    }

    /// Whether `other` is this path or lies inside it.
    pub fn contains(&self, other: &Self) -> bool {
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a.text() == b.text())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.contains(other) || other.contains(self)
    }

    /// Like [`contains`](Self::contains), reading `*` and `?` in this path as wildcards.
    pub fn matches(&self, other: &Self) -> bool {
        self.0.len() <= other.0.len()
            && self.0.iter().zip(&other.0).all(|(glob, step)| WildMatch::new(glob.text()).matches(step.text()))
    }
}

fn is_bare(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '*' | '?')
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.0.iter().enumerate() {
            match step {
                Step::Field(name) if !name.is_empty() && name.chars().all(is_bare) => {
                    write!(f, "{}{name}", if index == 0 { "" } else { "." })?;
                }
                Step::Field(key) | Step::Key(key) => {
                    write!(f, "[{}]", printable(&serde_json::Value::from(key.as_str()).to_string()))?;
                }
                Step::Item(identity) => write!(f, "[{}]", printable(identity))?,
            }
        }
        Ok(())
    }
}

/// Splits the first step off `rest`.
fn next_step(rest: &str, first: bool) -> Option<(Step, &str)> {
    if let Some(inner) = rest.strip_prefix('[') {
        if inner.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(inner).into_iter::<String>();
            let key = strings.next()?.ok()?;
            return Some((Step::Key(key), inner.get(strings.byte_offset()..)?.strip_prefix(']')?));
        }
        let (identity, rest) = inner.split_once(']')?;
        return Some((Step::Item(identity.to_owned()), rest));
    }
    let rest = if first { rest } else { rest.strip_prefix('.')? };
    let (name, rest) = rest.split_at(rest.find(|c| !is_bare(c)).unwrap_or(rest.len()));
    (!name.is_empty()).then(|| (Step::Field(name.to_owned()), rest))
}

impl FromStr for Path {
    type Err = InvalidPath;

    fn from_str(text: &str) -> Result<Self, InvalidPath> {
        let (mut steps, mut rest) = (Vec::new(), text);
        while steps.is_empty() || !rest.is_empty() {
            let (step, tail) = next_step(rest, steps.is_empty()).ok_or_else(|| InvalidPath(text.to_owned()))?;
            steps.push(step);
            rest = tail;
        }
        Ok(Self(steps))
    }
}

string_conversions!(Path);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::{path, seeded};

    #[test]
    fn text_form_round_trips() {
        for text in ["spec.type", "spec.ports[http].protocol", r#"metadata.labels["a.io/b"]"#, r#"x["q\"]"].y"#] {
            assert_eq!(path(text).to_string(), text);
        }
    }

    #[test]
    fn malformed_paths_are_refused() {
        for text in ["", ".spec", "spec.", "spec..type", "spec[", r#"spec["a]"#, "spec type", "metadata.labels.a/b"] {
            assert_eq!(text.parse::<Path>(), Err(InvalidPath(text.to_owned())));
        }
    }

    #[test]
    fn patterns_cover_what_lies_inside_them() {
        for (pattern, subject, expected) in [
            ("spec.ports", "spec.ports[http].port", true),
            ("spec.ports[*].nodePort", "spec.ports[http].nodePort", true),
            ("spec.selector.app", r#"spec.selector["app"]"#, true),
            (r#"metadata.annotations["a.io/*"]"#, r#"metadata.annotations["a.io/b"]"#, true),
            ("spec.ports[http]", "spec.ports", false),
            ("spec.clusterIP", "spec.clusterIPs", false),
        ] {
            assert_eq!(path(pattern).matches(&path(subject)), expected, "{pattern} on {subject}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_key_survives_the_text_form(key in any::<String>()) {
            let original = Path::of(&["metadata", "labels"]).child(Step::Key(key));
            prop_assert_eq!(original.to_string().parse(), Ok(original));
        }

        #[test]
        fn what_parses_prints_to_something_that_parses(text in r#"[a-c.\[\]"\\é*]{0,12}"#) {
            if let Ok(parsed) = text.parse::<Path>() {
                prop_assert_eq!(parsed.to_string().parse(), Ok(parsed));
            }
        }
    }
}
