//! `query refs` on an index that scip-typescript wrote.

use super::shell;
use crate::kit::write;
use crate::query::{GREET, ask, refs, symbols};

#[test]
#[ignore = "tests/run"]
fn an_index_is_exact_until_a_file_changes() {
    let folder = symbols();
    let (root, indexed) = (folder.path(), |symbol: &str| refs(folder.path(), &format!("{symbol} --scip index.scip")));
    shell(root, "scip-typescript index && touch *.ts");
    assert_eq!(indexed("greet"), ["high", GREET[0], GREET[1]]);
    assert_eq!(indexed("Box.open"), ["high", "a.ts:2:28 <- b.ts:3:26"]);
    assert_eq!(indexed("Box")[0], "high");

    let original = std::fs::read_to_string(root.join("b.ts")).unwrap();
    for (file, text, moved) in [
        ("b.ts", format!("\n{original}"), "b.ts:4:5"),
        ("b.ts", format!("{original}hi();"), "b.ts:4:1"),
        ("new.ts", "import { greet } from './a'".to_owned(), "new.ts:1:10"),
    ] {
        write(&root.join("b.ts"), &original);
        write(&root.join(file), text);
        let answer = indexed("greet");
        assert!(answer[0] == "medium" && answer[1].contains(moved), "{answer:?}");
        assert_eq!(answer[1..], refs(root, "greet")[1..]);
        assert!(
            ask(root, "refs greet --scip index.scip")["notes"][0]
                .as_str()
                .unwrap()
                .contains(&format!("stale for or lacks 1 file, such as {file}"))
        );
    }
    write(&root.join("a.ts"), "\n\nexport function greet() {}");
    assert!(indexed("greet")[1].starts_with("a.ts:3:17 <- b.ts:1:10"));
}

#[test]
#[ignore = "tests/run"]
fn what_an_index_has_no_name_for_is_still_found() {
    let folder = symbols();
    let code = "export interface Repo { find(): void }\nclass Pg implements Repo { constructor(public url: string) {} find() {} }\nconst r: Repo = new Pg(new Pg('').url);\nr.find();\n";
    write(&folder.path().join("pg.ts"), code);
    shell(folder.path(), "scip-typescript index");
    assert_eq!(refs(folder.path(), "Pg.find --scip index.scip"), ["high", "pg.ts:1:25 <- pg.ts:4:3", "pg.ts:2:63 <- "]);
    assert_eq!(refs(folder.path(), "Pg.url --scip index.scip"), ["low", "? <- pg.ts:3:35"]);
}
