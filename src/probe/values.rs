//! Finds another value for a field, close to the one that it has.

use serde_json::{Value, json};

use super::restraint::{self, is_built_in, is_drastic};
use crate::kinds::{Kind, Node};
use crate::model::{Image, quantity};

/// The same repository with a tag that nobody has pushed, so that no other code runs.
pub fn absent_image(image: &str) -> String {
    format!("{}:driftwarden-probe", Image::of(image).repository)
}

/// Values near `value`, the most harmless first.
pub fn other_values(kind: Kind, node: &Node, name: &str, value: &Value) -> Vec<Value> {
    match (node, value) {
        (_, Value::Bool(flag)) => vec![json!(!flag)],
        (_, Value::Number(number)) => match number.as_i64() {
            // Many controllers take zero for an order to delete.
            Some(whole) => [whole.saturating_add(1), whole.saturating_sub(1)]
                .into_iter()
                .filter(|it| *it > 0)
                .map(Value::from)
                .collect(),
            None => number.as_f64().into_iter().flat_map(|it| [json!(it * 1.01), json!(it * 0.99)]).collect(),
        },
        // `OnDelete`, for one, may hold back a rollout that nothing can undo.
        (Node::Choice(_), Value::String(word)) if is_drastic(word) => Vec::new(),
        (Node::Choice(words), _) => {
            let others = words.iter().filter(|word| value != **word && !is_drastic(word));
            others.map(|word| json!(word)).collect()
        }
        (Node::Quantity, Value::String(text)) if is_built_in(kind) => {
            slightly_more(text).into_iter().chain(other_numbers(text)).collect()
        }
        (Node::Port, Value::String(text)) if is_built_in(kind) => other_numbers(text),
        (_, Value::String(text)) if !is_built_in(kind) => {
            // A volume that has grown cannot shrink.
            let may_be_a_volume =
                text.ends_with(['i', 'M', 'G', 'T', 'P']) && quantity::nanos(text).is_some() && name != "memory";
            if may_be_a_volume { Vec::new() } else { other_texts(text) }
        }
        _ => Vec::new(),
    }
}

/// A pod with `2Gi` in place of `1Gi` may fit on no node.
fn slightly_more(quantity: &str) -> Option<Value> {
    let in_smaller_unit = |(unit, smaller, factor): (&str, &str, u64)| {
        let number: u32 = quantity.strip_suffix(unit)?.parse().ok()?;
        Some(json!(format!("{}{smaller}", u64::from(number) * factor + 1)))
    };
    [("Gi", "Mi", 1024), ("G", "M", 1000), ("", "m", 1000)].into_iter().find_map(in_smaller_unit)
}

/// `30s` gives `31s` and `29s`.
fn other_numbers(text: &str) -> Vec<Value> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let Ok(number) = digits.parse::<u32>().map(i64::from) else { return Vec::new() };
    [number + 1, number - 1].into_iter().filter(|it| *it > 0).map(|it| json!(format!("{it}{unit}"))).collect()
}

/// A text keeps its form, since a controller that cannot parse one object may stop for all.
pub fn other_texts(text: &str) -> Vec<Value> {
    let numbers = other_numbers(text);
    if text.contains(['\n', '{', '[']) {
        vec![json!(format!("{text}\n"))]
    } else if let Ok(flag) = text.parse::<bool>() {
        vec![json!((!flag).to_string())]
    } else if numbers.is_empty() {
        vec![json!(format!("{text}{}probe", if text.is_empty() { "" } else { "-" }))]
    } else {
        numbers
    }
}

/// The list with another value for the first number in its first item. An `id` would make that another item.
pub fn with_another_number(kind: Kind, item: &Node, items: &[Value]) -> Vec<Value> {
    let mut members = items.iter().take(1).filter_map(Value::as_object).flatten();
    let is_plain = |name: &str| restraint::by_name(name).is_none() && !name.to_lowercase().ends_with("id");
    let Some((name, number)) = members.find(|(name, value)| value.is_number() && is_plain(name)) else {
        return Vec::new();
    };
    let with = |other| {
        let mut list = Value::from(items);
        list[0][name] = other;
        list
    };
    other_values(kind, item.member(name), name, number).into_iter().map(with).collect()
}
