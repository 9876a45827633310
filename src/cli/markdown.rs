//! Markdown in which text from the cluster stands only in code, where it can mention nobody and link nowhere.

use crate::model::text::{printable, shorten};

const MAX_TEXT_BYTES: usize = 500;

/// The fence that none of `lines` can close.
pub fn fence(lines: &[String]) -> String {
    "`".repeat(lines.iter().map(|line| longest_run_of_backticks(line) + 1).fold(3, usize::max))
}

pub fn cells(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |", Vec::from_iter(cells).join(" | "))
}

pub fn plain(text: &str) -> String {
    shorten(&printable(text), MAX_TEXT_BYTES).into_owned()
}

/// A bar ends a cell even inside code, and renderers disagree on one that follows a backslash.
pub fn code(text: &str) -> String {
    let text = plain(text).replace("\\|", "\\u005c|").replace('|', "\\|");
    let ticks = "`".repeat(longest_run_of_backticks(&text) + 1);
    let space = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_leaves_its_code_span_or_its_cell() {
        for (text, expected) in [
            ("@team <img src=x>", "`@team <img src=x>`"),
            ("a|b", r"`a\|b`"),
            (r"a\|b", r"`a\u005c\|b`"),
            ("`a``", "``` `a`` ```"),
            ("a\n# b", r"`a\u000a# b`"),
            ("", "`  `"),
        ] {
            assert_eq!(code(text), expected);
        }
    }
}
