//! `drover`: the server, the agent, and the commands that talk to them.
//!
//! `daemon` starts the long-lived parts. Everything else is a client of the `/v1` API: `commands`
//! asks through `client`, `describe` words the answers, and `terminal` prints them.

mod audit;
mod cli;
mod client;
mod commands;
mod daemon;
mod describe;
mod job_file;
mod outcome;
mod rollout;
mod terminal;

fn main() -> std::process::ExitCode {
    // A task's supervisor is this same binary, and must stay small: no parser, no runtime.
    drover_agent::supervisor::main_if_asked();
    cli::main().into()
}
