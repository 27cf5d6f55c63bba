//! The functions that read variables and services.

use drover_jobspec::runtime::{Endpoint, Finding, Query};
use gotmpl::Value;
use sha2::{Digest, Sha256};

use super::{
    World,
    arguments::{Arguments, Outcome, list, map},
};

pub(super) fn call(name: &str, given: Arguments<'_>, world: &World) -> Outcome {
    Ok(Some(match name {
        "nomadVar" | "nomadVarExists" => {
            let path = path(given.text(0)?, world)?;
            match world.find(Query::Variable(path.to_owned()))? {
                found if name == "nomadVarExists" => {
                    Value::Bool(matches!(found, Some(Finding::Variable(Some(_)))))
                }
                Some(Finding::Variable(Some(items))) => map(items.clone()),
                found => {
                    found.inspect(|_| world.note_missing(path));
                    Value::Nil
                }
            }
        }
        "nomadVarList" | "nomadVarListSafe" => {
            let prefix = path(given.text(0).unwrap_or_default(), world)?;
            match world.find(Query::Variables(prefix.to_owned()))? {
                Some(Finding::Variables(paths)) => {
                    if paths.is_empty() && name == "nomadVarListSafe" {
                        world.note_missing(&format!("{prefix}*"));
                    }
                    list(paths.clone())
                }
                _ => Value::Nil,
            }
        }
        "nomadServices" | "services" => {
            match world.find(if name == "services" { Query::DiscoverAll } else { Query::Services })? {
                Some(Finding::Services(all)) => {
                    list(all.iter().map(|(name, tags)| {
                        map([("Name", name.as_str().into()), ("Tags", list(tags.clone()))])
                    }))
                }
                _ => Value::Nil,
            }
        }
        "nomadService" if given.0.len() == 3 => {
            // Rendezvous hashing: each caller keeps its choice while the instances come and go.
            let (key, (name, mut found)) =
                (given.text(1)?, instances(given.text(2)?, Query::Service, world)?);
            found.sort_by_cached_key(|it| Sha256::digest(format!("{key}/{}", it.id)));
            list(found.iter().take(given.count(0)?).map(|it| instance(name, it, &it.node)))
        }
        "nomadService" => {
            let (name, found) = instances(given.text(0)?, Query::Service, world)?;
            list(found.iter().map(|it| instance(name, it, &it.node)))
        }
        "service" => {
            let (query, filter) = given
                .text(0)?
                .split_once('|')
                .unwrap_or((given.text(0)?, given.text(1).unwrap_or("passing")));
            let is_wanted = |it: &&&Endpoint| {
                filter.split(',').any(|wanted| ["any", it.health.as_str()].contains(&wanted.trim()))
            };
            let (name, found) = instances(query, Query::Discover, world)?;
            list(found.iter().filter(is_wanted).map(|it| instance(name, it, &it.node_name)))
        }
        _ => return Ok(None),
    }))
}

/// Reads `path[@namespace]`.
fn path<'a>(written: &'a str, world: &World) -> Result<&'a str, String> {
    match written.split_once('@') {
        Some((_, other)) if other != world.variable("NOMAD_NAMESPACE") => {
            Err("a task may read only its own namespace".into())
        }
        split => Ok(split.map_or(written, |(path, _)| path).trim_matches('/')),
    }
}

/// Reads `[tag.]name[@datacenter][~near]`.
fn instances<'a>(
    query: &'a str,
    ask: fn(String) -> Query,
    world: &'a World,
) -> Result<(&'a str, Vec<&'a Endpoint>), String> {
    let query = query.split(['@', '~']).next().unwrap_or_default();
    let (tag, name) = query.rsplit_once('.').map_or((None, query), |(tag, name)| (Some(tag), name));
    let Some(Finding::Service(all)) = world.find(ask(name.to_owned()))? else {
        return Ok((name, Vec::new()));
    };
    Ok((name, all.iter().filter(|it| tag.is_none_or(|tag| it.tags.iter().any(|own| own == tag))).collect()))
}

fn instance(name: &str, it: &Endpoint, node: &str) -> Value {
    let texts = [
        ("ID", &*it.id),
        ("Name", name),
        ("Node", node),
        ("NodeID", &it.node),
        ("NodeAddress", &it.node_address),
        ("Address", &it.address),
        ("Datacenter", &it.datacenter),
        ("JobID", &it.job),
        ("AllocID", &it.allocation),
        ("Status", it.health.as_str()),
    ];
    map(texts.into_iter().map(|(key, text)| (key, text.into())).chain([
        ("Port", Value::Int(it.port.into())),
        ("Tags", list(it.tags.clone())),
        ("ServiceMeta", map(it.meta.clone())),
    ]))
}
