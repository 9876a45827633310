use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, advance};

use crate::cluster::fake::{Deliveries, OpenBody, STALE_AFTER, Server, list, object, put, shops, status};
use crate::cluster::follow;
use crate::watch::WatchEvent::{Contact, Deleted, Failed, Listed, Listing, Put};
use crate::watch::{Health, WatchRequest};

const LIST: &str = "/apis/example.com/v1/namespaces/mall/shops?&limit=200";
const WATCH: &str = "watch=true";

async fn start() -> (Server, Deliveries) {
    let mut request = WatchRequest { is_metadata_only: true, ..shops() };
    request.id.namespace = Some("mall".into());
    let (subscription, mut server, deliveries) = Server::subscribe_as_daemon(request);
    tokio::spawn(follow(subscription));
    server.serve_shops().await;
    (server, deliveries)
}

/// A watch that is open at resourceVersion 5.
async fn watching() -> (Server, Deliveries, OpenBody) {
    let (mut server, mut deliveries) = start().await;
    let call = server.expect(LIST).await;
    assert!(call.head.uri.query().unwrap().split('&').any(|pair| pair == "limit=200"));
    call.reply(&list("5", &[object("1")]));
    let call = server.expect("timeoutSeconds=10&allowWatchBookmarks=true&resourceVersion=5").await;
    let accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
    assert_eq!(call.head.headers["accept"], accept);
    let watch = call.stream();
    deliveries.expect([Listing, put("1"), Listed, Contact]).await;
    (server, deliveries, watch)
}

#[tokio::test(start_paused = true)]
async fn changes_are_delivered_and_each_new_watch_is_a_sign_of_life() {
    let (mut server, mut deliveries, mut watch) = watching().await;
    watch.event("MODIFIED", &object("6"));
    watch.event("DELETED", &object("7"));
    deliveries.expect([put("6"), Deleted(object("7").to_string().into())]).await;
    for _ in 0..5 {
        advance(STALE_AFTER / 3).await;
        drop(watch);
        watch = server.expect("resourceVersion=7").await.stream();
        deliveries.expect([Contact]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn malformed_metadata_does_not_fail_its_page() {
    let (mut server, mut deliveries) = start().await;
    let odd = json!({"metadata": {"managedFields": [{"time": "9999-12-31T23:59:59Z"}], "generation": "many"}});
    server.expect(LIST).await.reply(&list("5", &[odd.clone(), object("2")]));
    deliveries.expect([Listing, Put(odd.to_string().into()), put("2"), Listed]).await;
}

#[tokio::test(start_paused = true)]
async fn a_410_in_the_stream_causes_a_list_and_is_no_failure() {
    let (mut server, mut deliveries, watch) = watching().await;
    watch.event("ERROR", &status(410));
    server.expect(LIST).await.reply(&list("20", &[]));
    deliveries.expect([Listing, Listed]).await;
}

#[tokio::test(start_paused = true)]
async fn an_outage_or_a_refusal_is_reported_and_causes_discovery_and_a_list() {
    for (code, health) in
        [(503, Health::Stale("refused".to_owned())), (403, Health::Forbidden), (404, Health::NotServed)]
    {
        let (mut server, mut deliveries, watch) = watching().await;
        drop(watch);
        server.expect(WATCH).await.refuse(code);
        let since = Instant::now();
        for _ in 0..3 {
            server.serve_shops().await;
            server.expect(LIST).await.refuse(code);
            deliveries.expect([Failed(health.clone()), Listing]).await;
        }
        assert_eq!(since.elapsed(), Duration::from_millis(250 + 500 + 1000));
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_stops_answering_makes_the_watch_stale() {
    let (_server, mut deliveries, _watch) = watching().await;
    let since = Instant::now();
    deliveries.expect([Failed(Health::Stale("the server has been silent for 30 s".to_owned()))]).await;
    assert_eq!(since.elapsed(), STALE_AFTER);
}

#[tokio::test(start_paused = true)]
async fn a_list_that_stalls_is_given_up() {
    let (mut server, mut deliveries) = start().await;
    let _stalled = server.expect(LIST).await.stream();
    deliveries.expect([Listing, Failed(Health::Stale("the server has been silent for 30 s".to_owned()))]).await;
    server.serve_shops().await;
}

#[tokio::test(start_paused = true)]
async fn watches_that_close_at_once_are_a_failure() {
    let (mut server, mut deliveries, watch) = watching().await;
    drop(watch);
    for _ in 0..2 {
        drop(server.expect(WATCH).await.stream());
    }
    deliveries.expect([Contact, Failed(Health::Stale("each watch ends as soon as it has opened".to_owned()))]).await;
}
