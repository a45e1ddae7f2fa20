fn main() -> std::process::ExitCode {
    rosmon::main()
}
