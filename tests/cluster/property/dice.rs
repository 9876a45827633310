//! Seeded choices among JSON values.

use std::ops::RangeInclusive;

use crate::support::{Value, json};

pub struct Dice {
    rng: fastrand::Rng,
    pinned: u32,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), pinned: 1 }
    }

    pub fn number(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.rng.u32(range)
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.number(1..=odds) == 1
    }

    /// One item of a JSON array. Null stands for leaving the field out.
    pub fn pick(&mut self, choices: Value) -> Value {
        self.rng.choice(choices.as_array().expect("an array")).expect("not empty").clone()
    }

    /// Some distinct items of a JSON array, in random order.
    pub fn several(&mut self, mut choices: Value, count: RangeInclusive<u32>) -> Vec<Value> {
        let items = choices.as_array_mut().expect("an array");
        self.rng.shuffle(items);
        items.truncate(self.number(count) as usize);
        std::mem::take(items)
    }

    /// A made value once in `odds`, else null.
    pub fn maybe(&mut self, odds: u32, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.one_in(odds) { make(self) } else { Value::Null }
    }

    /// A number that is never given twice, for an address or a node port; `None` when they are used up. The server
    /// allocates the first 128 of each range last, so no allocated value collides with these.
    pub fn pin(&mut self) -> Option<u32> {
        self.pinned += 1;
        (self.pinned < 128).then_some(self.pinned)
    }

    pub fn metadata(&mut self, name: &str) -> Value {
        json!({
            "name": name,
            "labels": self.pick(json!([null, {}, {"app": "web"}, {"app.kubernetes.io/name": "web", "empty": ""}])),
            "annotations": self.pick(json!([null, {}, {"example.com/note": "a \"b\"\nc"}, {"a/b": "1", "c": ""}])),
        })
    }
}

/// Leaves out each null member, at any depth.
pub fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(members) => members
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, without_nulls(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}
