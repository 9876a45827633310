//! Renews the credentials when the server rejects them. kube renews only those that say when they expire.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use http::{Request, Response, StatusCode};
use kube::Client;
use kube::client::Body;
use tokio::time::{Instant, Timeout};

/// The least time between two renewals, since each may run a credential plugin that logs in somewhere.
const RENEWAL_SPACING: Duration = Duration::from_secs(2);
/// Every request waits for a renewal, and a plugin may wait for a person to log in.
const RENEWAL_DEADLINE: Duration = Duration::from_secs(20);

/// Gives a client with fresh credentials, or `None` if there are none to be had.
pub(super) type Renewal = BoxFuture<'static, Option<Client>>;

struct Credentials {
    renew: Box<dyn Fn() -> Renewal + Send>,
    /// The client in use, or the one that is being made.
    client: Shared<BoxFuture<'static, Client>>,
    renewed_at: Option<Instant>,
}

impl Credentials {
    /// The client to try after one that was made at `rejected` has got a 401. `None` if there is no newer one yet.
    fn after_rejection(&mut self, rejected: Option<Instant>) -> Option<Shared<BoxFuture<'static, Client>>> {
        if self.renewed_at == rejected {
            if self.renewed_at.is_some_and(|at| at.elapsed() < RENEWAL_SPACING) {
                return None;
            }
            let (renewal, earlier) = ((self.renew)(), self.client.peek()?.clone());
            self.client = renewed_or(earlier, tokio::time::timeout(RENEWAL_DEADLINE, renewal)).boxed().shared();
            self.renewed_at = Some(Instant::now());
        }
        Some(self.client.clone())
    }
}

async fn renewed_or(earlier: Client, renewal: Timeout<Renewal>) -> Client {
    let renewed = renewal.await.unwrap_or_else(|_| {
        tracing::warn!("the credentials cannot be renewed: no answer within {} s", RENEWAL_DEADLINE.as_secs());
        None
    });
    renewed.unwrap_or(earlier)
}

/// A client that answers a 401 by calling `renew` and sending the request once more.
pub(super) fn renewing(client: Client, renew: impl Fn() -> Renewal + Send + 'static) -> Client {
    let namespace = client.default_namespace().to_owned();
    let client = std::future::ready(client).boxed().shared();
    let credentials = Arc::new(Mutex::new(Credentials { renew: Box::new(renew), client, renewed_at: None }));
    Client::new(tower::service_fn(move |request| send(Arc::clone(&credentials), request)), namespace)
}

async fn send(credentials: Arc<Mutex<Credentials>>, request: Request<Body>) -> kube::Result<Response<Body>> {
    let lock = || credentials.lock().unwrap_or_else(PoisonError::into_inner);
    let (client, renewed_at) = {
        let credentials = lock();
        (credentials.client.clone(), credentials.renewed_at)
    };
    let (head, body) = request.into_parts();
    let copy = body.try_clone().map(|body| Request::from_parts(head.clone(), body));
    let response = client.await.send(Request::from_parts(head, body)).await?;
    let renewed = if response.status() == StatusCode::UNAUTHORIZED { lock().after_rejection(renewed_at) } else { None };
    match renewed.zip(copy) {
        Some((client, request)) => client.await.send(request).await,
        None => Ok(response),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::cluster::fake::Server;

    async fn status(client: &Client) -> u16 {
        client.send(Request::get("/version").body(Body::empty()).unwrap()).await.unwrap().status().as_u16()
    }

    #[tokio::test(start_paused = true)]
    async fn requests_that_are_rejected_together_share_one_renewal_and_renewals_are_spaced_out() {
        let ((old, mut old_server), (new, mut new_server)) = (Server::start(), Server::start());
        let renewals = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&renewals);
        let client = renewing(old.client, move || {
            counter.fetch_add(1, Ordering::Relaxed);
            std::future::ready(Some(new.client.clone())).boxed()
        });
        let (first, second, ()) = tokio::join!(status(&client), status(&client), async {
            let calls = [old_server.expect("/version").await, old_server.expect("/version").await];
            calls.into_iter().for_each(|call| call.refuse(401));
            new_server.expect("/version").await.accept();
            new_server.expect("/version").await.accept();
        });
        assert_eq!((first, second, renewals.load(Ordering::Relaxed)), (200, 200, 1));

        let (soon, ()) = tokio::join!(status(&client), async { new_server.expect("/version").await.refuse(401) });
        assert_eq!((soon, renewals.load(Ordering::Relaxed)), (401, 1));
        tokio::time::advance(RENEWAL_SPACING).await;
        let (later, ()) = tokio::join!(status(&client), async {
            new_server.expect("/version").await.refuse(401);
            new_server.expect("/version").await.refuse(401);
        });
        assert_eq!((later, renewals.load(Ordering::Relaxed)), (401, 2));
    }

    #[tokio::test(start_paused = true)]
    async fn a_renewal_that_never_ends_gives_way_to_the_earlier_credentials() {
        let (api, mut server) = Server::start();
        let client = renewing(api.client, || std::future::pending().boxed());
        let (status, ()) = tokio::join!(status(&client), async {
            server.expect("/version").await.refuse(401);
            server.expect("/version").await.accept();
        });
        assert_eq!(status, 200);
    }
}
