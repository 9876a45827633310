//! The chart, the kustomize manifests and the image, as far as they go without a kubelet or a container engine.

pub mod chart;
pub(crate) mod installation;
mod loan;

#[cfg(target_os = "linux")]
mod image;
mod lifecycle;
mod rendering;
mod rights;
mod tenants;
mod variants;
mod webhook;
