//! `check -o markdown`. Text from the cluster stands only in code, where it can mention nobody and link nowhere.

use super::fleet::Fleet;
use super::table;
use crate::cli::Exit;
use crate::cli::output::{Output, count};
use crate::model::text::{printable, shorten};

/// Together they stay under the 65,536 characters of a comment on GitHub.
const TABLE_BYTES: usize = 40_000;
const SUMMARY_BYTES: usize = 16_000;
const MAX_TEXT_BYTES: usize = 500;

pub fn print(fleet: &Fleet, exit: Exit, summary: &[String], out: &mut Output) {
    let rows: Vec<_> = table::rows(fleet).map(|row| cells(row.iter().map(|cell| code(cell)))).collect();
    let verdict = match exit {
        Exit::Clean if rows.is_empty() => "passed",
        Exit::Clean => "passed, with differences",
        Exit::Drift => "failed",
        Exit::Trouble => "could not tell",
    };
    out.line(format!("### driftwarden check: {verdict}\n"));
    if !rows.is_empty() {
        let header = table::header(fleet);
        out.line(cells(header.iter().map(|title| format!("{}{}", &title[..1], title[1..].to_lowercase()))));
        out.line(cells(header.iter().map(|_| "---".to_owned())));
        let shown = fitting(rows.iter(), TABLE_BYTES);
        rows[..shown].iter().for_each(|row| out.line(row));
        out.line("");
        if shown < rows.len() {
            out.line(format!("And {}, which `-o json` has.\n", count(rows.len() - shown, "more row")));
        }
    }
    // The totals come last, so the earlier lines are the ones to go.
    let lines: Vec<_> = summary.iter().map(|line| plain(line)).collect();
    let cut = lines.len() - fitting(lines.iter().rev(), SUMMARY_BYTES);
    let fence = "`".repeat(lines[cut..].iter().map(|line| longest_run_of_backticks(line) + 1).fold(3, usize::max));
    out.line(format!("{fence}text"));
    if cut > 0 {
        out.line(format!("({} left out, which -o text has)", count(cut, "line")));
    }
    lines[cut..].iter().for_each(|line| out.line(line));
    out.line(fence);
}

/// How many of the lines fit in `bytes`.
fn fitting<'a>(lines: impl Iterator<Item = &'a String>, bytes: usize) -> usize {
    let mut used = 0;
    let fits = |line: &&String| {
        used += line.len() + 1;
        used <= bytes
    };
    lines.take_while(fits).count()
}

fn cells(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |", Vec::from_iter(cells).join(" | "))
}

fn plain(text: &str) -> String {
    shorten(&printable(text), MAX_TEXT_BYTES).into_owned()
}

/// A bar ends a cell even inside code, and renderers disagree on one that follows a backslash.
fn code(text: &str) -> String {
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
