//! What the end-to-end tests share. Everything blocks, and panics with the reason when it fails.
//!
//! ```ignore
//! let ns = Cluster::shared().namespace("example");
//! let web = ns.deploy(&service("web"));
//! let daemon = ns.daemon().config("mode = 'revert'").start();
//! web.edit(json!({"spec": {"type": "NodePort"}}));
//! daemon.wait_for_trail("reverted", "web");
//! assert_eq!(web.field("/spec/type"), "ClusterIP");
//! ```

pub mod api;
pub mod canary;
pub mod cluster;
pub mod command;
pub mod control_plane;
pub mod daemon;
pub mod fixtures;
pub mod metrics;
pub mod namespace;
pub mod postgres;
pub mod seed;
pub mod tls;
pub mod verdict;
pub mod wait;
pub mod webhook;

pub use api::{Api, Object, Patch, Refusal};
pub use canary::Canary;
pub use cluster::{Cluster, Kubeconfig};
pub use command::{Output, Run, repository, tool};
pub use daemon::{Daemon, DaemonBuilder};
pub use fixtures::{hpa, max_replicas, of_type, service, with};
pub use metrics::Metrics;
pub use namespace::Namespace;
pub use serde_json::{Value, json};
pub use verdict::Verdicts;
pub use wait::{eventually, eventually_eq, eventually_ok, eventually_some};
