//! Compares two jobs field by field.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    DiffKind, FieldDiff, Impact, JobDiff, ObjectDiff, TaskDiff, TaskGroupDiff,
    impact::{self, Costs},
};
use crate::{
    GoDuration, Job, Task, TaskGroup,
    model::{
        schema::{Field, Shape},
        view::{View, Viewed},
    },
};

const CREATE: &str = "forces create";
const DESTROY: &str = "forces destroy";

/// Before and after. Either may be missing.
type Pair<T> = [Option<T>; 2];

/// With `contextual`, a block that changed also lists its fields that did not.
pub fn diff(old: Option<&Job>, new: &Job, contextual: bool) -> JobDiff {
    let comparer = Comparer { old, new, contextual };
    let groups = paired(old.map_or(&[][..], |old| &old.task_groups), &new.task_groups, |group| &group.name);
    let (task_groups, of_meta): (Vec<_>, Vec<_>) =
        groups.into_iter().map(|pair| comparer.group(pair)).unzip();
    let mut costs = old.map(|old| impact::of_job(old, new)).unwrap_or_default();
    costs.extend(of_meta.into_iter().map(|impact| ("meta", impact)));
    let own = comparer.level([old, Some(new)], &costs, &["ID", "TaskGroups"]);
    let edited = own.is_edited() || task_groups.iter().any(|group| group.kind != DiffKind::None);
    JobDiff {
        kind: kind([old, Some(new)], edited),
        id: new.id.clone(),
        fields: own.fields,
        objects: own.objects,
        task_groups,
    }
}

struct Comparer<'a> {
    old: Option<&'a Job>,
    new: &'a Job,
    contextual: bool,
}

