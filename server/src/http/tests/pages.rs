use serde_json::{Value, json};

use super::{Rig, agent::Agent, job};

/// The ids on one page, and the token of the next.
async fn page(rig: &Rig, path: &str) -> (Vec<String>, Option<String>) {
    let reply = rig.get(path).await;
    let ids = reply.json::<Vec<Value>>().iter().map(|item| item["ID"].as_str().unwrap().to_owned()).collect();
    let token =
        reply.headers.get("x-nomad-nexttoken").map(|token| token.to_str().unwrap().replace('%', "%25"));
    (ids, token)
}

async fn in_twos(rig: &Rig, path: &str) -> Vec<String> {
    let (mut all, mut next) = (Vec::new(), Some(String::new()));
    while let Some(token) = next {
        let ids;
        (ids, next) = page(rig, &format!("{path}&per_page=2&next_token={token}")).await;
        assert!(matches!(ids.len(), 1 | 2), "{path}: {ids:?}");
        all.extend(ids);
    }
    all
}

#[tokio::test]
async fn the_pages_of_a_list_add_up_to_it_in_either_direction() {
    let rig = Rig::start().await;
    let mut agent = Agent::join(&rig).await;
    rig.put("/v1/namespace", json!({ "Name": "default-2" })).await.says(200, "");
    rig.put("/v1/jobs?namespace=default-2", json!({ "Job": job("a", 0, "1") })).await.says(200, "");
    for id in ["shop", "shop.old", "étal"] {
        rig.run(job(id, 2, "1")).await;
        for allocation in rig.placed(&id.replace('é', "%C3%A9"), 2).await {
            agent.runs(&allocation).await;
        }
    }
    Agent::join(&rig).await;
    Agent::join(&rig).await;

    let spanning =
        ["jobs", "allocations", "evaluations", "deployments"].map(|kind| format!("/v1/{kind}?namespace=*"));
    for path in spanning.into_iter().chain(["/v1/nodes?".into(), "/v1/service/shop?".into()]) {
        let (mut whole, next) = page(&rig, &path).await;
        assert!(whole.len() > 2 && next.is_none(), "{path}");
        assert_eq!(in_twos(&rig, &path).await, whole, "{path}");
        whole.reverse();
        assert_eq!(in_twos(&rig, &format!("{path}&reverse=true")).await, whole, "{path}");
    }
    rig.finish().await;
}

#[tokio::test]
async fn a_token_outlives_the_record_that_it_names() {
    let rig = Rig::start().await;
    for id in ["a", "b", "c"] {
        rig.run(job(id, 0, "1")).await;
    }
    let token = page(&rig, "/v1/jobs?per_page=1").await.1.unwrap();
    rig.delete("/v1/job/b?purge=true").await.says(200, "");
    assert_eq!(page(&rig, &format!("/v1/jobs?next_token={token}")).await, (vec!["c".into()], None));
    rig.finish().await;
}
