use node_scan::views::{Check, Inventory, Policy};

use super::{app, hostile_tree, inventory, with};
use crate::kit::table;

/// Each objection as its package and subject, then each unused exception.
fn verdicts(inventory: &Inventory, policy: &str) -> Vec<String> {
    let check = Check::new(inventory, &Policy::parse(policy.as_bytes(), "p.toml").unwrap(), &[]).unwrap();
    assert_eq!(check.passed, check.objections.is_empty());
    let objections = check.objections.iter().map(|objection| {
        let subject = serde_json::to_value(&objection.subject).unwrap();
        format!(
            "{} {}",
            objection.package.name.replace("</script><img src=x onerror=alert(1)>", "evil"),
            subject["name"].as_str().unwrap_or("itself")
        )
    });
    objections.chain(check.unused.iter().map(|unused| format!("{}: {}", unused.line, unused.what))).collect()
}

#[test]
fn a_rule_denies_by_each_key() {
    let inventory = inventory(hostile_tree());
    table(
        &[
            ("capability = 'child_process'", &["evil child-process", "helper child-process"]),
            ("capability = ['install-script', 'eval']", &["helper install-script", "tool eval"]),
            ("capability = ['install-script', 'eval']\nscope = 'production'", &["helper install-script"]),
            ("capability = '*'\npackage = 'help*@>=2 <3'", &["helper install-script", "helper child-process"]),
            ("capability = '*'\npackage = 'helper@1 || 3'", &[]),
            ("capability = 'network'\npackage = 'hidden'", &["app network"]),
            ("capability = '*'\npath = '/dist'", &["app network"]),
            ("capability = '*'\npath = 'node_modules/tool'", &["tool eval"]),
            ("package = 'Lib'", &["lib itself"]),
            ("diagnostic = '*'", &["tool ERR_NODE_PARSE_FAILED"]),
            ("diagnostic = 'ERR_NODE_LINK_LOOP'", &[]),
            ("package = ['lib', 'hidden@<2']", &["hidden itself", "lib itself"]),
            ("scope = 'dev'", &["tool itself"]),
        ],
        |rule| verdicts(&inventory, &format!("[[deny]]\n{rule}")),
    );
}

#[test]
fn an_exception_holds_only_where_it_is_known_to_fit_and_warns_once_unused() {
    let inventory = inventory(hostile_tree());
    let denied = |unused| ["helper install-script", "hidden itself", "tool eval", unused];
    table(
        &[
            ("package = ['helper', 'hidden', 'tool']", &[]),
            ("package = 'helper@^2'\ncapability = 'install-script'", &["hidden itself", "tool eval"]),
            ("scope = 'dev'", &["helper install-script", "hidden itself"]),
            ("path = 'index.js'", &["helper install-script", "hidden itself"]),
            ("package = 'helper@1'", &denied("6: the exception for helper@1")),
            ("package = 'hidden@1'", &denied("6: the exception for hidden@1")),
            ("package = 'helper'\ncapability = 'eval'", &denied("6: the exception for helper")),
            (
                "package = ['tool', 'gone']\ncapability = ['eval', 'vm']",
                &[
                    "helper install-script",
                    "hidden itself",
                    "6: \"vm\" in this exception",
                    "6: \"gone\" in this exception",
                ],
            ),
            ("target = 'darwin-arm64'", &denied("")[..3]),
        ],
        |rule| {
            verdicts(
                &inventory,
                &format!(
                    "[[deny]]\ncapability = ['install-script', 'eval']\n[[deny]]\npackage = 'hidden'\n\n[[allow]]\nreason = 'r'\n{rule}"
                ),
            )
        },
    );
}

