//! `drover var`

use std::{collections::BTreeMap, fs, io, path::PathBuf};

use drover_proto::api::Variable;
use http::StatusCode;

use super::{age, now};
use crate::{
    cli::Remote,
    client::{Client, DEFAULT_NAMESPACE, RequestError, Route, Target},
    job_file::assignment,
    outcome::{Error, Exit},
    terminal::{self, Line, table},
};

#[derive(clap::Subcommand)]
pub(crate) enum Var {
    /// Create a variable, or replace all its items
    Put(Remote<Put>),
    /// Show a variable's items
    Get(Remote<Get>),
    /// List variables, without their items
    List(Remote<List>),
    /// Delete a variable
    Purge(Remote<Change>),
}

#[derive(clap::Args)]
pub(crate) struct Change {
    /// Such as nomad/jobs/web, which the tasks of job "web" may read
    path: String,
    /// Only if it was last changed at this index. 0 means that it does not exist
    #[arg(long, value_name = "INDEX")]
    check_index: Option<u64>,
}

#[derive(clap::Args)]
pub(crate) struct Put {
    #[command(flatten)]
    change: Change,
    /// A value of @FILE is that file's text, and one of - is standard input
    #[arg(value_name = "KEY=VALUE", value_parser = assignment, required = true)]
    items: Vec<(String, String)>,
}

#[derive(clap::Args)]
pub(crate) struct Get {
    path: String,
    /// Print only this item's value, exactly
    #[arg(long, value_name = "KEY", conflicts_with = "json")]
    item: Option<String>,
    /// Print the API's answer
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct List {
    /// Only paths that start with this
    prefix: Option<String>,
}

impl Var {
    pub(crate) fn execute(self, target: Target) -> Result<Exit, Error> {
        match self {
            Self::Put(it) => it.execute(target, put),
            Self::Get(it) => it.execute(target, get),
            Self::List(it) => it.execute(target, list),
            Self::Purge(it) => it.execute(target, purge),
        }
    }
}

fn route(client: &Client, path: &str) -> Route {
    let segments: Vec<_> = ["var"].into_iter().chain(path.trim_matches('/').split('/')).collect();
    Route::new(&segments)
        .with("namespace", client.target().namespace().as_deref().unwrap_or(DEFAULT_NAMESPACE))
}

impl Change {
    fn route(&self, client: &Client) -> Route {
        self.check_index.iter().fold(route(client, &self.path), |route, index| route.with("cas", index))
    }

    /// The answer to a conflict is the variable itself, which is not for showing unasked.
    fn explain(&self, error: RequestError) -> Error {
        match error {
            RequestError::Refused { status: StatusCode::CONFLICT, .. } => Error::Inapplicable(format!(
                "{} is not at that index, so it was left as it is: see `drover var list`",
                self.path
            )),
            other => other.into(),
        }
    }
}

async fn put(Put { change, items }: Put, client: &Client) -> Result<Exit, Error> {
    let read = |(key, value): (String, String)| {
        let text = match value.strip_prefix('@') {
            Some(file) => fs::read_to_string(file),
            None if value == "-" => io::read_to_string(io::stdin()),
            None => return Ok((key, value)),
        };
        text.map(|text| (key, text))
            .map_err(|source| Error::Read { path: PathBuf::from(value.trim_start_matches('@')), source })
    };
    let items = Some(items.into_iter().map(read).collect::<Result<BTreeMap<_, _>, _>>()?);
    let saved: Variable = client
        .put(&change.route(client), &Variable { items, ..Variable::default() })
        .await
        .map_err(|it| change.explain(it))?;
    terminal::print(&[Line::plain(format!("Saved {} at index {}", saved.path, saved.modify_index))])?;
    Ok(Exit::Success)
}

async fn get(Get { path, item, json }: Get, client: &Client) -> Result<Exit, Error> {
    let missing = || Error::Inapplicable(format!("there is no variable {path:?}: see `drover var list`"));
    let variable: Variable = client.find(&route(client, &path)).await?.ok_or_else(missing)?;
    let items = variable.items.clone().unwrap_or_default();
    match item {
        Some(key) => {
            let value =
                items.get(&key).ok_or_else(|| Error::Inapplicable(format!("{path} has no item {key:?}")))?;
            terminal::pass_on(io::stdout(), value.as_bytes())?;
        }
        None if json => terminal::print_json(&variable)?,
        None => terminal::print(&table(
            ["KEY", "VALUE"],
            items.iter().map(|(key, value)| [key, value].map(Line::plain)),
        ))?,
    }
    Ok(Exit::Success)
}

async fn list(List { prefix }: List, client: &Client) -> Result<Exit, Error> {
    let route = Route::new(&["vars"])
        .with("namespace", client.target().namespace_or_all())
        .with("prefix", prefix.unwrap_or_default());
    let (variables, now): (Vec<Variable>, _) = (client.get(&route).await?, now());
    let row = |it: &Variable| {
        [
            Line::plain(&it.path),
            Line::plain(&it.namespace),
            Line::plain(it.modify_index.to_string()),
            age(now, it.modify_time),
        ]
    };
    let lines = if variables.is_empty() {
        vec![Line::plain("No variables")]
    } else {
        table(["PATH", "NAMESPACE", "INDEX", "CHANGED"], variables.iter().map(row))
    };
    terminal::print(&lines)?;
    Ok(Exit::Success)
}

async fn purge(change: Change, client: &Client) -> Result<Exit, Error> {
    client.delete_quietly(&change.route(client)).await.map_err(|it| change.explain(it))?;
    terminal::print(&[Line::plain(format!("{} is gone", change.path))])?;
    Ok(Exit::Success)
}
