#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| rosmon_fuzz::targets::gate::run(input));
