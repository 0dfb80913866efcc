#[global_allocator]
static ALLOCATOR: node_scan::Allocator = node_scan::Allocator;

fn main() -> std::process::ExitCode {
    node_scan::cli::main()
}
