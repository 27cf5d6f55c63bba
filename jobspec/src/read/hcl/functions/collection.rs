//! Functions of lists, sets and maps.

use super::{Arguments, Function, Host, Map, Outcome, Value, mistake};

pub(super) const ALL: &[Function] = &[
    Function("chunklist(list, size)", |args, _| {
        let (items, size) = (unified(args.list()?), args.size()?);
        Ok(items.chunks(if size == 0 { usize::MAX } else { size }).map(<[Value]>::to_vec).collect())
    }),
    Function("coalesce(value, ...)", |args, _| {
        let found = unified(args.all(Arguments::value)?).into_iter().find(|value| *value != Value::Null);
        found.ok_or_else(|| mistake("every argument is null"))
    }),
    Function("coalescelist(list, ...)", |args, _| {
        let found = args.all(list_or_null)?.into_iter().find(|list| !list.is_empty());
        found.map(Value::List).ok_or_else(|| mistake("every list is empty"))
    }),
    Function("compact(list)", |args, _| {
        let texts = args.list()?.into_iter().filter(|item| *item != Value::Null).map(Value::into_text);
        Ok(texts.filter(|text| !matches!(text.as_deref(), Ok(""))).collect::<Result<_, _>>()?)
    }),
    Function("concat(list, ...)", |args, _| Ok(args.all(Arguments::list)?.into_iter().flatten().collect())),
    Function("contains(list, value)", |args, _| Ok(args.list()?.contains(&args.value()?).into())),
    Function("distinct(list)", |args, _| {
        let mut items: Vec<_> = unified(args.list()?).into_iter().enumerate().collect();
        items.sort_by(|(_, left), (_, right)| left.compare(right));
        items.dedup_by(|(_, later), (_, earlier)| later == earlier);
        items.sort_by_key(|(position, _)| *position);
        Ok(items.into_iter().map(|(_, item)| item).collect())
    }),
    Function("element(list, index)", |args, _| {
        let (mut items, index) = (args.list()?, args.integer()?);
        let index =
            index.checked_rem_euclid(items.len() as i64).ok_or_else(|| mistake("the list is empty"))?;
        Ok(items.swap_remove(index as usize))
    }),
    Function("flatten(list)", |args, _| Ok(flatten(args.list()?).into())),
    Function("index(collection, key)", |args, _| {
        let (entries, key) = (args.next(Value::into_entries)?, args.value()?);
        let found = entries.into_iter().find(|(candidate, _)| *candidate == key);
        found.map(|(_, value)| value).ok_or_else(|| mistake("the collection has no such key or index"))
    }),
    Function("keys(map)", |args, _| Ok(args.map()?.into_keys().collect())),
    Function("length(collection)", |args, _| Ok(args.next(Value::into_entries)?.len().into())),
    Function("lookup(map, key, default)", |args, _| {
        let (mut map, key, default) = (args.map()?, args.text()?, args.value()?);
        Ok(map.remove(&key).unwrap_or(default))
    }),
    Function("merge(map, ...)", |args, _| {
        Ok(args.all(map_or_null)?.into_iter().flatten().collect::<Map>().into())
    }),
    Function("reverse(list)", |args, _| Ok(args.list()?.into_iter().rev().collect())),
    Function("setintersection(set, ...)", |args, _| {
        let mut shared = args.list()?;
        for mut other in args.all(Arguments::list)? {
            other.sort_by(Value::compare);
            shared.retain(|item| other.binary_search_by(|candidate| candidate.compare(item)).is_ok());
        }
        Ok(Value::set(shared))
    }),
    Function("setproduct(set, set, ...)", product),
    Function("setunion(set, ...)", |args, _| Ok(Value::set(unified(args.all(Arguments::list)?.concat())))),
    Function("slice(list, start, end)", |args, _| {
        let (items, start, end) = (args.list()?, args.size()?, args.size()?);
        let outside =
            || mistake(format!("a list of {} items has no part from {start} to {end}", items.len()));
        Ok(items.get(start..end).ok_or_else(outside)?.to_vec().into())
    }),
    Function("sort(list)", |args, _| {
        let mut texts = args.texts()?;
        texts.sort();
        Ok(texts.into_iter().collect())
    }),
    Function("values(map)", |args, _| Ok(args.map()?.into_values().collect())),
    Function("zipmap(keys, values)", |args, _| {
        let (keys, values) = (args.texts()?, args.list()?);
        if keys.len() != values.len() {
            return Err(mistake(format!("there are {} keys and {} values", keys.len(), values.len())));
        }
        Ok(keys.into_iter().zip(values).collect::<Map>().into())
    }),
];

fn unified(mut items: Vec<Value>) -> Vec<Value> {
    Value::unify(&mut items);
    items
}

fn list_or_null(args: &mut Arguments) -> Outcome<Vec<Value>> {
    args.next(|value| if value == Value::Null { Ok(Vec::new()) } else { value.into_list() })
}

fn map_or_null(args: &mut Arguments) -> Outcome<Map> {
    args.next(|value| if value == Value::Null { Ok(Map::new()) } else { value.into_map() })
}

fn flatten(items: Vec<Value>) -> Vec<Value> {
    let each = |item| match item {
        Value::List(inner) | Value::Set(inner) => flatten(inner),
        other => vec![other],
    };
    items.into_iter().flat_map(each).collect()
}

fn product(args: &mut Arguments, host: &mut Host) -> Outcome {
    let mut factors = vec![args.value()?, args.value()?];
    factors.extend(args.all(Arguments::value)?);
    let is_set = factors.iter().any(|factor| matches!(factor, Value::Set(_)));
    let mut rows = vec![Value::List(Vec::new())];
    let weight = |values: &[Value]| values.iter().filter_map(|value| value.weight(usize::MAX)).sum();
    for factor in factors {
        let factor = unified(factor.into_list()?);
        host.spend(factor.len(), weight(&rows))?;
        host.spend(rows.len(), weight(&factor))?;
        let extend = |row: Value| {
            let row = row.into_list().unwrap_or_default();
            factor.iter().map(move |item| row.iter().chain([item]).cloned().collect())
        };
        rows = rows.into_iter().flat_map(extend).collect();
    }
    Ok(if is_set { Value::set(rows) } else { rows.into() })
}
