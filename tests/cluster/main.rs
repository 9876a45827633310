//! End-to-end tests: the built binary against a real etcd and kube-apiserver, which the tests start themselves.
//!
//! They form one binary so that they link once and share a control plane. `cargo test --test cluster MODULE` runs a part.
//! A test that needs no API server belongs in `tests/standalone`.

pub mod support;

mod auditing;
mod bad_input;
mod cases;
mod check;
mod commands;
mod demo;
pub mod deploy;
mod events;
mod exposure;
mod faults;
mod files;
mod history;
mod ignoring;
mod intent;
mod kinds;
mod launcher;
mod modes;
mod monitoring;
mod probe;
mod property;
mod released;
mod reload;
mod restoring;
mod restraint;
mod soak;
mod webhook;
