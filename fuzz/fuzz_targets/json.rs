//! Jobs in JSON, which reach combinations of fields that HCL can't write.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"{") {
        drover_fuzz::exercise(bytes);
    }
});
