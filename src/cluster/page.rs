//! Cuts a list into its items as the bytes arrive, so that no page is ever in memory whole.

/// How deep the items of `{"items": [...]}` lie.
const ITEM_DEPTH: usize = 3;

/// It only finds where items end. Whoever gets one parses it, and so checks it.
#[derive(Default)]
pub struct Page {
    /// The list without its items.
    pub envelope: Vec<u8>,
    /// The start of an item that a later chunk ends.
    partial: Vec<u8>,
    depth: usize,
    in_items: bool,
    in_string: bool,
    is_escaped: bool,
}

impl Page {
    /// The items that end in `chunk`.
    pub fn read(&mut self, chunk: &[u8]) -> Vec<Box<str>> {
        let (mut items, mut start) = (Vec::new(), 0);
        let mut bytes = chunk.iter().copied().enumerate();
        loop {
            // Nearly all of a list is the text of strings in its items, where only a quote or a backslash matters.
            let is_in_text = self.in_items && self.in_string && !self.is_escaped;
            let next = if is_in_text { bytes.find(|(_, byte)| matches!(byte, b'"' | b'\\')) } else { bytes.next() };
            let Some((at, byte)) = next else { break };
            if self.in_string {
                self.in_string = self.is_escaped || byte != b'"';
                self.is_escaped = byte == b'\\' && !self.is_escaped;
            } else if byte == b'"' {
                self.in_string = true;
            } else if matches!(byte, b'{' | b'[') {
                self.depth += 1;
                if self.depth == ITEM_DEPTH - 1 && byte == b'[' {
                    self.in_items = true;
                    self.envelope.push(byte);
                } else if self.depth == ITEM_DEPTH {
                    start = at;
                }
            } else if matches!(byte, b'}' | b']') {
                if self.in_items && self.depth == ITEM_DEPTH {
                    self.partial.extend_from_slice(&chunk[start..=at]);
                    let item = String::from_utf8(std::mem::take(&mut self.partial));
                    items.push(item.unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned()).into());
                }
                self.in_items &= self.depth >= ITEM_DEPTH;
                self.depth = self.depth.saturating_sub(1);
            }
            if !self.in_items {
                self.envelope.push(byte);
            }
        }
        if self.in_items && self.depth >= ITEM_DEPTH {
            self.partial.extend_from_slice(&chunk[start..]);
        }
        items
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_chunking_gives_the_same_items(texts in prop::collection::vec(r#"[\[\]{}"\\,é ]{0,6}"#, 0..5), size in 1..40usize) {
            let items: Vec<_> = texts.iter().map(|text| json!({text: [{"a": text}]})).collect();
            let mut list = json!({"items": items, "metadata": {"continue": texts.concat(), "nested": {"list": [{}]}}});
            let mut page = Page::default();
            let cut: Vec<_> = list.to_string().as_bytes().chunks(size).flat_map(|chunk| page.read(chunk)).collect();
            prop_assert_eq!(cut.iter().map(|item| serde_json::from_str(item).unwrap()).collect::<Vec<Value>>(), items);
            list["items"] = json!([]);
            prop_assert_eq!(serde_json::from_slice::<Value>(&page.envelope).unwrap(), list);
        }
    }
}
