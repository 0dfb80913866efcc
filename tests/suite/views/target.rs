use node_scan::MemoryTree;
use node_scan::views::{Check, Policy, Target};

use super::{app, inventory, with};
use crate::kit::table;
use crate::objects::{ADDON, Library, universal};

fn glibc(version: &str) -> Vec<u8> {
    Library { needs: &["libc.so.6"], versions: &[version], ..ADDON }.elf()
}

fn musl() -> Vec<u8> {
    Library { needs: &["libc.musl-x86_64.so.1"], ..ADDON }.elf()
}

fn misfits(tree: MemoryTree, target: &str) -> Vec<String> {
    let check = Check::new(&inventory(tree), &Policy::default(), &[target.parse().unwrap()]).unwrap();
    let evidence = check
        .objections
        .iter()
        .flat_map(|objection| objection.evidence.iter().map(move |evidence| (objection, evidence)));
    evidence
        .map(|(objection, evidence)| {
            format!("{:?} {} {}", objection.level, objection.package.name, evidence.path.rsplit('/').next().unwrap())
        })
        .collect()
}

fn a(fields: &str, code: &str) -> MemoryTree {
    with(app(r#""dependencies":{"a":"1"}"#, ""), "a@1.0.0", fields, code)
}

#[test]
fn a_target_is_read_as_people_write_it() {
    let read = |written: &str| written.parse::<Target>().iter().map(Target::to_string).collect();
    table(
        &[
            ("linux-x64-musl", &["linux-x64-musl"]),
            ("linuxmusl-arm64", &["linux-arm64-musl"]),
            ("linux/amd64", &["linux-x64-glibc"]),
            ("linux-x86_64-gnu", &["linux-x64-glibc"]),
            ("linux-arm64-glibc2.28", &["linux-arm64-glibc-2.28"]),
            ("glibc-2.30", &["linux-x64-glibc-2.30"]),
            ("2.17", &["linux-x64-glibc-2.17"]),
            ("darwin-arm64", &["darwin-arm64"]),
            ("linux", &[]),
            ("", &[]),
            ("darwin-x64-musl", &[]),
            ("linux-x64-musl-2.1", &[]),
            ("linux-x64-arm64", &[]),
            ("linux-x64-muls", &[]),
        ],
        read,
    );
}

#[test]
fn one_fitting_build_is_enough_and_the_nearest_is_named() {
    let prebuilt = || {
        a("", "")
            .file("node_modules/a/prebuilds/linux-x64/a.glibc.node", glibc("GLIBC_2.28"))
            .file("node_modules/a/prebuilds/darwin-x64+arm64/a.node", universal(&[ADDON.macho(7), ADDON.macho(12)]))
            .file("node_modules/a/prebuilds/darwin-x64/helper.node", ADDON.macho(7))
    };
    table(
        &[
            ("linux-x64", &[]),
            ("glibc-2.28", &[]),
            ("glibc-2.4", &["Error a a.glibc.node", "Error a helper.node"]),
            ("linux-x64-musl", &["Error a a.glibc.node", "Error a helper.node"]),
            ("darwin-x64", &[]),
            ("darwin-arm64", &["Error a helper.node"]),
        ],
        |target| misfits(prebuilt(), target),
    );
    assert_eq!(misfits(prebuilt().file("node_modules/a/prebuilds/linux-x64/a.musl.node", musl()), "musl"), [""; 0]);
}

#[test]
fn a_package_for_one_system_counts_for_the_one_that_asks_for_it() {
    let tree = |installed: &[(&str, Vec<u8>)]| {
        let asker = a(r#""optionalDependencies":{"@a/linux-x64":"1","@a/linuxmusl-x64":"1","@a/wasm32":"1"}"#, "");
        installed.iter().fold(asker, |tree, (name, bytes)| {
            with(tree, &format!("@a/{name}@1.0.0"), "", "")
                .file(&format!("node_modules/@a/{name}/a-{name}-1.0.0.node"), bytes)
        })
    };
    let for_glibc = || ("linux-x64", glibc("GLIBC_2.17"));
    assert_eq!(misfits(tree(&[for_glibc()]), "musl"), ["Error a a-linux-x64-1.0.0.node"]);
    assert_eq!(misfits(tree(&[for_glibc(), ("linuxmusl-x64", musl())]), "musl"), [""; 0]);
    assert_eq!(misfits(with(tree(&[for_glibc()]), "@a/wasm32@1.0.0", "", ""), "musl"), [""; 0]);
}

#[test]
fn each_addon_of_a_bundle_a_linked_library_and_a_missing_file_count() {
    let bundle = app(r#""main":"index.js""#, "").file("one.node", musl()).file("two.node", glibc("GLIBC_2.17"));
    assert_eq!(misfits(bundle, "musl"), ["Error app two.node"]);

    let addon = Library { needs: &["libb.so"], search: Some("$ORIGIN"), ..ADDON }.elf();
    let library = Library { needs: &["libc.so.6"], versions: &["GLIBC_2.34"], ..Library::default() }.elf();
    assert_eq!(
        misfits(a("", "").file("node_modules/a/a.node", addon).file("node_modules/a/libb.so", library), "2.31"),
        ["Error a libb.so"]
    );

    assert_eq!(misfits(a("", "require('./build/Release/a.node')"), "linux-x64"), ["Error a index.js"]);
    assert_eq!(misfits(a("", "require(`./build/a-${process.arch}.node`)"), "linux-x64"), ["Error a index.js"]);
    assert_eq!(misfits(a("", "require(`${folder}/${name}.node`)"), "linux-x64"), [""; 0]);
    let omitted = a(r#""optionalDependencies":{"@a/linux-x64":"1","@a/darwin-x64":"1"}"#, "");
    assert_eq!(misfits(omitted, "linux-x64"), ["Error a package.json"]);
    let for_macs = with(app(r#""optionalDependencies":{"a":"1"}"#, ""), "a@1.0.0", "", "")
        .file("node_modules/a/a.node", ADDON.macho(7));
    assert_eq!(misfits(for_macs, "linux-x64"), ["Warning a a.node"]);
    let tool = with(app(r#""devDependencies":{"a":"1"}"#, ""), "a@1.0.0", "", "").file("node_modules/a/a.node", musl());
    assert_eq!(misfits(tool, "linux-x64"), ["Warning a a.node"]);
}
