//! Makes text from users and the cluster safe to show in a terminal, a log or an Event.

use std::borrow::Cow;

use serde_json::Value;

/// Characters that move the cursor, end a line or reverse the reading direction.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with each control character spelt as a JSON escape, so that JSON stays valid JSON.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escape = |c: char| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    text.chars().map(escape).collect()
}

/// Like [`printable`], for text whose line breaks are our own.
pub fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// One word of a command that is meant to be pasted into a shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.:@".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", printable(text).replace('\'', r"'\''")) }
}

/// `text` in at most `limit` bytes, ending in an ellipsis when it was cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    format!("{}...", &text[..text.floor_char_boundary(limit.saturating_sub(3))]).into()
}

/// A string as it is, and any other value as JSON.
pub fn unquoted(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A field's value for people to read.
pub fn show(value: Option<&Value>) -> String {
    let text = match value {
        None => return "(unset)".to_owned(),
        Some(Value::String(text)) if !text.is_empty() => text.clone(),
        Some(other) => other.to_string(),
    };
    shorten(&printable(&text), 160).into_owned()
}

/// The length from which [`show_pair`] drops a common start.
const LONG: usize = 60;
/// The narrowest to which a value from [`show_pair`] is cut, so that the difference after a common start still shows.
pub const BRIEF_VALUE_BYTES: usize = LONG + 12;

/// Two values of one field. `...` stands for a long start that they have in common, or both would be cut alike.
pub fn show_pair(a: Option<&Value>, b: Option<&Value>) -> [String; 2] {
    const CONTEXT: usize = 20;
    let Some([first, second]) = a.zip(b).map(|(a, b)| [unquoted(a), unquoted(b)]) else { return [show(a), show(b)] };
    let common = first.bytes().zip(second.bytes()).take_while(|(a, b)| a == b).count();
    if common < LONG || first == second {
        return [show(a), show(b)];
    }
    let start = first.floor_char_boundary(common - CONTEXT);
    [first, second].map(|text| show(Some(&format!("...{}", &text[start..]).into())))
}

/// `; did you mean ...?` if one of `choices` is close to `word`, and otherwise an empty string.
pub fn suggestion<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let word = shorten(word, 100).to_lowercase();
    choices
        .into_iter()
        .map(|choice| (strsim::jaro_winkler(&word, &choice.to_lowercase()), choice))
        .filter(|(score, _)| *score > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(String::new, |(_, choice)| format!("; did you mean `{choice}`?"))
}

/// The conversions that let serde store a type as the text that it displays and parses.
macro_rules! string_conversions {
    ($type:ty) => {
        impl TryFrom<String> for $type {
            type Error = <Self as std::str::FromStr>::Err;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$type> for String {
            fn from(value: $type) -> Self {
                value.to_string()
            }
        }
    };
}
pub(crate) use string_conversions;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    #[test]
    fn escapes_and_line_breaks_are_spelt_out() {
        assert_eq!(printable("a\x1b[2J\nb\u{202e}"), r"a\u001b[2J\u000ab\u202e");
    }

    #[test]
    fn only_a_near_word_is_suggested() {
        assert_eq!(suggestion("delya", ["delay", "max_age"]), "; did you mean `delay`?");
        assert_eq!(suggestion("zzz", ["delay", "max_age"]), "");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn shortened_text_fits(text in any::<String>(), limit in 3..40usize) {
            prop_assert!(shorten(&text, limit).len() <= limit);
        }
    }
}
