use node_scan::MemoryTree;
use node_scan::views::{Check, Inventory, Policy, Target};

use super::{app, inventory, with};
use crate::kit::{on_disk, run, scan_tree, table, write};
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
            ("node22-linux-x64-GLIBCXX_3.4.30", &["linux-x64-glibc-glibcxx-3.4.30-node-22"]),
            ("node-20", &["node-20"]),
            ("linux-x64-node", &[]),
            ("linux-x64-node-3", &[]),
            ("musl-glibcxx-3.4.30", &[]),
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

/// Returns a package that loads its addon with `code`, and has these files.
fn loading(code: &str, files: &[(&str, Vec<u8>)]) -> MemoryTree {
    files.iter().fold(a("", code), |tree, (name, bytes)| tree.file(&format!("node_modules/a/{name}"), bytes))
}

fn for_abi(abi: u32) -> Vec<u8> {
    Library { exports: &[&format!("node_register_module_v{abi}")], ..ADDON }.elf()
}

const GYP_BUILD: &str = "require('node-gyp-build')(__dirname)";

#[test]
fn the_file_that_a_loader_takes_must_load() {
    let (good, mac) = (|| glibc("GLIBC_2.17"), || ADDON.macho(7));
    let prebuild = || ("prebuilds/linux-x64/node.napi.node", good());
    let check = |code, files: &[(&str, Vec<u8>)]| misfits(loading(code, files), "linux-x64");

    assert_eq!(check(GYP_BUILD, &[("build/Release/a.node", mac()), prebuild()]), ["Error a a.node"]);
    assert_eq!(check(GYP_BUILD, &[("build/Debug/a.node", mac()), prebuild()]), ["Error a a.node"]);
    assert_eq!(
        check(GYP_BUILD, &[("build/Release/a.node", mac()), ("build/Release/b.node", good())]),
        ["Error a a.node"]
    );
    assert_eq!(check(GYP_BUILD, &[("build/Release/a.node", b"text".to_vec()), prebuild()]), ["Error a node.napi.node"]);
    assert_eq!(check(GYP_BUILD, &[("build/Release/a.node", good()), ("build/Debug/a.node", mac())]), [""; 0]);
    assert_eq!(check(GYP_BUILD, &[("build/Release/obj.target/a.node", musl()), prebuild()]), [""; 0]);
    assert_eq!(check(GYP_BUILD, &[("prebuilds/linux-amd64/a.node", good())]), ["Error a a.node"]);

    let bindings = "require('bindings')('a')";
    assert_eq!(check(bindings, &[("build/Debug/a.node", mac()), ("build/Release/a.node", good())]), ["Error a a.node"]);
    assert_eq!(check(bindings, &[("build/Release/a.node", good()), ("out/Debug/a.node", mac())]), [""; 0]);
    let by_system =
        [("lib/binding/node-v127-darwin-x64/a.node", mac()), ("lib/binding/node-v127-linux-x64/a.node", good())];
    assert_eq!(check(bindings, &by_system), [""; 0]);
    assert_eq!(misfits(loading(bindings, &by_system), "linux-x64-node-24"), ["Error a a.node"]);

    let both = [("build/Release/a.node", mac()), ("spare/a.node", good())];
    assert_eq!(check("require('./build/Release/a.node')", &both), ["Error a a.node"]);
    assert_eq!(check("try { require('./build/Release/a.node') } catch { require(other) }", &both), [""; 0]);
    assert_eq!(check("try { require('bindings')('a') } catch { require('./spare/a.node') }", &both), [""; 0]);
}

