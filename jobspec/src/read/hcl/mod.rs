//! Jobs in HCL: `syntax` parses either version into one tree, `eval` gives its expressions values, and
//! `bind` matches its blocks to the model.

mod bind;
mod dynamic;
mod eval;
mod functions;
mod shorthand;
mod syntax;
mod variables;

use eval::Evaluator;
use syntax::{Form, Item};

use super::Options;
use crate::{
    Diagnostic, Diagnostics,
    diagnostic::{Document, did_you_mean},
    model::draft::Draft,
};

const TOP_LEVEL: [&str; 4] = ["job", "variable", "variables", "locals"];

/// The job, and notes on how it is written.
pub(super) fn job(document: &Document, options: &Options) -> Result<(Draft, Diagnostics), Diagnostics> {
    let file = syntax::parse(document)?;
    let mut evaluator = Evaluator::new(document, options);
    evaluator.notes = file.notes;

    let job = only_job(&file.items, &mut evaluator);
    variables::define(&file.items, options, &mut evaluator);
    evaluator.define_locals(blocks(&file.items, "locals").flat_map(Item::body));
    let draft = job.map(|job| bind::job(job, &mut evaluator));

    let Evaluator { mut errors, notes, .. } = evaluator;
    errors.sort_by_line();
    match draft {
        Some(draft) if errors.is_empty() => Ok((draft, notes)),
        _ => Err(errors),
    }
}

fn blocks<'a>(items: &'a [Item], name: &str) -> impl Iterator<Item = &'a Item> {
    items.iter().filter(move |item| item.form == Form::Block && item.name.text == name)
}

fn only_job<'a>(items: &'a [Item], evaluator: &mut Evaluator) -> Option<&'a Item> {
    for Item { name, form, .. } in items {
        if *form != Form::Block || !TOP_LEVEL.contains(&name.text.as_str()) {
            let help = did_you_mean(&name.text, TOP_LEVEL).filter(|_| *form == Form::Block);
            let help = help
                .unwrap_or("a job file holds one `job` block, and may have `variable` and `locals`".into());
            evaluator.error(
                name.at,
                Diagnostic::error(format!("`{}` can't be at the top of a job file", name.text)).help(help),
            );
        }
    }
    let mut jobs = blocks(items, "job");
    let job = jobs.next();
    for extra in jobs {
        evaluator.error(
            extra.name.at,
            Diagnostic::error("a file can hold only one job").help("move this one to a file of its own"),
        );
    }
    if job.is_none() && evaluator.errors.is_empty() {
        let message = format!("{} has no `job` block", evaluator.document.name);
        evaluator.errors.push(Diagnostic::error(message).help("a job file starts with `job \"NAME\" {`"));
    }
    job
}
