fn main() -> std::process::ExitCode {
    driftwarden::main()
}
