//! All requests to the API server: lists and watches in; reverts, records, Events and the Lease out.

mod api;
pub mod backoff;
mod client;
pub mod collection;
mod connect;
mod credentials;
pub mod deletions;
mod discovery;
mod error;
pub mod events;
#[cfg(test)]
pub mod fake;
mod headers;
pub mod history;
pub mod kinds;
pub mod lease;
mod list;
pub mod namespaces;
mod owner_watch;
mod page;
pub mod pauses;
mod preconditions;
pub mod probe;
pub mod records;
pub mod status;
mod subscription;
mod watch;
pub mod writer;

pub use api::Api;
pub use connect::{connect, contexts};
pub use discovery::serves_baselines;
pub use error::Error;
pub use headers::ServerTime;
pub use list::list_once;
pub use subscription::Subscription;

use crate::watch::Topic;

/// Lists and watches for as long as anyone listens.
pub async fn follow(subscription: Subscription) {
    match &subscription.request.id.topic {
        Topic::Related(kind) if subscription.request.is_metadata_only => owner_watch::follow(&subscription, kind).await,
        _ => watch::follow(subscription).await,
    }
}
