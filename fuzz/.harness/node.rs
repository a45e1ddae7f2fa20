#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| rosmon_fuzz::targets::node::run(input));
