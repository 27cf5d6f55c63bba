//! One expression, so that the time goes to the evaluator and the functions.
#![no_main]

const BEFORE: &str = r#"
variables {
  list = ["a", 1, null, { b = [2.5] }]
  text = "one two"
}
job "j" {
  task "t" {
    config {
      value = "#;

libfuzzer_sys::fuzz_target!(|expression: &[u8]| {
    drover_fuzz::exercise(&[BEFORE.as_bytes(), expression, b"\n}\n}\n}\n"].concat());
});
