//! `driftwarden check`

mod cause;
mod coverage;
mod diff;
mod fleet;
mod gate;
mod ignore;
mod json;
mod markdown;
mod pass;
mod report;
mod request;
mod selection;
mod summary;
mod table;

use anyhow::Result;

use self::fleet::Fleet;
pub use self::request::Args;
use self::request::Format;
use super::output::{self, Output};
use super::{Exit, Global};
use crate::model::text::printable;
use crate::settings;

pub async fn run(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let fleet = async { Fleet::check(global, &args, settings::load(global.config.as_deref())?).await }.await;
    // A pipeline posts what is printed, whatever the exit code.
    let fleet = fleet.inspect_err(|error| {
        if args.output == Format::Markdown {
            markdown::print(&Fleet::default(), Exit::Trouble, &[format!("{error:#}")], out);
        }
    })?;
    let exit = gate::exit(&fleet, &args.fail_on());
    for report in fleet.reports() {
        report.notes.iter().for_each(|note| output::note(&fleet.labelled(report, note)));
    }
    let summary = summary::lines(&fleet, &args);
    match args.output {
        Format::Json => out.json(&json::of(&fleet, args.unmanaged))?,
        Format::Markdown => markdown::print(&fleet, exit, &summary, out),
        Format::Text => {
            table::print(&fleet, out);
            summary.iter().for_each(|line| out.wrapped(line));
        }
        Format::Diff => {
            fleet.reports().for_each(|report| out.append(&report.diff));
            summary.iter().for_each(|line| out.line(line));
        }
        Format::Ignore | Format::IgnoreYaml => {
            if args.output == Format::Ignore {
                ignore::print_toml(&fleet, out)
            } else {
                ignore::print_yaml(&fleet, out)
            }
            summary.iter().for_each(|line| out.line(format!("# {}", printable(line))));
        }
    }
    if exit == Exit::Trouble {
        out.flush()?;
        if args.output == Format::Json {
            fleet.failures().for_each(|(cluster, error)| output::error(&format!("{cluster} was not checked: {error}")));
        } else {
            output::error("could not tell for everything that was asked; the reasons are above");
        }
    }
    Ok(exit)
}
