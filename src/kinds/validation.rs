//! Checks a declared value against a kind's structure.

use serde_json::Value;

use super::schema::Node;
use crate::model::text::{show, suggestion};
use crate::model::{Path, Step, quantity};

/// Something in a declared document that the API server would refuse.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Violation {
    /// Text to look for, to find the line in the source.
    pub near: String,
    pub message: String,
}

impl Node {
    /// Removes the fields that the server drops with only a warning.
    pub fn drop_unknown(&self, value: &mut Value) {
        match (self, value) {
            (Self::Struct(_), Value::Object(members)) => members.retain(|name, value| {
                self.member(name).drop_unknown(value);
                !matches!(self.member(name), Self::Opaque)
            }),
            (Self::Keyed(item, _) | Self::Set(item), Value::Array(items)) => {
                items.iter_mut().for_each(|value| item.drop_unknown(value));
            }
            _ => {}
        }
    }

    /// Checks field names and types in a declared value, and that no template placeholder is left in it.
    pub fn validate(&self, value: &Value, at: &mut Path) -> Result<(), Violation> {
        let fits = match (self, value) {
            (_, Value::Null) | (Self::Opaque, _) | (Self::Flag, Value::Bool(_)) => true,
            (Self::Struct(_) | Self::Map(_), Value::Object(_)) => return self.validate_members(value, at),
            (Self::Keyed(item, _) | Self::Set(item) | Self::Sequence(item), Value::Array(items)) => {
                for (index, value) in items.iter().enumerate() {
                    at.push(Step::Item(index.to_string()));
                    item.validate(value, at)?;
                    at.pop();
                }
                return Ok(());
            }
            (_, Value::String(text)) if at.text(1) != "annotations" && has_placeholder(text) => {
                let message = format!("{at} holds the template placeholder {}; render it first", show(Some(value)));
                return Err(Violation { near: text.clone(), message });
            }
            (Self::Choice(words), Value::String(word)) if !word.is_empty() && !words.contains(&word.as_str()) => {
                let message = format!("{at} must be one of {}, not {}", words.join(", "), show(Some(value)));
                return Err(Violation { near: word.clone(), message });
            }
            (Self::Text | Self::Choice(_) | Self::Port, Value::String(_)) | (Self::Quantity, Value::Number(_)) => true,
            (Self::Integer | Self::Port | Self::PortNumber, Value::Number(number)) => number.is_i64(),
            (Self::Quantity, Value::String(text)) => quantity::nanos(text).is_some(),
            _ => false,
        };
        let near = || value.as_str().unwrap_or(at.leaf()).to_owned();
        let message = || format!("{at} must be {}, not {}", self.description(), show(Some(&value.to_string().into())));
        if fits { Ok(()) } else { Err(Violation { near: near(), message: message() }) }
    }

    fn validate_members(&self, value: &Value, at: &mut Path) -> Result<(), Violation> {
        for (step, value) in self.parts(value) {
            let member = self.member(step.text());
            at.push(step);
            if let (Self::Struct(fields), Self::Opaque) = (self, member) {
                let hint = suggestion(at.leaf(), fields.iter().map(|field| field.0));
                return Err(Violation { near: at.leaf().to_owned(), message: format!("unknown field {at}{hint}") });
            }
            if has_placeholder(at.leaf()) {
                let message = format!("the key of {at} holds a template placeholder; render it first");
                return Err(Violation { near: at.leaf().to_owned(), message });
            }
            member.validate(value, at)?;
            at.pop();
        }
        Ok(())
    }

    pub(super) fn description(&self) -> &'static str {
        match self {
            Self::Struct(_) | Self::Open(_) | Self::Map(_) | Self::Opaque => "a mapping",
            Self::Keyed(..) | Self::Set(_) | Self::Sequence(_) => "a list",
            Self::Text | Self::Choice(_) => "a string (quote it)",
            Self::Integer | Self::PortNumber => "a whole number",
            Self::Flag => "true or false",
            Self::Port => "a port number or name",
            Self::Quantity => "a quantity such as 500m or 2Gi",
        }
    }
}

pub fn has_placeholder(text: &str) -> bool {
    text.starts_with('$') || text.as_bytes().windows(2).any(|pair| matches!(pair, b"{{" | b"${" | b"$(" | b"<%"))
}
