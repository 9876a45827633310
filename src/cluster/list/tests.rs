use serde_json::json;
use tokio::time::Instant;

use super::list_once;
use crate::cluster::fake::{Deliveries, STALE_AFTER, Server, list, object, put, request, services, shops};
use crate::watch::WatchEvent::{Failed, Listed, Listing};
use crate::watch::{Health, Topic, WatchRequest};

fn start(request: WatchRequest) -> (Server, Deliveries) {
    let (subscription, server, deliveries) = Server::subscribe(request);
    tokio::spawn(list_once(subscription));
    (server, deliveries)
}

#[tokio::test(start_paused = true)]
async fn items_are_delivered_and_the_next_page_is_asked_for_before_a_page_ends() {
    let (mut server, mut deliveries) = start(services());
    let first = server.expect("/api/v1/services?").await.stream();
    first.write(&format!(r#"{{"metadata":{{"continue":"a&b"}},"items":[{},"#, object("1")));
    deliveries.expect([Listing, put("1")]).await;
    server.expect("continue=a%26b").await.reply(&list("9", &[object("3")]));
    first.write(&format!("{}]}}", object("2")));
    drop(first);
    deliveries.expect([put("2"), put("3"), Listed]).await;
    server.assert_no_request().await;
}

#[tokio::test(start_paused = true)]
async fn a_next_page_that_is_named_after_the_items_is_read_too() {
    let (mut server, mut deliveries) = start(services());
    let first = format!(r#"{{"items":[{}],"metadata":{{"continue":"next"}}}}"#, object("1"));
    server.expect("limit=").await.stream().write(&first);
    server.expect("continue=next").await.reply(&list("9", &[object("2")]));
    deliveries.expect([Listing, put("1"), put("2"), Listed]).await;
}

#[tokio::test(start_paused = true)]
async fn a_list_that_is_cut_off_starts_again_without_having_counted_as_complete() {
    let (mut server, mut deliveries) = start(services());
    let cut_off = format!(r#"{{"metadata":{{"resourceVersion":"9"}},"items":[{}"#, object("1"));
    server.expect("limit=").await.stream().write(&cut_off);
    server.expect("limit=").await.reply(&list("9", &[object("1"), object("2")]));
    deliveries.expect([Listing, put("1"), Listing, put("1"), put("2"), Listed]).await;
}

#[tokio::test(start_paused = true)]
async fn a_list_that_stalls_is_given_up() {
    let (mut server, _deliveries) = start(services());
    let (_stalled, since) = (server.expect("limit=").await.stream(), Instant::now());
    server.expect("limit=").await;
    assert_eq!(since.elapsed().as_secs(), STALE_AFTER.as_secs());
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_tried_three_times_and_a_refusal_once() {
    for (code, attempts, health) in [(503, 3, Health::Stale("refused".to_owned())), (403, 1, Health::Forbidden)] {
        let (mut server, mut deliveries) = start(services());
        for _ in 0..attempts {
            server.expect("limit=").await.refuse(code);
            deliveries.expect([Listing]).await;
        }
        deliveries.expect([Failed(health)]).await;
        server.assert_no_request().await;
    }
}

#[tokio::test(start_paused = true)]
async fn only_helms_secrets_are_listed() {
    let (mut server, _deliveries) = start(request(Topic::Releases));
    server.expect("labelSelector=owner%3Dhelm").await;
}

#[tokio::test(start_paused = true)]
async fn a_list_of_metadata_accepts_whole_objects_too() {
    let (mut server, mut deliveries) = start(WatchRequest { is_metadata_only: true, ..shops() });
    server.serve_shops().await;
    let call = server.expect("/apis/example.com/v1/shops?").await;
    let accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
    assert_eq!(call.head.headers["accept"], accept);
    call.reply(&json!({"metadata": {"resourceVersion": "9"}, "items": null}));
    deliveries.expect([Listing, Listed]).await;
}

#[tokio::test(start_paused = true)]
async fn a_page_is_asked_for_again_when_the_server_says_so_for_half_a_minute() {
    let (mut server, mut deliveries) = start(services());
    let since = Instant::now();
    for _ in 0..4 {
        server.expect("limit=").await.throttle(10);
    }
    deliveries.expect([Listing, Failed(Health::Stale("the server answered with status 429".to_owned()))]).await;
    assert_eq!(since.elapsed().as_secs(), 30);
}
