//! Jobs in JSON.

use drover_jobspec::read_json;
use serde_json::json;

use crate::{assert_says, job, try_read};

#[test]
fn the_wrapper_the_case_of_names_and_nulls_make_no_difference() {
    let task = json!({ "name": "t", "DRIVER": "raw_exec", "Config": { "command": "/bin/true" }, "Resources": null, "KillTimeout": 5e9 });
    let bare = json!({ "id": "j", "Type": "", "Meta": null, "taskgroups": [{ "Name": "g", "Count": null, "Tasks": [task] }] });
    let wrapped = json!({ "job": bare, "EnforceIndex": true });
    for read in [read_json(&bare), read_json(&wrapped), try_read(wrapped.to_string())] {
        let read = read.unwrap();
        assert_eq!(read.job, job("", "", ""));
        assert!(read.notes.is_empty() && !read.names_namespace());
    }
}

#[test]
fn what_a_server_added_to_a_job_is_ignored_when_it_comes_back() {
    let mut fetched = serde_json::to_value(job("", "", "")).unwrap();
    fetched["Version"] = 7.into();
    fetched["Status"] = "running".into();
    fetched["TaskGroups"][0]["Constraints"] =
        json!([{ "LTarget": "${attr.nomad.service_discovery}", "Operand": "=", "RTarget": "true" }]);
    let read = read_json(&fetched).unwrap();
    assert_eq!(read.job, job("", "", ""));
    assert!(read.notes.is_empty(), "{}", read.notes);
}

#[test]
fn a_field_that_is_not_known_is_warned_of() {
    let read = read_json(&json!({ "ID": "j", "Datacentres": ["a"], "group": [1], "Future": "" })).unwrap();
    assert_says(&read.notes, "did you mean `Datacenters`?");
    assert_says(&read.notes, "did you mean `TaskGroups`?");
    assert_eq!(read.notes.len(), 2);
}

#[test]
fn errors_name_the_path_and_in_a_file_the_line() {
    let text = "{\"Job\": {\n\"Priority\": true,\n\"TaskGroups\": [\n{\"Count\": \"two\"}]}}";
    let errors = try_read(text).unwrap_err();
    assert_says(&errors, "Job.TaskGroups[0].Count must be a whole number, not \"two\"");
    assert_eq!(errors.iter().map(|error| error.line().unwrap()).collect::<Vec<_>>(), [2, 4]);

    assert_says(&try_read("{\n\"ID\": 'j'}").unwrap_err(), "app.nomad:2:7");
    let errors = try_read("{\"ID\": \"j\",\n\"Priority\": 101}").unwrap().validate().errors;
    assert_says(&errors, "app.nomad:2:13");
}
