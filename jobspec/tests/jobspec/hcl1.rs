//! Files in HCL1.

use crate::{assert_says, try_read};

#[test]
fn every_form_that_hcl2_dropped_gives_the_same_job_as_its_modern_spelling() {
    let old = r#"
        job "j" { datacenters = ["a",], priority = 1
          priority = 0x10
          group "g" { task "t" {
            resources { cpu=20 memory=100 }
            env { "A" = 1, com.example.label = "${X:-"two"}" }
            config = { port_map { db = 010 } labels = [{ a = true }] }
            template { data = <<-EOT
              one
                two
              EOT
            }
          } }
        }"#;
    let new = r#"
        job "j" {
          datacenters = ["a"]
          priority    = 16
          group "g" {
            task "t" {
              resources {
                cpu    = 20
                memory = 100
              }
              env = { A = 1, "com.example.label" = "$${X:-\"two\"}" }
              config {
                port_map { db = 8 }
                labels = [{ a = true }]
              }
              template { data = "one\n  two\n" }
            }
          }
        }"#;
    let (old, new) = (try_read(old).unwrap(), try_read(new).unwrap());
    assert_eq!(old.job, new.job);
    assert_says(&old.notes, "read as HCL1");
    assert_says(&old.notes, "`priority` is set twice");
    assert!(new.notes.is_empty());
}

#[test]
fn a_block_written_with_an_equals_sign_is_taken_with_a_note() {
    let read = try_read("job \"j\" {\ngroup \"g\" {\nephemeral_disk = { size = 110 }\n}\n}").unwrap();
    assert_eq!(read.job.task_groups[0].ephemeral_disk.size_mb, 110);
    assert_says(&read.notes, "write `ephemeral_disk {`");
}

#[test]
fn a_slip_in_a_file_with_variables_is_an_error_rather_than_a_reason_to_leave_them_as_text() {
    let errors = try_read("variables {\na = 1\n}\njob \"j\" {\nname = \"${var.a}\",\n}").unwrap_err();
    assert_eq!(errors.iter().next().unwrap().line(), Some(5));
}