impl Comparer<'_> {
    /// Also tells what the changes to `meta`, at any level, cost this group.
    fn group(&self, groups: Pair<&TaskGroup>) -> (TaskGroupDiff, Impact) {
        let [old_tasks, new_tasks] = groups.map(|group| group.map_or(&[][..], |group| &group.tasks));
        let pairs = paired(old_tasks, new_tasks, |task| &task.name);
        let (tasks, of_meta): (Vec<_>, Vec<_>) =
            pairs.into_iter().map(|pair| self.task(groups, pair)).unzip();
        let of_meta = of_meta.into_iter().fold(Impact::Nothing, Impact::max);
        let mut costs = Costs::new();
        if let [Some(old), Some(new)] = groups {
            costs = impact::of_group(old, new);
            costs.extend([("meta", of_meta), ("services", impact::of_mesh(old, new))]);
        }
        let mut own = self.level(groups, &costs, &["Name", "Tasks"]);
        if let Some(count) = own.fields.iter_mut().find(|field| field.name == "Count") {
            let [old, new] = groups.map(|group| group.map_or(0, TaskGroup::count));
            count
                .annotations
                .extend((old != new).then(|| if old < new { CREATE } else { DESTROY }.to_owned()));
        }
        let edited = own.is_edited() || tasks.iter().any(|task| task.kind != DiffKind::None);
        let name = groups.iter().flatten().next().map(|group| group.name.clone()).unwrap_or_default();
        let ObjectDiff { fields, objects, .. } = own;
        (
            TaskGroupDiff {
                kind: kind(groups, edited),
                name,
                fields,
                objects,
                tasks,
                updates: BTreeMap::new(),
            },
            of_meta,
        )
    }

    fn task(&self, groups: Pair<&TaskGroup>, tasks: Pair<&Task>) -> (TaskDiff, Impact) {
        let (mut costs, mut of_meta) = (Costs::new(), Impact::Nothing);
        if let (Some(job), [Some(old_group), Some(new_group)], [Some(old), Some(new)]) =
            (self.old, groups, tasks)
        {
            of_meta = impact::of_meta((job, old_group, old), (self.new, new_group, new));
            costs = impact::of_task(old, new);
            costs.push(("meta", of_meta));
        }
        let own = self.level(tasks, &costs, &["Name"]);
        let kind = kind(tasks, own.is_edited());
        let annotation = match kind {
            DiffKind::None => None,
            DiffKind::Added => Some(CREATE),
            DiffKind::Deleted => Some(DESTROY),
            DiffKind::Edited => annotation(impact::worst(&costs)),
        };
        let name = tasks.iter().flatten().next().map(|task| task.name.clone()).unwrap_or_default();
        let annotations = annotation.map(str::to_owned).into_iter().collect();
        (TaskDiff { kind, name, fields: own.fields, objects: own.objects, annotations }, of_meta)
    }

    /// The changes in a job, group or task, each marked with its cost.
    fn level<T: Viewed>(&self, blocks: Pair<&T>, costs: &Costs, skipped: &[&str]) -> ObjectDiff {
        let mut level = ObjectDiff::default();
        for (field, values) in members(&blocks.map(|block| block.map(T::view))) {
            if skipped.contains(&field.json) {
                continue;
            }
            let mut part = ObjectDiff::default();
            self.value(&mut part, field.json, field.shape, values);
            part.fields.retain(|field| field.kind != DiffKind::None);
            let cost = costs.iter().filter(|(name, _)| *name == field.rust).map(|(_, impact)| *impact).max();
            cost.and_then(annotation).into_iter().for_each(|annotation| part.annotate(annotation));
            level.fields.append(&mut part.fields);
            level.objects.append(&mut part.objects);
        }
        level.fields.sort_by(|a, b| a.name.cmp(&b.name));
        level
    }

    fn value(&self, into: &mut ObjectDiff, name: &str, shape: Shape, values: Pair<&dyn Viewed>) {
        let views = values.map(|value| value.map(Viewed::view).filter(|view| !matches!(view, View::Absent)));
        let present = views.each_ref().map(Option::as_ref);
        let mut object = ObjectDiff { name: name.to_owned(), ..ObjectDiff::default() };
        match shape {
            Shape::Block(_) => {
                for (field, values) in members(&views) {
                    self.value(&mut object, field.json, field.shape, values);
                }
                object.fields.sort_by(|a, b| a.name.cmp(&b.name));
            }
            Shape::List(item @ Shape::Block(block)) | Shape::Map(item @ Shape::Block(block)) => {
                let [old, new] = present.map(items);
                let pairs = paired(&old, &new, |item| item.view().title().unwrap_or_default());
                return pairs
                    .into_iter()
                    .for_each(|pair| self.value(into, block.name, *item, pair.map(Option::<&_>::copied)));
            }
            Shape::List(_) => {
                object.fields = list(name, present.map(|view| items(view).into_iter().map(text).collect()))
            }
            Shape::Map(Shape::Any) => object.fields = fields(present.map(|view| flattened("", view))),
            _ => return into.fields.extend(fields(present.map(|view| flattened(name, view)))),
        }
        if !self.contextual {
            object.fields.retain(|field| field.kind != DiffKind::None);
        }
        object.kind = kind(present, object.is_edited());
        let is_block = matches!(shape, Shape::Block(_));
        if object.is_edited() || (is_block && object.kind != DiffKind::None) {
            into.objects.push(object);
        }
    }
}

impl ObjectDiff {
    fn is_edited(&self) -> bool {
        !self.objects.is_empty() || self.fields.iter().any(|field| field.kind != DiffKind::None)
    }

    fn annotate(&mut self, annotation: &str) {
        for field in self.fields.iter_mut().filter(|field| field.kind != DiffKind::None) {
            field.annotations.push(annotation.to_owned());
        }
        self.objects.iter_mut().for_each(|object| object.annotate(annotation));
    }
}

fn annotation(impact: Impact) -> Option<&'static str> {
    match impact {
        Impact::Nothing => None,
        Impact::InPlace => Some("forces in-place update"),
        Impact::Replace => Some("forces create/destroy update"),
    }
}

fn kind<T>(pair: Pair<T>, edited: bool) -> DiffKind {
    match pair {
        [None, Some(_)] => DiffKind::Added,
        [Some(_), None] => DiffKind::Deleted,
        _ if edited => DiffKind::Edited,
        _ => DiffKind::None,
    }
}