#[test]
fn a_prerelease_or_an_unknown_scope_does_not_slip_past_a_rule() {
    let inventory = inventory(with(app(r#""main":"index.js""#, ""), "a@1.5.0-rc.1", "", "eval(x)"));
    table(
        &[
            ("package = 'a@<2'", &["a itself"]),
            ("package = 'a@^1.5.0-rc.0'", &["a itself"]),
            ("package = 'a@>=2'", &[]),
            ("capability = 'eval'\nscope = 'runtime'", &["a eval"]),
            ("capability = 'eval'\n[[allow]]\nscope = 'dev'\nreason = 'r'", &["a eval", "3: this exception"]),
        ],
        |rule| verdicts(&inventory, &format!("[[deny]]\n{rule}")),
    );
}

#[test]
fn a_fault_points_at_its_line() {
    for (policy, start) in [
        ("[[deny]]\n\ncapabilty = 'eval'", "3: unknown key `capabilty`, expected one of `capability`"),
        ("\n[[denny]]", "2: unknown key `denny`"),
        ("[deny]\ncapability = 'eval'", "1: a rule starts with [[deny]]"),
        ("[[deny]]\ncapability = [\n'eval',\n'spawn']", "4: unknown capability \"spawn\""),
        ("[[deny]]\ncapability = []", "2: this list is empty"),
        ("[[deny]]\ncapability = true", "2: invalid type"),
        ("[[deny]]\nscope = 'prod'", "2: unknown scope"),
        ("[[deny]]\ndiagnostic = 'PARSE'", "2: unknown diagnostic"),
        ("[[deny]]\ntarget = 'alpine'", "2: \"alpine\" is no target"),
        ("[[deny]]\npackage = 'a@latest'", "2: \"latest\" is no range"),
        ("[[deny]]\npackage = 'a@>=1, <2'", "2: \">=1, <2\" is no range"),
        ("[[deny]]\npackage = 'a@'", "2: \"\" is no range"),
        ("[[deny]]\npackage = 'a <2'", "2: \"a <2\" is no package"),
        ("[[deny]]\npackage = 'a,b'", "2: \"a,b\" is no package"),
        ("[[deny]]\npackage = '@s'", "2: \"@s\" is only a scope"),
        ("[[deny]]\nreason = 'r'", "1: this rule names nothing"),
        ("\n\n[[allow]]\npackage = 'a'\nreason = ' '", "3: an exception needs a reason"),
        ("\nversion = 2", "2: this release reads version 1"),
        ("[[deny]]\npackage = a", "2: "),
    ] {
        let error = Policy::parse(policy.as_bytes(), "p.toml")
            .err()
            .unwrap_or_else(|| panic!("{policy} was taken"))
            .to_string();
        assert!(error.starts_with(&format!("p.toml:{start}")), "{policy}\n{error}");
    }
    let empty = Policy::parse(b"version = 1", "p.toml").unwrap();
    assert!(Check::new(&inventory(hostile_tree()), &empty, &[]).unwrap_err().to_string().contains("denies nothing"));
}

#[test]
fn the_first_policy_passes_today_and_excuses_nothing_else() {
    let named = |tree: node_scan::MemoryTree, (number, name): (usize, &str)| {
        tree.file(
            &format!("node_modules/odd{number}/package.json"),
            serde_json::json!({"name": name, "version": "1.0.0"}).to_string(),
        )
        .file(&format!("node_modules/odd{number}/index.js"), "eval(x)")
    };
    let today = || {
        ["*", "a@1", "{a,b}", "\"\n[[allow]]\n\\", "é \u{1b}", "@s/a", "@s"]
            .into_iter()
            .enumerate()
            .fold(hostile_tree(), named)
    };
    let policy = Policy::first(&inventory(today()), &[]).unwrap();
    assert_eq!(verdicts(&inventory(today()), &policy), [""; 0]);
    let later = with(today(), "a@1.0.0", "", "eval(x)").file("node_modules/helper/b.js", "fetch(x)");
    assert_eq!(verdicts(&inventory(later), &policy), ["a eval", "helper network"]);

    let saved: Vec<u8> =
        format!("\u{feff}{}", policy.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(Check::new(&inventory(today()), &Policy::parse(&saved, "p.toml").unwrap(), &[]).unwrap().passed);
}

#[test]
fn sarif_points_at_files_and_stays_within_githubs_limits() {
    let sarif = |inventory: &Inventory| {
        let policy = Policy::parse(b"[[deny]]\ncapability = '*'\ndiagnostic = '*'", "p.toml").unwrap();
        serde_json::to_value(Check::new(inventory, &policy, &[]).unwrap().sarif("apps/a")).unwrap()["runs"][0].take()
    };
    let place = |result: &serde_json::Value| {
        let place = &result["locations"][0]["physicalLocation"];
        format!("{} {}:{}", result["ruleId"], place["artifactLocation"]["uri"], place["region"]["startLine"])
            .replace('"', "")
    };
    let places: Vec<_> = sarif(&inventory(hostile_tree()))["results"].as_array().unwrap().iter().map(place).collect();
    assert!(places.contains(&"capability-child-process apps/a/node_modules/helper/index.js:2".into()), "{places:?}");
    assert!(places.contains(&"ERR_NODE_PARSE_FAILED apps/a/node_modules/tool/broken%20%7B1%7D%20%5Bx%5D.js:1".into()));

    let code = "eval(x); fetch(x); process.env.A; require('vm').a(); require(x)";
    let many = (0..1_001)
        .fold(app(r#""main":"index.js""#, ""), |tree, number| with(tree, &format!("p{number}@1.0.0"), "", code));
    let run = sarif(&inventory(many));
    assert_eq!(run["results"].as_array().unwrap().len(), 5_000);
    assert!(
        run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
            .as_str()
            .unwrap()
            .starts_with("5 more results")
    );
}

#[test]
fn what_was_not_seen_is_never_passed_in_silence() {
    let policy =
        Policy::parse(b"[[deny]]\ncapability = 'eval'\n[[allow]]\npackage = 'a'\nreason = 'r'", "p.toml").unwrap();
    let uninstalled = inventory(app(r#""dependencies":{"a":"1"},"devDependencies":{"b":"1"}"#, "let let let"));
    let check = Check::new(&uninstalled, &policy, &[]).unwrap();
    assert!(check.passed && check.unused.is_empty());
    assert!(
        check.gaps[0].contains("1 needed package is not there, such as a;")
            && check.gaps[1].contains("such as index.js"),
        "{:?}",
        check.gaps
    );
    assert!(
        super::lines(&node_scan::views::Summary::new(&uninstalled).unwrap())
            .contains(&"declared, not there 1 a".to_owned())
    );

    let archive = crate::inputs::tar(&crate::properties::every_kind(), "app");
    let cut = crate::kit::scan_with(&node_scan::MemoryTree::input("a.tar", &archive[..3_000]).unwrap(), 1);
    assert!(!Check::new(&Inventory::read(cut.text.as_bytes()).unwrap(), &policy, &[]).unwrap().passed);
    assert!(Check::new(&inventory(crate::kit::tree(&[])), &policy, &[]).is_err());
}
