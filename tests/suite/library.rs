//! Code that was written against release 0.1.0 keeps compiling and running.

/// The example in that release's `docs/library.md`. It must not be edited.
#[rustfmt::skip]
mod released {
    use node_scan::record::Record;
    use node_scan::views::{Diff, Inventory, Look, View};
    use node_scan::{MemoryTree, Options, Scanner};

    fn main() -> Result<(), Box<dyn std::error::Error>> {
        let scanner = Scanner::new(Options::default())?;

        // A folder, archive or image; or files in memory.
        let sample = scanner.scan(&scanner.open("samples/node-phase22".as_ref())?);
        assert!(sample.records().any(|record| matches!(record, Record::Edge(edge) if edge.to == "child_process.execFile")));
        let old = scanner.scan(&MemoryTree::default().file("a.js", "").build());
        let new = scanner.scan(&MemoryTree::default().file("a.js", "eval(code)").build());

        // Views work from a fresh scan or a saved one.
        let mut saved = Vec::new();
        old.write_to(&mut saved)?;
        let diff = Diff::new(&Inventory::read(&saved)?, &Inventory::of(&new))?;
        assert_eq!(diff.gains[0].subject, "eval");
        print!("{}", diff.text(Look::default()));
        Ok(())
    }

    #[test]
    fn the_example_runs() {
        main().unwrap();
    }
}

#[test]
fn the_types_that_a_tree_returns_can_be_named() {
    let tree = crate::kit::tree(&[("a.js", "")]).build();
    let files: &[node_scan::File] = tree.files();
    assert_eq!(&*files[0].path, "/a.js");
}

#[test]
fn a_tree_may_be_used_inside_catch_unwind() {
    let tree = crate::kit::tree(&[("a.js", "")]).build();
    assert_eq!(std::panic::catch_unwind(|| tree.files().len()).unwrap(), 1);
    assert_eq!(std::panic::catch_unwind(move || tree.files().len()).unwrap(), 1);
}
