//! `check -o markdown`.

use super::fleet::Fleet;
use super::table;
use crate::cli::Exit;
use crate::cli::markdown::{cells, code, fence, plain};
use crate::cli::output::{Output, count};

/// Together they stay under the 65,536 characters of a comment on GitHub.
const TABLE_BYTES: usize = 40_000;
const SUMMARY_BYTES: usize = 16_000;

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
    let fence = fence(&lines[cut..]);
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
