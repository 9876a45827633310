//! Intent that needs no Git: profiles, baselines and Helm releases, and the audit of whether controllers heal.
//!
//! No operator runs here. Each test makes the writes that the operator would, under its field manager.

mod authors;
mod baselines;
mod commands;
mod corruption;
mod default_ignores;
mod default_lists;
mod delegates;
mod evidence;
mod healing;
mod helm;
mod interleaving;
mod observing;
pub mod operators;
mod owners;
mod profiles;
mod records;
mod rejected_owners;
mod report;
mod stories;
mod writers;
