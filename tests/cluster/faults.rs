//! Reverting while things go wrong: what is held and why, and what stays true through each fault.

pub mod admission;
pub mod owner;
pub mod proxy;
pub mod release;
mod scene;

mod blindness;
mod client;
mod clocks;
mod deletion;
mod fights;
mod flood;
mod half_written;
mod handback;
mod holds;
mod large_objects;
mod leadership;
mod legitimate;
mod neighbours;
mod outages;
mod paging;
mod pauses;
mod permissions;
mod races;
mod refusals;
mod stopping;
mod tenants;
