//! What HCL lets an author write that is not a field of the model, and what each such form stands for.

use std::collections::BTreeSet;

use super::eval::Evaluator;
use crate::{
    Diagnostic, Job, Secret, Task, Vault,
    model::{
        draft::{Content, Draft},
        schema::{Block, Field, Shape, Shaped, Spelling},
    },
    read::complete::FOR_TASKS,
};

const fn extra(json: &'static str, name: &'static str, shape: Shape) -> Field {
    Field { rust: name, json, hcl: Spelling::Named(name), shape }
}

const fn operator(name: &'static str) -> Field {
    extra(name, name, Shape::Text)
}

const VAULT: Field = extra(FOR_TASKS[0], "vault", Vault::SHAPE);
const SECRETS: Field = extra(FOR_TASKS[1], "secret", Vec::<Secret>::SHAPE);
const IN_JOB: &[Field] = &[VAULT, SECRETS, extra("Tasks", "task", Vec::<Task>::SHAPE)];
const IN_GROUP: &[Field] = &[VAULT, SECRETS];

/// `version = "> 1"` is short for `operator = "version"` and `value = "> 1"`.
const IN_CONSTRAINT: &[Field] = &[
    operator("set_contains"),
    operator("set_contains_all"),
    operator("set_contains_any"),
    operator("regexp"),
    operator("version"),
    operator("semver"),
    operator("distinct_hosts"),
    operator("distinct_property"),
    operator("is_set"),
    operator("is_not_set"),
];
const IN_AFFINITY: &[Field] = IN_CONSTRAINT.split_at(6).0;

/// Nomad takes these in a constraint, and then does nothing with them.
const WITHOUT_EFFECT: [&str; 4] = ["set_contains_all", "set_contains_any", "is_set", "is_not_set"];

/// Everything that may be written in a block.
pub(super) fn fields(block: &'static Block) -> impl Iterator<Item = &'static Field> {
    let extras = match block.name {
        "Job" => IN_JOB,
        "TaskGroup" => IN_GROUP,
        "Constraint" => IN_CONSTRAINT,
        "Affinity" => IN_AFFINITY,
        _ => &[],
    };
    block.fields.iter().chain(extras).filter(|field| matches!(field.hcl, Spelling::Named(_)))
}

/// Where the label goes, for a block that is written with one.
pub(super) fn label(block: &'static Block, field: &Field) -> Option<&'static str> {
    match (block.name, field.json) {
        ("Job", _) => Some("Label"),
        (_, "ScalingPolicies") => Some("Label"),
        _ => block.label().map(|label| label.json),
    }
}

/// Rewrites a block that has just been read into the fields of the model.
pub(super) fn expand(block: &Block, draft: &mut Draft, evaluator: &mut Evaluator) {
    match block.name {
        "Job" => job(draft),
        "Task" => identity(draft),
        "Network" => ports(draft),
        "ScalingPolicy" => scaling(draft),
        "Constraint" => rule(draft, &WITHOUT_EFFECT, evaluator),
        "Affinity" => rule(draft, &[], evaluator),
        _ => {}
    }
}

/// A task outside any group gets a group of its own.
fn job(job: &mut Draft) {
    if let Some(label) = job.take("Label") {
        job.fill("ID", label.clone());
        job.fill("Name", label);
    }
    let group_of = |task: Draft| {
        let mut group = Draft::block(task.at);
        task.get("Name").into_iter().for_each(|name| group.set("Name", name.clone()));
        group.push("Tasks", task);
        group
    };
    let groups = job.take_items("Tasks").into_iter().map(group_of).chain(job.take_items("TaskGroups"));
    job.set("TaskGroups", Content::List(groups.collect()));
}

fn identity(task: &mut Draft) {
    let mut named = task.take_items("Identities");
    if let Some(default) =
        named.iter().position(|one| matches!(one.text_of("Name"), None | Some("" | "default")))
    {
        task.set("Identity", named.remove(default));
    }
    named.into_iter().for_each(|identity| task.push("Identities", identity));
}

fn ports(network: &mut Draft) {
    for port in network.take_items("DynamicPorts") {
        let is_static = port.integer_of("Value").is_some_and(i64::is_positive);
        network.push(if is_static { "ReservedPorts" } else { "DynamicPorts" }, port);
    }
}

/// A task's policy is labelled with the resource that it scales.
fn scaling(policy: &mut Draft) {
    if let Some(resource) = policy.text_of("Label").map(str::to_lowercase) {
        policy.fill("Type", Draft::text(format!("vertical_{resource}")));
    }
}

fn rule(rule: &mut Draft, without_effect: &[&str], evaluator: &mut Evaluator) {
    for name in IN_CONSTRAINT.iter().map(|field| field.json) {
        let Some(value) = rule.take(name).filter(|value| !value.is_blank()) else { continue };
        if without_effect.contains(&name) {
            let warning = Diagnostic::warning(format!("`{name} = ...` has no effect in a constraint"))
                .help(format!("write `operator = \"{name}\"`"));
            evaluator.note(value.at.unwrap_or_default(), warning);
            continue;
        }
        rule.set("Operand", Draft { at: value.at, ..Draft::text(name) });
        rule.set(if name == "distinct_property" { "LTarget" } else { "RTarget" }, value);
    }
}

/// The outermost blocks that take `name`, for someone who wrote it in another.
pub(super) fn home_of(name: &str) -> Option<String> {
    let mut level = vec![("job", Job::SHAPE.block()?)];
    let mut homes = BTreeSet::new();
    // A job, its groups, their tasks, and the blocks in those.
    for _ in 0..4 {
        homes.extend(
            level
                .iter()
                .filter(|(_, block)| fields(block).any(|field| field.name() == name))
                .map(|(home, _)| *home),
        );
        let below = level.iter().flat_map(|(_, block)| fields(block));
        level = below.filter_map(|field| Some((field.name(), field.shape.block()?))).collect();
    }
    let homes: Vec<_> = homes.iter().map(|home| format!("`{home}`")).collect();
    (1..=3).contains(&homes.len()).then(|| homes.join(" or "))
}
