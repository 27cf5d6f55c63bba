//! Go templates, with the functions that Nomad's have. All that one can learn comes from its [`World`].

mod arguments;
mod cluster;
mod data;
mod dotenv;
mod methods;
#[cfg(test)]
mod tests;
mod text;
mod world;

use std::{fmt, sync::Arc};

pub(crate) use dotenv::variables;
use drover_jobspec::template::FUNCTIONS;
use gotmpl::{MissingKey, Template, TemplateError, Value};
use serde::{Deserialize, Serialize};
pub(crate) use world::World;

use self::arguments::{Arguments, Outcome};

/// Of a template, of its result, and of a file that it reads.
pub(crate) const MAX_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Syntax {
    pub delimiters: (String, String),
    /// A key that a map lacks is an error.
    pub is_strict: bool,
}

pub(crate) fn render(source: &str, syntax: &Syntax, world: &Arc<World>) -> Result<String, TemplateError> {
    let (left, right) = &syntax.delimiters;
    let missing = if syntax.is_strict { MissingKey::Error } else { MissingKey::Invalid };
    let mut template = Template::new("template")
        .delims(left, right)
        .missing_key(missing)
        .func(methods::FUNCTION, methods::call);
    for name in FUNCTIONS.split(' ') {
        let (world, explain) =
            (Arc::clone(world), move |cause| TemplateError::Exec(format!("{name}: {cause}")));
        template = template.func(name, move |values| call(name, Arguments(values), &world).map_err(explain));
    }
    let mut output = Output::default();
    let outcome =
        template.parse(&methods::rewrite(source, (left, right)))?.execute_fmt(&mut output, &Value::Nil);
    if output.is_too_long {
        return Err(TemplateError::Exec(format!("the result is longer than {} MiB", MAX_BYTES >> 20)));
    }
    outcome.map(|()| output.text)
}

fn call(name: &str, arguments: Arguments<'_>, world: &World) -> Result<Value, String> {
    let families: [&dyn Fn() -> Outcome; 4] = [
        &|| text::call(name, arguments),
        &|| data::call(name, arguments),
        &|| world.call(name, arguments),
        &|| cluster::call(name, arguments, world),
    ];
    families.iter().find_map(|family| family().transpose()).unwrap_or_else(|| Err("no such function".into()))
}

#[derive(Default)]
struct Output {
    text: String,
    is_too_long: bool,
}

impl fmt::Write for Output {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        self.is_too_long |= self.text.len() + more.len() > MAX_BYTES;
        if self.is_too_long { Err(fmt::Error) } else { self.text.write_str(more) }
    }
}
