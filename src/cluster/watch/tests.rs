use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, advance};

use super::follow;
use crate::cluster::fake::{
    Deliveries, OpenBody, STALE_AFTER, Server, list, object, put, request, services, shops, status,
};
use crate::watch::WatchEvent::{self, Contact, Deleted, Failed, Listed, Listing, Rewound};
use crate::watch::{Health, Topic, WatchRequest};

const LIST: &str = "limit=2000";
const CHECK: &str = "limit=1";
const WATCH: &str = "watch=true";

fn start(request: WatchRequest) -> (Server, Deliveries) {
    let (subscription, server, deliveries) = Server::subscribe_as_daemon(request);
    tokio::spawn(follow(subscription));
    (server, deliveries)
}

/// A watch of Services that is open at resourceVersion 5.
async fn watching() -> (Server, Deliveries, OpenBody) {
    let (mut server, mut deliveries) = start(services());
    server.expect(LIST).await.reply(&list("5", &[object("1")]));
    let watch = server.expect("watch=true&timeoutSeconds=10&allowWatchBookmarks=true&resourceVersion=5").await.stream();
    deliveries.expect([Listing, put("1"), Listed, Contact]).await;
    (server, deliveries, watch)
}

/// Ends a watch when the server would.
async fn end_on_time(watch: OpenBody) {
    advance(STALE_AFTER / 3).await;
    drop(watch);
}

fn stale(reason: &str) -> WatchEvent {
    Failed(Health::Stale(reason.to_owned()))
}

