//! The `node-scan` binary. It installs the allocator, and leaves everything else to the library's `cli` module.

#[global_allocator]
static ALLOCATOR: node_scan::Allocator = node_scan::Allocator;

fn main() -> std::process::ExitCode {
    node_scan::cli::main()
}
