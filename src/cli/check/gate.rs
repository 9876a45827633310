//! Decides the exit code of `check`.

use std::collections::BTreeSet;

use super::fleet::Fleet;
use super::report::{Report, Verdict};
use super::request::Failure;
use crate::cli::Exit;
use crate::drift::Cause;
use crate::engine::Status;

/// An incomplete check never passes, whatever `--fail-on` names.
pub fn exit(fleet: &Fleet, fail_on: &[Failure]) -> Exit {
    let is_uncertain =
        |report: &Report| report.coverage.is_incomplete || report.objects.iter().any(|it| it.problem.is_some());
    if fleet.failures().next().is_some() || fleet.reports().any(is_uncertain) {
        Exit::Trouble
    } else if found(fleet).iter().any(|failure| fail_on.contains(failure)) {
        Exit::Drift
    } else if fleet.reports().flat_map(|report| &report.objects).any(|verdict| verdict.fallback.is_some()) {
        // What was found is tolerated, but the source that could not be read may show more.
        Exit::Trouble
    } else {
        Exit::Clean
    }
}

/// Every reason to fail that is there, whether or not it was asked for.
pub fn found(fleet: &Fleet) -> BTreeSet<Failure> {
    let mut found: BTreeSet<_> = fleet.reports().flat_map(|report| &report.objects).flat_map(of_object).collect();
    for (_, undeclared) in fleet.reports().flat_map(|report| &report.undeclared) {
        found.insert(Failure::Undeclared);
        found.extend((!undeclared.exposures.is_empty()).then_some(Failure::Exposed));
    }
    found
}

fn of_object(verdict: &Verdict) -> impl Iterator<Item = Failure> {
    // A change that would close a way in is no exposure while it waits to be applied.
    let of_fields = verdict.findings.iter().flat_map(|finding| match finding.cause {
        Cause::Edited if finding.exposes => &[Failure::Edited, Failure::Exposed][..],
        Cause::Edited => &[Failure::Edited],
        Cause::Unapplied => &[Failure::Unapplied],
    });
    of_fields.copied().chain((verdict.status == Status::Missing).then_some(Failure::Missing))
}
