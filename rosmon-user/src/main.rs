fn main() -> std::process::ExitCode {
    rosmon::cli::main()
}
