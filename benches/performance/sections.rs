//! The measurements, in the order in which they run.

mod annotations;
mod baselines;
mod cases;
mod check;
mod churn;
mod deployments;
mod flood;
mod history;
mod idle;
mod large;
mod latency;
mod memory;
pub mod mixed;
mod reload;
mod scrape;
mod stalls;
mod start;
mod webhook;

use crate::fleet::Fleets;
use crate::report::Table;

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// It measures time, so nothing else runs.
    Alone,
    /// It counts or weighs, so it can share the machine.
    Untimed,
    /// It runs beside the untimed sections, on a control plane of its own.
    Background,
}

pub struct Section {
    pub name: &'static str,
    pub title: &'static str,
    pub pace: Pace,
    pub run: fn(&Fleets<'_>) -> Table,
}

const fn section(name: &'static str, title: &'static str, pace: Pace, run: fn(&Fleets<'_>) -> Table) -> Section {
    Section { name, title, pace, run }
}

pub static SECTIONS: [Section; 20] = [
    section("check", "One pass over every object", Pace::Alone, check::run),
    section("start", "Start", Pace::Alone, start::run),
    section("tenfold", "Ten times the size (loopback replay)", Pace::Alone, start::tenfold),
    section("detect", "Detection", Pace::Alone, latency::detect),
    section("revert", "Revert", Pace::Alone, latency::revert),
    section("scrape", "Scrape", Pace::Alone, scrape::run),
    section("reload", "One changed manifest", Pace::Alone, reload::run),
    section("flood", "A flood of HPA status updates", Pace::Alone, flood::run),
    section("baselines", "First start, with every baseline to store", Pace::Alone, baselines::run),
    section("restart", "Start with further lists to read", Pace::Alone, start::restart),
    section("deployments", "Deployments", Pace::Alone, deployments::run),
    section("mixed", "Many kinds under `@all`", Pace::Alone, mixed::run),
    section("large", "Very large objects", Pace::Alone, large::run),
    section("annotations", "Very large annotations", Pace::Alone, annotations::run),
    section("webhook", "The webhook", Pace::Alone, webhook::run),
    section("history", "One object's history", Pace::Alone, history::run),
    section("memory", "Memory", Pace::Untimed, memory::run),
    section("idle", "While nothing changes", Pace::Untimed, idle::run),
    section("cases", "Correctness", Pace::Untimed, cases::run),
    section("churn", "Churn", Pace::Background, churn::run),
];
