//! Large inputs give answers of a bounded size, and the lookups that make them fast find what a full search finds.
//! The benchmark shows how time and memory grow.

use node_scan::record::{EdgeType, Resolution};
use node_scan::views::{Check, Diff, Policy, Why};
use node_scan::{MemoryTree, limits};
use serde_json::{Map, json};

use crate::kit::{scan_tree, scan_with, tree};
use crate::views::{app, inventory, lines, with};

fn files(count: usize, file: impl Fn(usize) -> (String, String)) -> MemoryTree {
    (0..count).map(file).fold(MemoryTree::default(), |tree, (path, text)| tree.file(&path, text))
}

#[test]
fn patterns_past_the_limit_of_a_scan_share_it_whatever_the_threads() {
    let wide = files(250, |n| (format!("lib/{n}.js"), "require('./' + a + '.js')".to_owned()));
    let wide = wide.file("z.js", "require('./few/' + a)").file("few/a.js", "").build();
    let scan = scan_with(&wide, 1);
    let fits = scan.edges(EdgeType::Import).filter(|edge| edge.resolution == Some(Resolution::File)).count();
    let limit = limits::SCAN_PATTERN_FITS_BASE + 252 * limits::SCAN_PATTERN_FITS_PER_FILE;
    assert!((limit * 9 / 10..=limit).contains(&fits), "{fits}");
    assert_eq!(scan.diagnostics().len(), 250);
    assert_eq!(scan.diagnostics()[0], "/lib/0.js PATTERN_TOO_WIDE");
    assert_eq!(scan.targets("/z.js", EdgeType::Import), ["/few/* dynamic", "/few/a.js"]);
    assert!(scan.text == scan_with(&wide, 3).text);
}

#[test]
fn many_patterns_in_one_folder_each_find_their_own_files() {
    let long = "a-folder-whose-name-is-longer-than-one-lookup";
    let code = |n| format!("require(a + '/m{n}.js'); require(a + '/{long}{n}/' + b); require(a + '/none{n}.js')");
    let mut tree = files(300, |n| (format!("f{n}.js"), code(n)));
    for n in 0..300 {
        tree = tree.file(&format!("é/m{n}.js"), "").file(&format!("x/{long}{n}/b.js"), "");
    }
    let scan = scan_tree(tree);
    assert_eq!(scan.diagnostics(), [""; 0]);
    for n in 0..300 {
        let mut found = scan.targets(&format!("/f{n}.js"), EdgeType::Import);
        found.retain(|target| !target.ends_with(" dynamic"));
        assert_eq!(found, [format!("/x/{long}{n}/b.js"), format!("/é/m{n}.js")]);
    }
}

#[test]
fn a_pattern_finds_packages_behind_folders_and_links() {
    let tree = tree(&[
        ("a.js", "require('pa' + a)"),
        ("node_modules/pa/index.js", ""),
        ("node_modules/pa/z.js", ""),
        ("node_modules/pa-b/index.js", ""),
        ("node_modules/pb/index.js", ""),
        ("store/index.js", ""),
    ]);
    let expected = ["/node_modules/pa-b/index.js", "/node_modules/pa/index.js", "/store/index.js", "pa* dynamic"];
    assert_eq!(scan_tree(tree.link("node_modules/pac", "../store")).targets("/a.js", EdgeType::Import), expected);
}

#[test]
fn of_two_aliases_with_one_start_the_first_wins_and_of_two_exports_the_longer() {
    let paths = json!({"*": ["./any.ts"], "@a/*": ["./first.ts"], "@a/*.x": ["./second.ts"], "@a/e.x": ["./exact.ts"]});
    let imports = json!({"#a/*": "./first.ts", "#a/*.x": "./second.ts"});
    let tree = tree(&[("a.ts", "import '@a/b.x'"), ("b.ts", "import '@a/e.x'"), ("c.js", "require('#a/b.x')")]);
    let tree = ["any", "first", "second", "exact"].iter().fold(tree, |tree, name| tree.file(&format!("{name}.ts"), ""));
    let tree = tree.file("tsconfig.json", json!({"compilerOptions": {"paths": paths}}).to_string());
    let scan = scan_tree(tree.file("package.json", json!({"name": "app", "imports": imports}).to_string()));
    let found = ["/a.ts", "/b.ts", "/c.js"].map(|file| scan.targets(file, EdgeType::Import).concat());
    assert_eq!(found, ["/first.ts", "/exact.ts", "/second.ts"]);
}

