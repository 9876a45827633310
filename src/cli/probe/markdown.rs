//! `probe -o markdown`: a bug report for an operator's maintainers.

use super::results::{Matrix, Outcome, Results};
use crate::cli::markdown::{cells, code, fence, plain};
use crate::cli::output::Output;

pub fn print(results: &Results, out: &mut Output) {
    out.line("### Which edits the operator repairs\n");
    out.line(format!("`driftwarden probe` {} made {}", env!("CARGO_PKG_VERSION"), results.totals()));
    out.line("`on-reconcile` means only after an annotation was put on the owner, and `never` not even then.\n");
    let stops =
        results.objects.iter().filter_map(|it| Some(format!("Stopped on {}: {}", it.key, it.stopped.as_ref()?)));
    let sentences = results.discrepancies.iter().map(|discrepancy| discrepancy.summary.clone()).chain(stops);
    block("text", &Vec::from_iter(sentences.map(|sentence| plain(&sentence))), out);
    for Matrix { header, rows } in results.matrices() {
        let titles = ["Field", "Edit"].map(str::to_owned).into_iter().chain(header[2..].iter().map(|name| code(name)));
        out.line(cells(titles));
        out.line(cells(header.iter().map(|_| "---".to_owned())));
        rows.iter().for_each(|row| out.line(cells([code(&row[0])].into_iter().chain(row[1..].iter().cloned()))));
        out.line("");
    }
    for (object, field) in results.fields().filter(|(_, field)| !field.commands.is_empty()) {
        let verdict = if field.result == Outcome::Never { "is never healed" } else { "is healed only on reconcile" };
        out.line(format!("#### {} of {} {verdict}\n", code(&field.path.to_string()), code(&object.key.short_name())));
        block("sh", &field.commands, out);
    }
}

fn block(language: &str, lines: &[String], out: &mut Output) {
    if !lines.is_empty() {
        let fence = fence(lines);
        out.line(format!("{fence}{language}\n{}\n{fence}\n", lines.join("\n")));
    }
}
