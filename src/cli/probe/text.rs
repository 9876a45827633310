//! The probe's plan, and `probe -o text`.

use super::results::{Matrix, Results};
use super::targets::Target;
use crate::cli::output::{self, BOLD, Output, RED, count};
use crate::journal::wording;
use crate::model::duration::{Duration, elapsed};
use crate::model::text::show_pair;
use crate::probe::{Edit, Operation};

pub fn print_plan(targets: &[Target], groups: &[Vec<&Target>], timeout: Duration, out: &mut Output) {
    for target @ Target { key, owner, plan, .. } in targets {
        match owner {
            Some(owner) => {
                out.styled(BOLD, format!("{key}, whose owner {}/{} will be annotated", owner.resource, owner.name.name))
            }
            None => out.styled(BOLD, format!("{key}, with no owner to touch")),
        }
        plan.edits.iter().for_each(|edit| out.wrapped(format!("  {}", describe(target, edit))));
        plan.skipped.iter().for_each(|(path, why)| out.wrapped(format!("  skip {path}: {why}")));
    }
    let edits = |group: &Vec<&Target>| group.iter().map(|target| target.plan.edits.len()).sum::<usize>();
    let (total, longest) = (groups.iter().map(edits).sum(), groups.iter().map(edits).max().unwrap_or_default());
    let in_a_row = longest.max(total / super::AT_ONCE) as f64;
    let time = elapsed(2.0 * in_a_row * timeout.to_std().as_secs_f64());
    out.wrapped(format!(
        "{}, each taken back before the next. If none is healed, that takes about {time}.",
        count(total, "edit")
    ));
}

fn describe(Target { key, planned, .. }: &Target, Edit { path, operation, values }: &Edit) -> String {
    let [old, new] = show_pair(planned.get(path), values.first().and_then(Option::as_ref));
    let rollout = if wording::starts_rollout(key.kind, [path]) { "; this starts a rollout" } else { "" };
    let show = |value: &Option<_>| show_pair(None, value.as_ref())[1].clone();
    let fallbacks = String::from_iter(values.iter().skip(1).map(|value| format!(", or else {}", show(value))));
    match operation {
        Operation::Change => format!("change {path} from {old} to {new}{fallbacks}{rollout}"),
        Operation::Add if planned.get(path).is_some() => format!("add an item to {path}{rollout}"),
        Operation::Add => format!("add {path}: {new}{rollout}"),
        Operation::Remove => format!("remove {path}{rollout}"),
    }
}

pub fn print(results: &Results, out: &mut Output) {
    results.discrepancies.iter().for_each(|discrepancy| out.wrapped_in(BOLD, &discrepancy.summary));
    if !results.discrepancies.is_empty() {
        out.line("");
    }
    for Matrix { header, rows } in results.matrices() {
        out.table(output::table(&Vec::from_iter(header.iter().map(String::as_str)), rows));
        out.line("");
    }
    for (object, field) in results.fields() {
        if let Some(reason) = &field.reason {
            out.wrapped(format!("Refused: {} {}: {reason}", object.key.short_name(), field.path));
        }
    }
    for (object, why) in results.objects.iter().filter_map(|object| Some((object, object.stopped.as_ref()?))) {
        out.wrapped_in(RED, format!("Stopped on {}: {why}", object.key.short_name()));
    }
    out.wrapped(results.totals());
}