#[test]
fn many_keys_for_one_star_do_not_multiply_the_traces() {
    let exports: Map<_, _> = (0..100).map(|n| (format!("./k{n}/*"), json!("./lib/*.js"))).collect();
    let manifest = json!({"name": "app", "exports": exports}).to_string();
    let scan = scan_tree(files(3, |n| (format!("lib/{n}.js"), String::new())).file("package.json", manifest));
    assert_eq!(scan.paths("package-exports").len(), 3);
    assert_eq!(scan.text.matches("property:exports").count(), 3 * limits::EXPORT_STAR_KEYS);
}

#[test]
fn many_long_chains_lose_their_middle_and_one_alone_stays_whole() {
    let link = |tree, n: usize| {
        let needs = format!(r#""dependencies":{{"p{}":"1"}}"#, n + 1);
        with(tree, &format!("p{n}@1.0.0"), &needs, &format!("require('p{}'); eval(x)", n + 1))
    };
    let inventory = inventory((0..400).fold(app(r#""dependencies":{"p0":"1"}"#, "require('p0')"), link));
    let all = Why::new(&inventory, "eval", None).unwrap();
    for answer in &all.answers {
        let depth = answer.package.name[1..].parse::<usize>().unwrap() + 1;
        let (links, hops) = (&answer.installed_by, &answer.capabilities[0].route.chain.as_ref().unwrap().hops);
        assert!(links.len() <= limits::VIEW_REPEATS_EACH + 2 && hops.len() <= limits::VIEW_REPEATS_EACH);
        assert_eq!([&links[0].package.name, &links[1].package.name], ["app", "p0"]);
        assert_eq!(links.iter().map(|link| 1 + link.omitted_before).sum::<usize>(), depth + 1);
        assert_eq!(hops[0].omitted_before + hops.len(), depth);
    }
    let text = lines(&all).join("\n");
    assert!(text.contains("p0@1.0.0 (1) → (68 more packages) → p69@") && text.contains("69 steps left out"), "{text}");

    let one = &Why::new(&inventory, "eval", Some("p399")).unwrap().answers[0];
    assert_eq!((one.installed_by.len(), one.capabilities[0].route.chain.as_ref().unwrap().hops.len()), (401, 400));
}

#[test]
fn the_changes_of_many_copies_do_not_each_list_all_versions() {
    let manifest =
        |n| json!({"name": "x", "version": format!("1.0.{n}"), "scripts": {"install": format!("make t{n}")}});
    let copies = files(400, |n| (format!("node_modules/x{n}/package.json"), manifest(n).to_string()));
    let diff = Diff::new(&inventory(tree(&[])), &inventory(copies)).unwrap();
    assert_eq!((diff.gains.len(), diff.packages[0].new.len()), (400, 400));
    let versions = &diff.gains[0].package;
    assert_eq!((versions.new.len(), versions.omitted_versions), (limits::VIEW_REPEATS_EACH, 368));
}

#[test]
fn a_rule_is_found_whichever_part_of_its_glob_is_fixed() {
    let inventory = inventory(with(app(r#""main":"index.js""#, ""), "@s/Pad@1.0.0", "", "eval(x)"));
    let denies = |key: &str, value: &str| {
        let policy = Policy::parse(format!("[[deny]]\ncapability = 'eval'\n{key} = ['z', '{value}']").as_bytes(), "p");
        !Check::new(&inventory, &policy.unwrap(), &[]).unwrap().passed
    };
    for value in ["@s/pad", "@s/*", "*Pad", "*", "@s/{Pad,b}", "@s/P?d", "@s/[O-Q]ad", "**/Pad", r"@s/\Pad"] {
        assert!(denies("package", value), "{value}");
    }
    for value in ["index.js", "*.js", "**/index.js", "/node_modules", "/**/Pad", "node_modules/**/@s", "/*/@s/**"] {
        assert!(denies("path", value), "{value}");
    }
    assert!(!denies("package", "@s/Pa") && !denies("package", "*Pa") && !denies("path", "index"));
}
