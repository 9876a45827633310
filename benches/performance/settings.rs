//! The `BENCH_*` environment variables.

use std::path::PathBuf;
use std::time::Duration;

use crate::sections::SECTIONS;
use crate::source::Source;

/// Kubernetes' own limit.
pub const FULL_SIZE: usize = 10_000;
pub const SERVICES_PER_HPA: usize = 5;

pub struct Settings {
    pub sections: Vec<&'static str>,
    pub sources: Vec<Source>,
    pub services: usize,
    pub churn: Duration,
    pub idle: Duration,
    pub binary: PathBuf,
    pub keep: bool,
}

impl Settings {
    pub fn from_environment() -> Result<Self, String> {
        let binary = text("BENCH_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_driftwarden").to_owned());
        Ok(Self {
            sections: choice("BENCH_SECTIONS", &SECTIONS.each_ref().map(|section| section.name))?,
            sources: choice("BENCH_SOURCES", &Source::ALL)?,
            services: number("BENCH_SERVICES", FULL_SIZE, 50)?.next_multiple_of(SERVICES_PER_HPA),
            churn: Duration::from_secs(number("BENCH_CHURN_SECONDS", 600, 1)? as u64),
            idle: Duration::from_secs(number("BENCH_IDLE_SECONDS", 60, 1)? as u64),
            binary: std::fs::canonicalize(&binary).map_err(|error| format!("BENCH_BINARY: {binary}: {error}"))?,
            keep: number("BENCH_KEEP", 0, 0)? != 0,
        })
    }

    pub fn hpas(&self) -> usize {
        self.services / SERVICES_PER_HPA
    }

    pub fn objects(&self) -> usize {
        self.services + self.hpas()
    }

    /// A count that is `full` at the full size, and shrinks with the cluster.
    pub fn scaled(&self, full: usize) -> usize {
        (full * self.services / FULL_SIZE).max(5)
    }

    /// How often to repeat a measurement: once in a small run, which only shows that the benchmark works.
    pub fn runs(&self, full: usize) -> usize {
        if self.services < FULL_SIZE / 10 { 1 } else { full }
    }

    /// The chosen sources that read the objects of `kubectl apply`.
    pub fn applied_sources(&self) -> impl Iterator<Item = Source> {
        self.sources.iter().copied().filter(|source| matches!(source, Source::Manifest | Source::Annotation))
    }
}

fn text(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn number(name: &str, default: usize, least: usize) -> Result<usize, String> {
    let Some(value) = text(name) else { return Ok(default) };
    let number = value.parse().ok().filter(|number| *number >= least);
    number.ok_or_else(|| format!("{name} is `{value}`; it takes a whole number of at least {least}"))
}

fn choice<T: Copy + ToString>(name: &str, all: &[T]) -> Result<Vec<T>, String> {
    let Some(value) = text(name) else { return Ok(all.to_vec()) };
    let words: Vec<_> = all.iter().map(T::to_string).collect();
    let find = |word: &str| {
        let found = words.iter().position(|known| known == word).map(|index| all[index]);
        found.ok_or_else(|| format!("{name} names `{word}`; it takes `none` or some of {}", words.join(",")))
    };
    value.split(',').map(str::trim).filter(|word| *word != "none").map(find).collect()
}
