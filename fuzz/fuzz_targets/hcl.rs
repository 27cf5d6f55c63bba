//! Whole files: the encodings, both parsers of HCL, and everything after them.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drover_fuzz::exercise(bytes));
