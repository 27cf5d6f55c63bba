//! Variables.

use axum::{
    extract::{self, Path},
    http::StatusCode,
    response::IntoResponse,
};
use drover_jobspec::{Labels, limits::MAX_VARIABLE_BYTES, runtime::Index};
use drover_proto::api;
use drover_state::{Command, Refusal, State, Variable, VariableName};

use crate::{
    cluster::WriteError,
    http::{
        Api,
        body::Body,
        error::ApiError,
        page,
        params::Params,
        read::{Changed, Read},
        reply::{self, Answer},
        unsupported,
    },
};

const MAX_PATH_BYTES: usize = 128;

pub(super) async fn list(read: Read) -> Answer {
    let render = |state: &State, params: &Params| {
        let namespaces = state.namespaces().filter(|namespace| params.scope().covers(&namespace.name));
        let found = namespaces.flat_map(|namespace| state.variables_in(&namespace.name, params.prefix()));
        let position = |it: &&Variable| format!("{} {}", it.name.namespace, it.name.path);
        page::of(params, found.collect(), position, |it| Some(api::Variable { items: None, ..view(it) }))
    };
    read.answer_at_length(|state| Changed::At(state.tables().variables), render).await
}

pub(super) async fn read(Path(path): Path<String>, read: Read) -> Answer {
    let name = name(path, &read.params)?;
    let changed = |state: &State| {
        Changed::record(state.variable(&name).map(|it| it.modified.index), state.tables().variables)
    };
    let render = |state: &State, params: &Params| {
        reply::json(params, &view(state.variable(&name).ok_or_else(|| ApiError::not_found("variable"))?))
    };
    read.answer(changed, render).await
}

pub(super) async fn put(
    api: extract::State<Api>,
    Path(path): Path<String>,
    params: Params,
    body: Body,
) -> Answer {
    if ["lock-acquire", "lock-renew", "lock-release"].iter().any(|name| params.flag(name).unwrap_or(true)) {
        return Err(unsupported::feature("locks on variables"));
    }
    check_path(&path)?;
    let items: Labels = body.fields()?.or_default("Items")?;
    let bytes: usize = items.iter().map(|(name, value)| name.len() + value.len()).sum();
    if !(1..=MAX_VARIABLE_BYTES).contains(&bytes) {
        let message = format!(
            "a variable needs `Items`, of at most {MAX_VARIABLE_BYTES} bytes, and these have {bytes}"
        );
        return Err(ApiError::bad_request(message));
    }
    set(&api, name(path, &params)?, Some(items), &params).await
}

pub(super) async fn delete(api: extract::State<Api>, Path(path): Path<String>, params: Params) -> Answer {
    set(&api, name(path, &params)?, None, &params).await
}

async fn set(api: &Api, name: VariableName, items: Option<Labels>, params: &Params) -> Answer {
    let (is_deletion, check_index) = (items.is_none(), params.parse("cas")?.map(Index));
    let (status, index) =
        match api.cluster.write(Command::SetVariable { name: name.clone(), items, check_index }).await {
            Ok(receipt) if is_deletion => return Ok(reply::at(receipt.index, StatusCode::NO_CONTENT)),
            Ok(receipt) => (StatusCode::OK, receipt.index),
            // Nomad's clients expect the variable that is in the way.
            Err(WriteError::Refused(Refusal::StaleVariable { actual, .. })) => (StatusCode::CONFLICT, actual),
            Err(error) => return Err(error.into()),
        };
    let shown = api.state_with(index).await?.variable(&name).map(view);
    let shown =
        shown.unwrap_or(api::Variable { namespace: name.namespace, path: name.path, ..Default::default() });
    Ok((status, reply::written(params, index, &shown)?).into_response())
}

fn name(path: String, params: &Params) -> Result<VariableName, ApiError> {
    Ok(VariableName { namespace: params.namespace()?.to_owned(), path })
}

fn check_path(path: &str) -> Result<(), ApiError> {
    let rule = match path.split('/').collect::<Vec<_>>()[..] {
        _ if path.len() > MAX_PATH_BYTES
            || !path.chars().all(|c| c.is_ascii_alphanumeric() || "-_~/".contains(c)) =>
        {
            "use up to 128 letters, digits, and the signs - _ ~ /"
        }
        ["nomad", "jobs", ..] | ["nomad", "job-templates", _] => return Ok(()),
        ["nomad", ..] => "under nomad/, only nomad/jobs is open",
        _ => return Ok(()),
    };
    Err(ApiError::bad_request(format!("{path:?} can't be a variable's path: {rule}")))
}

fn view(Variable { name, items, created, modified }: &Variable) -> api::Variable {
    api::Variable {
        namespace: name.namespace.clone(),
        path: name.path.clone(),
        items: Some(items.clone()),
        create_index: created.index.0,
        modify_index: modified.index.0,
        create_time: created.at,
        modify_time: modified.at,
    }
}
