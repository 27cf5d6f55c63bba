use std::time::{Duration, Instant};

use axum::http::Method;
use tokio::task::JoinHandle;

use super::{Reply, Rig, agent::Agent, job, send};

/// Starts a query that waits for `path` to differ from what it is now.
async fn watch(rig: &Rig, path: &str, wait: &str) -> (u64, JoinHandle<Reply>) {
    let index = rig.get(path).await.index();
    (index, tokio::spawn(send(rig.request(Method::GET, &format!("{path}?index={index}&wait={wait}"), ""))))
}

#[tokio::test]
async fn a_query_sleeps_through_changes_to_other_things() {
    let rig = Rig::start().await;
    let mut agent = Agent::join(&rig).await;
    rig.run(job("shop", 1, "1")).await;
    agent.runs(&rig.placed("shop", 1).await[0]).await;

    let started = Instant::now();
    let (index, query) = watch(&rig, "/v1/service/shop", "300ms").await;
    rig.run(job("other", 1, "1")).await;
    assert_eq!(query.await.unwrap().index(), index);
    assert!(started.elapsed() >= Duration::from_millis(300));
    rig.finish().await;
}

#[tokio::test]
async fn a_query_wakes_when_its_subject_appears() {
    let rig = Rig::start().await;
    let (index, query) = watch(&rig, "/v1/job/shop", "5m").await;
    rig.run(job("shop", 0, "1")).await;
    let reply = query.await.unwrap();
    reply.says(200, r#""ID":"shop""#);
    assert!(reply.index() > index);
    rig.finish().await;
}

#[tokio::test]
async fn a_query_wakes_when_its_subject_goes() {
    let rig = Rig::start().await;
    let mut agent = Agent::join(&rig).await;
    rig.run(job("shop", 1, "1")).await;
    let allocation = rig.placed("shop", 1).await.remove(0);
    agent.runs(&allocation).await;

    let mut queries = Vec::new();
    for (path, gone) in [
        ("/v1/jobs", "[]"),
        ("/v1/job/shop/summary", "job not found"),
        ("/v1/job/shop/deployment", "null"),
        ("/v1/services", "[]"),
        ("/v1/service/shop", "[]"),
    ] {
        queries.push((path, gone, watch(&rig, path, "5m").await));
    }
    rig.delete("/v1/job/shop?purge=true").await.says(200, "");

    for (path, gone) in [
        ("/v1/allocations", "[]"),
        (&format!("/v1/allocation/{}", allocation.id), "alloc not found"),
        (&format!("/v1/node/{}/allocations", agent.id), "[]"),
    ] {
        queries.push(("a route to the allocation", gone, watch(&rig, path, "5m").await));
    }
    agent.has_stopped(&allocation).await;

    for (path, gone, (index, query)) in queries {
        let reply = query.await.unwrap();
        assert_eq!((reply.text.as_str(), reply.index() > index), (gone, true), "{path}");
    }
    rig.finish().await;
}
