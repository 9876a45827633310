//! The alerts and the dashboards, as files.

mod sources;

mod consistency;
