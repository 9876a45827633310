//! All talk with the API server: lists and watches in; reverts, records, Events and the Lease out.

mod api;
mod client;
pub mod events;
pub mod feed;
pub mod lease;
mod page;
mod resource;
pub mod writer;

pub use api::{Api, Connection, Error};
pub use resource::Resource;
