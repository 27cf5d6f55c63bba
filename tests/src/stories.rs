//! Runs each file in `stories/`. `UPDATE_STORIES=1` rewrites their transcripts, to be read as a diff.
//!
//! A file holds stories, each headed by `== its name` and given a new world. A story is a series of
//! scenes, set apart by blank lines: comments and steps, `----`, and then the transcript.

use std::{env, fs, path::Path};

use crate::model::World;

fn retell(text: &str) -> String {
    let mut world = World::new(0).unwrap();
    let mut scenes = Vec::new();
    for scene in text.trim_end().split("\n\n") {
        let script = scene.split("\n----").next().unwrap();
        for line in script.lines() {
            if line.starts_with("==") {
                world = World::new(0).unwrap();
            } else if !line.starts_with('#') {
                for step in line.split(';') {
                    world.perform(step).unwrap_or_else(|failure| panic!("{failure}\nat: {line}\n{world}"));
                }
            }
        }
        let answers: String = world.answers.drain(..).map(|answer| answer + "\n").collect();
        scenes.push(format!("{script}\n----\n{answers}{world}"));
    }
    scenes.join("\n")
}

#[test]
fn every_story_gives_its_transcript() {
    let files: Vec<_> =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("stories")).unwrap().collect();
    assert!(!files.is_empty());
    for path in files.into_iter().map(|file| file.unwrap().path()) {
        let expected = fs::read_to_string(&path).unwrap();
        let actual = retell(&expected);
        if env::var_os("UPDATE_STORIES").is_some() {
            fs::write(&path, actual).unwrap();
            continue;
        }
        for (actual, expected) in actual.split("\n\n").zip(expected.split("\n\n")) {
            assert!(actual == expected, "in {}, expected:\n{expected}\n\nbut got:\n{actual}", path.display());
        }
    }
}

#[test]
fn history_levels_off_under_endless_resubmission_and_a_crash_loop() {
    let mut world = World::new(0).unwrap();
    let mut records_after = |rounds: std::ops::Range<u32>| {
        if rounds.start == 0 {
            world.perform("node n1").unwrap();
            world.perform("run flaky does=crash").unwrap();
        }
        for round in rounds {
            world.perform(&format!("run web rev={round}")).unwrap();
            world.perform(&format!("run sum type=batch rev={round}")).unwrap();
            world.perform("wait 45s").unwrap();
        }
        let state = &world.servers.state;
        let job_bytes =
            state.jobs().map(|job| drover_proto::record::encode(job).unwrap().len()).sum::<usize>();
        let counts =
            [state.allocations("").count(), state.deployments("").count(), state.evaluations("").count()];
        (counts, world.machines[0].host.allocations.len(), job_bytes)
    };
    let (early, late) = (records_after(0..140), records_after(140..220));
    assert!(late.0.iter().zip(early.0).all(|(late, early)| *late <= early + 1), "{early:?} {late:?}");
    assert!(late.1 <= early.1 + 1 && late.2 < early.2 + early.2 / 20, "{early:?} {late:?}");
}
