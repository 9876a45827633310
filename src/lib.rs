//! Detects, records and reverts drift of Kubernetes objects.
//!
//! The product is the `driftwarden` command, and [`main`] is all that this library offers.
//! `docs/architecture.md` describes the modules.

mod cli;
mod cluster;
mod compare;
mod config;
mod daemon;
mod decode;
mod drift;
mod engine;
mod exposure;
#[cfg(test)]
mod fixtures;
mod history;
mod intent;
mod journal;
mod kinds;
mod managers;
mod manifests;
mod model;
mod postgres;
mod probe;
mod records;
mod report;
mod revert;
mod review;
mod serve;
mod settings;
mod sinks;
mod status;
mod watch;
mod webhook;

pub use cli::main;