/// Refuses `count` requests and one more, and returns the milliseconds between them.
async fn delays(server: &mut Server, fragment: &str, code: u16, count: usize) -> Vec<u128> {
    let mut times = Vec::new();
    for _ in 0..=count {
        server.expect(fragment).await.refuse(code);
        times.push(Instant::now());
    }
    times.windows(2).map(|pair| (pair[1] - pair[0]).as_millis()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_watch_resumes_after_the_last_whole_event() {
    let (mut server, mut deliveries, watch) = watching().await;
    watch.event("MODIFIED", &object("6"));
    watch.write(r#"{"type":"DELETED","obj"#);
    watch.write(&format!("ect\":{}}}\n{{\"type\":\"ADDED\",", object("7")));
    drop(watch);
    server.expect(CHECK).await.reply(&list("9", &[]));
    let _next = server.expect("resourceVersion=7").await.stream();
    deliveries.expect([put("6"), Deleted(object("7").to_string().into()), Contact]).await;
}

#[tokio::test(start_paused = true)]
async fn a_watch_asks_for_no_compression() {
    let (mut server, _deliveries, watch) = watching().await;
    end_on_time(watch).await;
    assert_eq!(server.expect(WATCH).await.head.headers["accept-encoding"], "identity");
}

#[tokio::test(start_paused = true)]
async fn a_bookmark_is_a_sign_of_life_and_moves_the_cursor() {
    let (mut server, mut deliveries, watch) = watching().await;
    for resource_version in ["6", "7", "8"] {
        advance(STALE_AFTER * 2 / 3).await;
        watch.event("BOOKMARK", &object(resource_version));
        deliveries.expect([Contact]).await;
    }
    drop(watch);
    server.expect("resourceVersion=8").await;
}

#[tokio::test(start_paused = true)]
async fn an_object_without_metadata_is_delivered_and_leaves_the_cursor() {
    let (mut server, mut deliveries, watch) = watching().await;
    watch.event("ADDED", &json!({"metadata": 1}));
    deliveries.expect([WatchEvent::Put(r#"{"metadata":1}"#.into())]).await;
    end_on_time(watch).await;
    server.expect("resourceVersion=5").await;
}

#[tokio::test(start_paused = true)]
async fn a_410_in_the_stream_causes_a_list_and_is_no_failure() {
    let (mut server, mut deliveries, watch) = watching().await;
    watch.event("ERROR", &status(410));
    server.expect(LIST).await.reply(&list("20", &[]));
    deliveries.expect([Listing, Listed]).await;
    server.expect("resourceVersion=20").await;
}

#[tokio::test(start_paused = true)]
async fn any_other_error_in_the_stream_is_a_failure_and_causes_a_list() {
    let (mut server, mut deliveries, watch) = watching().await;
    watch.event("ERROR", &status(500));
    deliveries.expect([stale("refused"), Listing]).await;
    server.expect(LIST).await;
}

#[tokio::test(start_paused = true)]
async fn silence_makes_a_watch_stale_and_causes_a_list() {
    let (mut server, mut deliveries, _watch) = watching().await;
    let since = Instant::now();
    deliveries.expect([stale("the server has been silent for 30 s")]).await;
    assert_eq!(since.elapsed(), STALE_AFTER);
    server.expect(LIST).await;
}

#[tokio::test(start_paused = true)]
async fn after_an_outage_or_a_refusal_only_a_list_makes_it_live() {
    for (code, failure) in [(503, stale("refused")), (403, Failed(Health::Forbidden))] {
        let (mut server, mut deliveries, watch) = watching().await;
        end_on_time(watch).await;
        server.expect("resourceVersion=5").await.refuse(code);
        server.expect(LIST).await.reply(&list("9", &[]));
        deliveries.expect([failure, Listing, Listed]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn after_throttling_it_waits_as_told_and_is_live_once_it_has_caught_up() {
    for last_event in ["8", "9"] {
        let (mut server, mut deliveries, watch) = watching().await;
        end_on_time(watch).await;
        server.expect(WATCH).await.throttle(7);
        let since = Instant::now();
        server.expect(CHECK).await.reply(&list("9", &[]));
        assert_eq!(since.elapsed().as_secs(), 7);
        let mut watch = server.expect("timeoutSeconds=1&").await.stream();
        watch.event("BOOKMARK", &object("6"));
        watch.event("MODIFIED", &object(last_event));
        deliveries.expect([stale("the server answered with status 429"), put(last_event)]).await;
        // Other collections' writes count towards the server's version, so no event may ever reach it.
        for timeout in ["timeoutSeconds=1&", "timeoutSeconds=10&"].into_iter().filter(|_| last_event == "8") {
            end_on_time(watch).await;
            watch = server.expect(timeout).await.stream();
        }
        watch.event("MODIFIED", &object("10"));
        deliveries.expect([Contact, put("10")]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_has_gone_back_is_noticed_by_a_list_after_a_cut_and_on_a_quiet_watch() {
    let (mut server, mut deliveries, watch) = watching().await;
    watch.event("ERROR", &status(410));
    server.expect(LIST).await.reply(&list("3", &[]));
    deliveries.expect([Listing, Rewound { from: 5, to: 3 }, Listed]).await;

    for quiet_watches in [0, 30] {
        let (mut server, mut deliveries, mut watch) = watching().await;
        for _ in 1..quiet_watches {
            end_on_time(watch).await;
            watch = server.expect(WATCH).await.stream();
            deliveries.expect([Contact]).await;
        }
        if quiet_watches == 0 {
            drop(watch)
        } else {
            end_on_time(watch).await
        }
        server.expect(CHECK).await.reply(&list("3", &[]));
        deliveries.expect([Rewound { from: 5, to: 3 }, Listing]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn delays_double_up_to_a_ceiling_that_depends_on_the_error() {
    for (code, later) in [(500, [5000; 4]), (404, [8000, 15000, 15000, 15000]), (403, [8000, 16000, 30000, 30000])] {
        let (mut server, _deliveries) = start(services());
        let expected = [&[250, 500, 1000, 2000, 4000][..], &later].concat();
        assert_eq!(delays(&mut server, LIST, code, 9).await, expected, "after {code}");
    }
}

#[tokio::test(start_paused = true)]
async fn watches_that_expire_at_once_are_failures_and_back_off_until_one_lasts() {
    let (mut server, mut deliveries, mut watch) = watching().await;
    let mut delays = Vec::new();
    for round in 0..7 {
        if round == 5 {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        let since = Instant::now();
        watch.event("ERROR", &status(410));
        server.expect(LIST).await.reply(&list("5", &[]));
        watch = server.expect(WATCH).await.stream();
        delays.push(since.elapsed().as_millis());
    }
    assert_eq!(delays, [250, 250, 500, 1000, 2000, 0, 250]);
    deliveries.expect([Listing, Listed, Contact, stale("each watch ends as soon as it has opened"), Listing]).await;
}

#[tokio::test(start_paused = true)]
async fn a_watch_of_a_possible_kind_outlasts_an_outage_and_ends_if_the_kind_is_not_served() {
    let (mut server, mut deliveries) = start(WatchRequest { ends_if_not_served: true, ..shops() });
    server.expect("/apis/example.com/v1").await.refuse(503);
    server.expect("/apis/example.com/v1").await.refuse(404);
    deliveries.expect([stale("refused"), Failed(Health::NotServed)]).await;
    server.assert_no_request().await;
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_has_found_its_kind_waits_for_it_to_come_back() {
    let (mut server, _deliveries) = start(WatchRequest { ends_if_not_served: true, ..shops() });
    server.serve_shops().await;
    server.expect(LIST).await.reply(&list("5", &[]));
    server.expect(WATCH).await.refuse(404);
    assert_eq!(delays(&mut server, "/apis/example.com/v1", 404, 2).await, [500, 1000]);
}

#[tokio::test(start_paused = true)]
async fn one_namespace_is_read_by_name_and_watched_from_a_borrowed_resource_version() {
    let mut one = request(Topic::Namespaces);
    one.id.namespace = Some("shop".into());
    let (mut server, mut deliveries) = start(one);
    server.expect("/namespaces/shop/services?").await.refuse(403);
    server.expect("/namespaces/shop/horizontalpodautoscalers?").await.reply(&list("40", &[]));
    server.expect("/api/v1/namespaces/shop").await.reply(&object("2"));
    deliveries.expect([Listing, put("2"), Listed]).await;
    let watch = server.expect("/api/v1/watch/namespaces/shop?").await;
    assert!(watch.head.uri.query().unwrap().ends_with("resourceVersion=40"));
}

#[tokio::test(start_paused = true)]
async fn a_watch_ends_when_nobody_listens() {
    let (mut server, deliveries, watch) = watching().await;
    drop((deliveries, watch));
    server.assert_no_request().await;
}
