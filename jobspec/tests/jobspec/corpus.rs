//! Real job files, against Nomad's reading of each. They are other people's, so they live outside the
//! repository, in `../shared/jobs`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use drover_jobspec::{Files, Folder, Job, Options, Read, Source, read, read_json};
use serde_json::Value;

const AUTHORS_MAPS: [&str; 5] = ["CanaryMeta", "Config", "Env", "Meta", "Policy"];
const MATTER_WHEN_EMPTY: [&str; 4] = ["Mesh", "ParameterizedJob", "SidecarService", "TransparentProxy"];

fn corpus() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/jobs");
    if !folder.is_dir() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{} is missing", folder.display());
        eprintln!("skipped: {} is missing", folder.display());
    }
    folder.is_dir().then_some(folder)
}

fn job_files(folder: &Path) -> Vec<PathBuf> {
    let files = Folder::new(folder).list(Path::new(""), 8).unwrap().into_iter().map(|file| folder.join(file));
    files.filter(|file| file.extension().is_some_and(|extension| extension == "nomad")).collect()
}

fn read_file(file: &Path) -> Read {
    let source = Source { name: &file.to_string_lossy(), bytes: &fs::read(file).unwrap() };
    read(source, &Options::default()).unwrap()
}

/// Drops what is empty, except inside maps that the author wrote.
fn pruned(value: Value) -> Value {
    let field = |(name, value): (String, Value)| {
        let value = if AUTHORS_MAPS.contains(&name.as_str()) { value } else { pruned(value) };
        let is_empty = match &value {
            Value::Array(items) => items.is_empty(),
            Value::Object(fields) => fields.is_empty() && !MATTER_WHEN_EMPTY.contains(&name.as_str()),
            scalar => scalar.is_null() || scalar == "" || scalar == 0 || scalar == false,
        };
        (!is_empty).then_some((name, value))
    };
    match value {
        Value::Array(items) => items.into_iter().map(pruned).collect(),
        Value::Object(fields) => fields.into_iter().filter_map(field).collect(),
        scalar => scalar,
    }
}

fn first_difference(wanted: &Value, got: &Value) -> Option<String> {
    let below = |key: String, wanted, got| first_difference(wanted, got).map(|rest| format!(".{key}{rest}"));
    match (wanted, got) {
        (Value::Object(left), Value::Object(right)) => {
            left.keys().chain(right.keys()).find_map(|key| below(key.clone(), &wanted[key], &got[key]))
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            (0..left.len()).find_map(|index| below(index.to_string(), &left[index], &right[index]))
        }
        _ => (wanted != got).then(|| format!(": wanted {wanted}, got {got}")),
    }
}

#[test]
fn every_recorded_file_is_read_as_nomad_reads_it() {
    let Some(corpus) = corpus() else { return };
    let recorded: Vec<_> =
        job_files(&corpus).into_iter().filter(|file| file.with_extension("json").exists()).collect();
    let difference = |file: &PathBuf| {
        let wanted: Value = serde_json::from_slice(&fs::read(file.with_extension("json")).unwrap()).unwrap();
        let got = serde_json::to_value(read_file(file).job).unwrap();
        first_difference(&pruned(wanted), &pruned(got)).map(|what| format!("{}: {what}", file.display()))
    };
    let differences: Vec<_> = recorded.iter().filter_map(difference).collect();
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    assert!(recorded.len() >= 249, "only {} files are recorded", recorded.len());
}

#[test]
fn every_job_survives_the_api_and_storage_unchanged() {
    let Some(corpus) = corpus() else { return };
    for file in job_files(&corpus) {
        let job = read_file(&file).job;
        let sent_back = read_json(&serde_json::to_value(&job).unwrap()).unwrap();
        assert_eq!(sent_back.job, job, "{}", file.display());
        assert!(sent_back.notes.is_empty(), "{}", sent_back.notes);
        assert_eq!(rmp_serde::from_slice::<Job>(&rmp_serde::to_vec_named(&job).unwrap()).unwrap(), job);
    }
}

#[test]
fn files_in_hcl1_are_read_with_a_note() {
    let Some(corpus) = corpus() else { return };
    let mut files = job_files(&corpus.join("legacy"));
    files.push(corpus.join("reports/leaked-deployments-zoolander.nomad"));
    assert!(files.len() >= 10);
    for file in files {
        let read = read_file(&file);
        assert!(read.notes.to_string().contains("HCL1"), "{}", file.display());
        assert!(read.job.task_groups.iter().all(|group| !group.tasks.is_empty()), "{}", file.display());
    }
}

#[test]
fn validation_finds_errors_where_nomad_does_and_nowhere_else() {
    let Some(corpus) = corpus() else { return };
    let index = fs::read_to_string(corpus.join("public/index.tsv")).unwrap();
    let disagreement = |line: &str| {
        let [file, _, verdict, _] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let errors = read_file(&corpus.join("public").join(file)).validate().errors;
        (errors.is_empty() == (verdict == "invalid")).then(|| format!("{line}\n{errors}"))
    };
    let disagreements: Vec<_> = index.lines().skip(1).filter_map(disagreement).collect();
    // Nomad reads a driver's options only on the node, where this task of the corpus would fail.
    let is_sooner =
        |it: &String| it.contains("immich-backup") && it.contains("the exec driver has no option `image`");
    assert!(disagreements.iter().all(is_sooner), "{}", disagreements.join("\n\n"));
}
