use node_scan::views::{Look, Summary, View};

use super::{app, hostile_tree, inventory, lines, with};

#[test]
fn production_development_bundles_and_gaps_stand_apart() {
    let expected = [
        "app@1.0.0: 13 files, 5 packages (4 runtime, 1 dev)",
        "Production can",
        "start processes 2 </script><img src=x onerror=alert(1)>, helper",
        "evaluate code 0",
        "use the network 1 app",
        "load native code 0",
        "run at install 1 helper",
        "Development only can",
        "start processes 0",
        "evaluate code 1 tool",
        "use the network 0",
        "load native code 0",
        "run at install 0",
        "Would be an alert if it were new",
        "install-script 1 helper",
        "process-at-load 2 </script><img src=x onerror=alert(1)>, helper",
        "Found only inside bundles",
        "production 1 hidden",
        "development only 0",
        "Not analysed",
        "parse failed 1 node_modules/tool/broken {1} [x].js",
    ];
    assert_eq!(lines(&Summary::new(&inventory(hostile_tree())).unwrap()), expected);
}

#[test]
fn a_long_list_fits_its_line_and_tests_come_last() {
    let tree = (0..40).fold(app(r#""main":"index.js""#, ""), |tree, number| {
        with(tree, &format!("package-{number}@1.0.0"), "", "eval(x)")
    });
    let summary =
        Summary::new(&inventory(with(tree, "a@1.0.0", "", "").file("node_modules/a/test/t.js", "eval(x)"))).unwrap();
    let mut look = Look::default();
    look.width = 80;
    let text = summary.text(look);
    assert!(
        text.contains("Production, or of unknown scope, can")
            && text.contains(" 41  package-0, package-1, package-10 and 38 more\n"),
        "{text}"
    );
    look.all = true;
    let text = summary.text(look);
    assert!(
        text.contains("package-9,") && text.contains(" a*\n") && text.lines().all(|line| line.len() <= 80),
        "{text}"
    );
}
