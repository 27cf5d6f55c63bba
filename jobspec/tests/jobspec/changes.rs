//! What an edit costs, and how a plan shows it.

use drover_jobspec::{DiffKind, FieldDiff, Impact, JobDiff, diff, impact};
use serde_json::json;

use crate::{file, job};

const IN_PLACE: &str = "forces in-place update";
const REPLACE: &str = "forces create/destroy update";

fn shown(fields: &[FieldDiff]) -> Vec<String> {
    let each = |field: &FieldDiff| {
        format!(
            "{:?} {}: {} => {} {}",
            field.kind,
            field.name,
            field.old,
            field.new,
            field.annotations.concat()
        )
    };
    fields.iter().map(each).collect()
}

#[test]
fn only_what_reaches_a_process_replaces_it() {
    let cases = [
        (job("", "count = 9", ""), Impact::Nothing),
        (job("group \"other\" {}\nui { description = \"a\" }", "", ""), Impact::Nothing),
        (job("datacenters = [\"a\"]", "", ""), Impact::InPlace),
        (job("update { canary = 1 }", "", ""), Impact::InPlace),
        (job("", "service {}\nrestart { attempts = 1 }", "kill_timeout = \"1s\""), Impact::InPlace),
        (job("meta { a = 1 }", "", ""), Impact::Replace),
        (job("name = \"other\"", "", ""), Impact::Replace),
        (job("", "network {\nport \"a\" {}\n}", ""), Impact::Replace),
        (job("", "task \"second\" {}", ""), Impact::Replace),
        (job("", "", "env { A = 1 }"), Impact::Replace),
        (job("", "", "resources { cpu = 1 }"), Impact::Replace),
    ];
    for (new, wanted) in cases {
        assert_eq!(impact(&job("", "", ""), &new, "g"), wanted, "{new:?}");
    }
    assert_eq!(
        impact(&job("meta { a = 1 }", "", ""), &job("meta { a = 2 }", "meta { a = 1 }", ""), "g"),
        Impact::InPlace
    );
}

#[test]
fn a_plan_lists_each_changed_field_with_its_cost() {
    let old = job("", "service { tags = [\"a\", \"b\"] }", "env { RELEASE = 1 }");
    let text = file(
        "meta { team = \"x\" }",
        "count = 3\nservice { tags = [\"b\", \"c\"] }",
        "env { RELEASE = 2 }\nkill_timeout = 1",
    );
    let plan = diff(Some(&old), &text.replace("/bin/true", "/bin/sh").parse().unwrap(), false);

    assert_eq!(
        (plan.kind, shown(&plan.fields)),
        (DiffKind::Edited, vec![format!("Added Meta[team]:  => x {REPLACE}")])
    );
    let group = &plan.task_groups[0];
    assert_eq!(shown(&group.fields), ["Edited Count: 1 => 3 forces create"]);
    let (service, task) = (&group.objects[0], &group.tasks[0]);
    assert_eq!((service.name.as_str(), service.fields.len()), ("Service", 0));
    assert_eq!(
        shown(&service.objects[0].fields),
        [format!("Deleted Tags: a =>  {IN_PLACE}"), format!("Added Tags:  => c {IN_PLACE}")]
    );
    assert_eq!(task.annotations, [REPLACE]);
    let wanted = [
        format!("Edited Env[RELEASE]: 1 => 2 {REPLACE}"),
        format!("Edited KillTimeout: 5000000000 => 1 {IN_PLACE}"),
    ];
    assert_eq!(shown(&task.fields), wanted);
    assert_eq!(shown(&task.objects[0].fields), [format!("Edited command: /bin/true => /bin/sh {REPLACE}")]);
}

#[test]
fn a_plan_tells_new_unchanged_and_contextual_apart() {
    let (old, new) = (job("", "", ""), job("", "", "resources { cpu = 1 }"));
    assert_eq!(diff(Some(&old), &old, true).kind, DiffKind::None);
    assert_eq!(diff(None, &old, false).task_groups[0].tasks[0].annotations, ["forces create"]);
    let resources =
        |contextual| shown(&diff(Some(&old), &new, contextual).task_groups[0].tasks[0].objects[0].fields);
    assert_eq!(resources(false), [format!("Edited CPU: 100 => 1 {REPLACE}")]);
    assert!(resources(true).contains(&"None MemoryMB: 300 => 300 ".to_owned()));
}

#[test]
fn a_diff_has_nomads_shape_and_takes_its_nulls() {
    let plan: JobDiff =
        serde_json::from_value(json!({ "Type": "Edited", "ID": "j", "Fields": null })).unwrap();
    assert_eq!(
        json!(plan),
        json!({ "Type": "Edited", "ID": "j", "Fields": [], "Objects": [], "TaskGroups": [] })
    );
}