#[test]
fn the_tags_in_the_name_of_a_prebuild_decide() {
    let on_musl = |names: &str| {
        let (for_glibc, for_musl) = names.split_once(' ').unwrap();
        let [for_glibc, for_musl] = [for_glibc, for_musl].map(|name| format!("prebuilds/linux-x64/{name}"));
        misfits(loading(GYP_BUILD, &[(&for_glibc, glibc("GLIBC_2.17")), (&for_musl, musl())]), "musl-node-22")
    };
    table(
        &[
            ("a.node a.musl.node", &[]),
            ("node.napi.glibc.node node.napi.node", &[]),
            ("a.node b.node", &["Error a a.node"]),
            ("node.napi.node a.musl.node", &["Error a node.napi.node"]),
            ("a.abi127.node a.napi.musl.node", &["Error a a.abi127.node"]),
            ("a.abi115.node a.napi.musl.node", &[]),
            ("a.glibc.node electron.musl.node", &["Error a electron.musl.node"]),
        ],
        on_musl,
    );

    let code = "require('node-gyp-build-optional-packages')(__dirname)";
    let asker = || a(r#""optionalDependencies":{"@a/a-linux-x64":"1"}"#, code);
    let installed = || {
        with(asker(), "@a/a-linux-x64@1.0.0", r#""os":["linux"]"#, "")
            .file("node_modules/@a/a-linux-x64/node.napi.musl.node", musl())
    };
    assert_eq!(misfits(installed(), "musl"), [""; 0]);
    assert_eq!(
        misfits(installed().file("node_modules/a/build/Release/a.node", ADDON.macho(7)), "musl"),
        ["Error a a.node"]
    );
}

#[test]
fn the_prebuilds_of_an_older_loader_have_the_libc_in_their_folder() {
    let prebuilds = [
        ("prebuilds/linux-x64/node-napi.node", musl()),
        ("prebuilds/linuxglibc-x64/node-115.node", for_abi(115)),
        ("prebuilds/linuxglibc-x64/node-napi.node", glibc("GLIBC_2.34")),
    ];
    table(
        &[
            ("linux-x64", &[]),
            ("musl", &[]),
            ("glibc-2.28-node-20", &[]),
            ("glibc-2.28-node-22", &["Error a node-napi.node"]),
        ],
        |target| misfits(loading(GYP_BUILD, &prebuilds), target),
    );
}

#[test]
fn a_library_shipped_for_musl_may_name_glibc_if_it_needs_no_version_of_it() {
    let check = |versions| {
        let addon = Library { needs: &["libb.so"], search: Some("$ORIGIN"), ..ADDON }.elf();
        let library = Library { needs: &["libc.so.6"], versions, ..Library::default() }.elf();
        misfits(loading("", &[("linuxmusl-x64/a.node", addon), ("linuxmusl-x64/libb.so", library)]), "musl")
    };
    assert_eq!(check(&[]), [""; 0]);
    assert_eq!(check(&["GLIBC_2.17"]), ["Error a libb.so"]);
}

#[test]
fn examples_and_fixtures_need_no_binary() {
    let example = |folder: &str| misfits(a("", "").file(&format!("node_modules/a/{folder}/use.js"), GYP_BUILD), "musl");
    table(&[("example", &[]), ("test", &[]), ("lib", &["Error a use.js"])], example);
    assert_eq!(
        misfits(loading("", &[("build/Release/example.node", ADDON.macho(7))]), "musl"),
        ["Error a example.node"]
    );
    let fixture = [("test/other.node", ADDON.macho(7))];
    assert_eq!(misfits(loading("", &fixture), "musl"), [""; 0]);
    assert_eq!(misfits(loading("require('./test/other.node')", &fixture), "musl"), ["Error a other.node"]);
}

#[test]
fn a_package_without_a_processor_in_its_name_may_be_for_one_system() {
    let asker = |installed: &str| {
        let optional =
            r#""optionalDependencies":{"a-darwin":"1","a-linux-x64":"1","a-linux-arm64":"1","is-windows":"1"}"#;
        with(a(optional, ""), &format!("{installed}@1.0.0"), "", "")
    };
    let on_mac = |bytes| asker("a-darwin").file("node_modules/a-darwin/a.node", bytes);
    let both = || universal(&[ADDON.macho(7), ADDON.macho(12)]);
    assert_eq!(misfits(on_mac(both()), "darwin-arm64"), [""; 0]);
    assert_eq!(misfits(on_mac(both()), "linux-x64"), ["Error a a.node"]);
    assert_eq!(misfits(on_mac(ADDON.macho(7)), "darwin-arm64"), ["Error a a.node"]);
    assert_eq!(misfits(asker("is-windows"), "linux-x64"), ["Error a package.json"]);
}

#[test]
fn engines_named_for_distributions_are_builds_of_one_addon() {
    let engines = [
        ("libengine-debian-openssl-3.0.x.so.node", glibc("GLIBC_2.17")),
        ("libengine-rhel-openssl-1.0.x.so.node", glibc("GLIBC_2.34")),
        ("libengine-darwin.dylib.node", ADDON.macho(7)),
        ("libengine-linux-musl-openssl-3.0.x.so.node", musl()),
    ];
    table(&[("glibc-2.28", &[]), ("musl", &[]), ("darwin-x64", &[])], |target| misfits(loading("", &engines), target));
    assert_eq!(misfits(loading("", &engines[..3]), "musl"), ["Error a libengine-debian-openssl-3.0.x.so.node"]);
}

#[test]
fn an_addon_for_one_abi_needs_that_version_of_node() {
    let check = |file: &str, bytes, target| misfits(loading("", &[(file, bytes)]), target);
    assert_eq!(check("a.node", for_abi(115), "linux-x64-node-22"), ["Error a a.node"]);
    assert_eq!(check("a.node", for_abi(115), "node-22"), ["Error a a.node"]);
    assert_eq!(check("a.node", for_abi(127), "linux-x64-node-22"), [""; 0]);
    assert_eq!(check("a.node", for_abi(115), "linux-x64"), [""; 0]);
    assert_eq!(check("a.node", ADDON.macho(7), "node-22"), [""; 0]);
    let with_fallback = Library { exports: &["napi_register_module_v1", "node_register_module_v115"], ..ADDON };
    assert_eq!(check("a.node", with_fallback.elf(), "node-22"), [""; 0]);
    assert_eq!(check("a-linux-x64-115.node", ADDON.elf(), "node-22"), ["Error a a-linux-x64-115.node"]);
    assert_eq!(check("a-115.node", ADDON.elf(), "node-22"), [""; 0]);

    let prebuilds =
        [("prebuilds/linux-x64/a.abi115.node", for_abi(115)), ("prebuilds/linux-x64/a.abi127.node", for_abi(127))];
    table(
        &[("linux-x64", &[]), ("linux-x64-node-22", &[]), ("linux-x64-node-24", &["Error a a.abi115.node"])],
        |target| misfits(loading(GYP_BUILD, &prebuilds), target),
    );
}

#[test]
fn the_node_flag_applies_to_every_target() {
    let folder = on_disk(&[("node_modules/a/package.json", r#"{"name":"a"}"#)]);
    write(&folder.path().join("node_modules/a/a.node"), for_abi(115));
    let check = |arguments: &str| run(folder.path(), &arguments.split(' ').collect::<Vec<_>>());
    let (status, output, _) = check("check --target linux-x64 --node v22.11.0");
    assert!(
        status == 1 && output.contains("linux-x64-glibc-node-22") && output.contains("built for Node 20 (ABI 115)"),
        "{output}"
    );
    assert_eq!(["22", "20", "99", "lts"].map(|node| check(&format!("check --node {node}")).0), [1, 0, 2, 2]);

    let policy = folder.path().join("node-scan.toml");
    write(&policy, "[[deny]]\ntarget = 'linux-x64'");
    assert_eq!([check("check").0, check("check --node 22").0], [0, 1]);
    write(&policy, "[[deny]]\ntarget = 'linux-x64'\n[[allow]]\ntarget = 'linux-x64'\nreason = 'It is rebuilt.'");
    assert_eq!(check("check --node 22").0, 0);
}

#[test]
fn a_binary_needs_a_libstdcxx_that_is_new_enough() {
    let versions = &["GLIBCXX_3.4", "GLIBCXX_3.4.29", "GLIBCXX_3.4.9", "CXXABI_1.3"];
    let addon = Library { needs: &["libstdc++.so.6"], versions, search: Some("$ORIGIN"), ..ADDON };
    let tree = || loading("", &[("a.node", addon.elf())]);
    table(
        &[
            ("glibcxx-3.4.28", &["Error a a.node"]),
            ("glibc-2.31-glibcxx-3.4.29", &[]),
            ("glibc-2.31", &["Warning a a.node"]),
            ("glibc-2.36", &[]),
            ("linux-x64", &[]),
        ],
        |target| misfits(tree(), target),
    );
    let with_its_own = tree().file("node_modules/a/libstdc++.so.6", Library::default().elf());
    assert_eq!(misfits(with_its_own, "glibcxx-3.4.28"), [""; 0]);

    // An older release wrote neither field.
    let scan = scan_tree(tree()).text;
    let older = regex::Regex::new(r#","glibcxxMin":"3.4.29"|,"analysis":\d+"#).unwrap().replace_all(&scan, "");
    let inventory = Inventory::read(older.as_bytes()).unwrap();
    let check = Check::new(&inventory, &Policy::default(), &["glibcxx-3.4.28".parse().unwrap()]).unwrap();
    assert!(check.passed && check.objections[0].evidence[0].detail.ends_with("scan again"));
}
