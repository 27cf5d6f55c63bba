//! Holds the table to the model, and `docs/job-files.md` to the table.

use std::collections::BTreeSet;

use super::{Row, Section, Verdict, When, table};
use crate::{
    Job,
    model::schema::{Block, Shaped},
};

/// Each block that a runnable job can have, with its name in a job file, outermost first.
fn reachable() -> Vec<(&'static str, &'static Block)> {
    let mut blocks = vec![("job", Job::SHAPE.block().unwrap())];
    let mut next = 0;
    while let Some(&(_, block)) = blocks.get(next) {
        for field in block.fields {
            let verdicts: Vec<_> =
                Section::of(block.name).unwrap().verdicts(field.name(), None, false).collect();
            assert_eq!(verdicts.len(), 1, "{}.{} needs one row with `Set`", block.name, field.name());
            // The job's partial policies are judged in the groups that inherit them.
            let inner = field.shape.block().filter(|inner| !inner.name.ends_with("Defaults"));
            if let Some(inner) = inner.filter(|_| verdicts == [Verdict::Honoured])
                && blocks.iter().all(|(_, known)| known.name != inner.name)
            {
                assert!(Section::of(inner.name).is_some(), "{} needs a section", inner.name);
                blocks.push((field.name(), inner));
            }
        }
        next += 1;
    }
    blocks
}

fn listed<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

fn outcome(verdict: Verdict) -> String {
    match verdict {
        Verdict::Honoured => "Honoured".to_owned(),
        Verdict::Warned(_, why) => format!("Warning: {why}"),
        Verdict::NotYet(feature) => format!("Refused in this release: {feature}"),
        Verdict::Refused(feature, instead) => format!("Refused: {feature}. Instead, {instead}"),
    }
}

fn markdown() -> String {
    let mut lines =
        vec!["| Block | Setting | What Drover does |".to_owned(), "| --- | --- | --- |".to_owned()];
    let blocks = reachable();
    for Section { block, rows } in table::TABLE {
        let name = match blocks.iter().find(|(_, known)| known.name == *block) {
            Some(("reserved_ports", _)) => "port".to_owned(),
            Some((name, _)) => (*name).to_owned(),
            None => block.to_lowercase(),
        };
        let with_values: BTreeSet<_> =
            rows.iter().filter(|row| matches!(row.1, When::Is(_))).map(|row| row.0).collect();
        for Row(fields, when, verdict) in *rows {
            let values = match when {
                When::Set if with_values.contains(fields) => ", any other".to_owned(),
                When::Set => String::new(),
                When::Is(words) => format!(" = {}", listed(words.iter().copied())),
            };
            lines.push(format!(
                "| `{name}` | {}{values} | {} |",
                listed(fields.split(' ')),
                outcome(*verdict)
            ));
        }
    }
    lines.push(format!("| `resources` | `network` | {} |", outcome(table::SHARED_PORT_LABEL)));
    lines.push(format!("| `update` | `canary` | {} |", outcome(table::SYSTEM_CANARY)));
    for (functions, verdict) in table::FUNCTIONS {
        lines.push(format!(
            "| `template` | `data` that calls {} | {} |",
            listed(functions.iter().copied()),
            outcome(*verdict)
        ));
    }
    lines.push(format!(
        "| `template` | `data` that calls any other [unknown function](templates.md#functions) | {} |",
        outcome(table::OTHER_FUNCTIONS)
    ));
    lines.push(format!("| `artifact` | `source` of another kind | {} |", outcome(table::OTHER_SOURCES)));
    lines.join("\n")
}

#[test]
fn every_field_of_a_runnable_job_has_a_verdict_and_every_row_has_a_field() {
    for (_, block) in reachable() {
        let rows = Section::of(block.name).unwrap().rows;
        for name in rows.iter().flat_map(|Row(fields, ..)| fields.split(' ')) {
            assert!(
                block.fields.iter().any(|field| field.name() == name),
                "{} has no field {name}",
                block.name
            );
        }
    }
}

/// `UPDATE_DOCS=1` rewrites it.
#[test]
fn the_manual_has_the_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/job-files.md");
    let (mut manual, table) = (std::fs::read_to_string(path).unwrap(), markdown());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        let start = manual.find("| Block | Setting |").unwrap();
        manual.replace_range(start..start + manual[start..].find("\n\n").unwrap(), &table);
        std::fs::write(path, &manual).unwrap();
    }
    assert!(
        manual.contains(&format!("\n\n{table}\n\n")),
        "docs/job-files.md should have this table:\n\n{table}\n"
    );
}
