//! rosmon itself, from the fuzzers' AddressSanitizer build.

fn main() -> std::process::ExitCode {
    rosmon::main()
}