/// Matches items by name, and those that share a name by their order.
fn paired<'a, T>(old: &'a [T], new: &'a [T], name: impl Fn(&'a T) -> &'a str) -> Vec<Pair<&'a T>> {
    let mut pairs: BTreeMap<(&str, usize), Pair<&T>> = BTreeMap::new();
    for (side, items) in [old, new].into_iter().enumerate() {
        let mut seen = BTreeMap::new();
        for item in items {
            let occurrence = seen.entry(name(item)).and_modify(|count| *count += 1).or_insert(0);
            pairs.entry((name(item), *occurrence)).or_default()[side] = Some(item);
        }
    }
    pairs.into_values().collect()
}

fn members<'a>(blocks: &Pair<View<'a>>) -> Vec<(&'static Field, Pair<&'a dyn Viewed>)> {
    let fields = blocks.iter().flatten().next().map(View::members).unwrap_or_default();
    let values =
        |index: usize| blocks.each_ref().map(|block| Some(block.as_ref()?.members().get(index)?.value));
    fields.iter().enumerate().map(|(index, member)| (member.field, values(index))).collect()
}

fn items<'a>(view: Option<&View<'a>>) -> Vec<&'a dyn Viewed> {
    match view {
        Some(View::List(items)) => items.clone(),
        Some(View::Map(entries)) => entries.iter().map(|(_, value)| *value).collect(),
        _ => Vec::new(),
    }
}

fn text(value: &dyn Viewed) -> String {
    flattened("", Some(&value.view())).into_values().next().unwrap_or_default()
}

/// Every scalar in a value, under a name such as `args[0]` or `Env[HOME]`.
fn flattened(name: &str, view: Option<&View>) -> BTreeMap<String, String> {
    let mut flat = BTreeMap::new();
    // An empty text is the same as none, unless it is an entry of a map.
    view.filter(|view| !matches!(view, View::Text("")))
        .into_iter()
        .for_each(|view| flatten(name, view, &mut flat));
    flat
}

fn flatten(name: &str, view: &View, flat: &mut BTreeMap<String, String>) {
    let mut below = |key: &str, value: &dyn Viewed| match name {
        "" => flatten(key, &value.view(), flat),
        _ => flatten(&format!("{name}[{key}]"), &value.view(), flat),
    };
    let text = match view {
        View::Absent | View::Block(..) => return,
        View::List(items) => {
            return items.iter().enumerate().for_each(|(at, item)| below(&at.to_string(), *item));
        }
        View::Map(entries) => return entries.iter().for_each(|(key, value)| below(key, *value)),
        View::Any(Value::Array(items)) if !items.is_empty() => {
            return items.iter().enumerate().for_each(|(at, item)| below(&at.to_string(), item));
        }
        View::Any(Value::Object(entries)) if !entries.is_empty() => {
            return entries.iter().for_each(|(key, value)| below(key, value));
        }
        View::Any(Value::String(text)) => text.clone(),
        View::Any(other) => other.to_string(),
        View::Text(text) => (*text).to_owned(),
        View::Integer(number) | View::Duration(GoDuration(number)) => number.to_string(),
        View::Flag(flag) => flag.to_string(),
    };
    flat.insert(name.to_owned(), text);
}

fn field(name: &str, values: Pair<&String>) -> FieldDiff {
    let [old, new] = values.map(|value| value.cloned().unwrap_or_default());
    FieldDiff { kind: kind(values, old != new), name: name.to_owned(), old, new, annotations: Vec::new() }
}

fn fields([old, new]: [BTreeMap<String, String>; 2]) -> Vec<FieldDiff> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    names.into_iter().map(|name| field(name, [old.get(name), new.get(name)])).collect()
}

/// The items that came and went, or else the new order.
fn list(name: &str, [old, new]: [Vec<String>; 2]) -> Vec<FieldDiff> {
    let items: Vec<_> =
        paired(&old, &new, String::as_str).into_iter().map(|pair| field(name, pair)).collect();
    if old != new && items.iter().all(|item| item.kind == DiffKind::None) {
        return vec![field(name, [Some(&old.join(", ")), Some(&new.join(", "))])];
    }
    items
}
