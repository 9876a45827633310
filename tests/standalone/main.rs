//! Tests of the binary, the chart and the scripts that need no API server. `make test-unit` runs them.

/// The part of the end-to-end tests' support that cannot start a control plane.
#[path = "../cluster/support"]
pub mod support {
    pub mod api;
    pub mod command;
    pub mod fixtures;
    pub mod wait;

    pub use command::{Run, repository, tool};
    pub use fixtures::with;
    pub use serde_json::{Value, json};
    pub use wait::eventually;
}

mod programs;

pub mod deploy;
mod docs;
mod files;
mod launcher;
mod monitoring;
mod offline;
mod provisioning;
mod released;
mod soak;
