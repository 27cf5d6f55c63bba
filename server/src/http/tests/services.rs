use serde_json::{Value, json};

use super::{Rig, agent::Agent, job};

/// Runs one instance of `name`, tagged with its namespace.
async fn offer(rig: &Rig, agent: &mut Agent, namespace: &str, name: &str, provider: &str) {
    let mut job = job(name, 1, "1");
    job["Namespace"] = json!(namespace);
    let service = &mut job["TaskGroups"][0]["Services"][0];
    *service = json!({ "Name": name, "Provider": provider, "Tags": [namespace] });
    rig.put(&format!("/v1/namespace/{namespace}"), json!({ "Name": namespace })).await.says(200, "");
    rig.run(job).await;
    let path = format!("/v1/job/{name}/allocations?namespace={namespace}");
    agent.runs(&rig.until::<Vec<_>>(&path, |placed| placed.len() == 1).await[0]).await;
}

async fn tags(rig: &Rig, path: &str, pointer: &str) -> Vec<Value> {
    rig.get(path)
        .await
        .json::<Vec<Value>>()
        .iter()
        .map(|it| it.pointer(pointer).unwrap()[0].clone())
        .collect()
}

#[tokio::test]
async fn consuls_routes_find_its_services_in_every_namespace_and_nomads_in_one() {
    let rig = Rig::start().await;
    let mut agent = Agent::join(&rig).await;
    for (namespace, name, provider) in
        [("a", "Web", "consul"), ("b", "web", "nomad"), ("default", "web", "nomad")]
    {
        offer(&rig, &mut agent, namespace, name, provider).await;
    }
    for (query, expected) in [
        ("", &["a", "default"][..]),
        ("ns=b", &["a", "b"]),
        ("tag=A&passing", &["a"]),
        ("dc=elsewhere", &[]),
        ("filter=default+in+Service.Tags", &["default"]),
    ] {
        assert_eq!(
            tags(&rig, &format!("/v1/health/service/WEB?{query}"), "/Service/Tags").await,
            expected,
            "{query}"
        );
    }
    assert_eq!(tags(&rig, "/v1/service/web?filter=Tags+contains+default", "/Tags").await, ["default"]);
    rig.get("/v1/service/web?filter=Tag+contains+a").await.says(400, r#"there is no field "Tag""#);
    assert_eq!(
        rig.get("/v1/catalog/services").await.json::<Value>(),
        json!({ "Web": ["a"], "web": ["default"] })
    );

    let before = rig.get("/v1/catalog/service/web").await;
    assert_eq!(before.headers["x-consul-index"], before.index().to_string());
    rig.delete("/v1/job/web").await.says(200, "");
    let after = format!("/v1/catalog/service/web?index={}", before.index());
    assert_eq!(tags(&rig, &after, "/ServiceTags").await, ["a"]);
    rig.finish().await;
}
