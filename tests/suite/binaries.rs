//! Native and WASM files: their fields, what they link to and what they can do.

use node_scan::MemoryTree;
use node_scan::record::{Component, EdgeType, NativeHeader};

use crate::kit::{Scan, confidence, scan_tree, tree};
use crate::objects::{ADDON, Library, universal, wasm};

fn headers(bytes: Vec<u8>) -> Vec<serde_json::Value> {
    let scan = scan_tree(MemoryTree::default().file("a.node", bytes));
    assert_eq!(scan.diagnostics(), [""; 0], "{}", scan.text);
    let header = |component: &Component| {
        if let Component::Native(native) = component { Some(native.header.clone()) } else { None }
    };
    scan.components().filter_map(header).map(|header: NativeHeader| serde_json::to_value(header).unwrap()).collect()
}

#[test]
fn elf_has_every_field() {
    let addon = Library {
        name: Some("a.so.1"),
        needs: &["libc.so.6"],
        versions: &["GLIBC_2.4", "GLIBC_2.14", "GLIBC_PRIVATE"],
        ..ADDON
    };
    let expected = serde_json::json!({"arch": "x64", "platform": "linux", "soname": "a.so.1", "libc": "glibc", "glibcMin": "2.14", "needs": ["libc.so.6"], "abi": "napi"});
    assert_eq!(headers(addon.elf()), [expected]);
}

#[test]
fn a_version_that_libgcc_names_is_not_glibc() {
    let header = &headers(
        Library { needs: &["libgcc_s.so.1", "libc.musl-x86_64.so.1"], versions: &["GLIBC_2.0"], ..ADDON }.elf(),
    )[0];
    assert_eq!((&header["libc"], header.get("glibcMin")), (&"musl".into(), None));
}

#[test]
fn the_abi_comes_from_an_export_or_from_the_static_module() {
    let abi = |library: Library| headers(library.elf())[0].get("abi").map(|abi| abi.as_str().unwrap().to_owned());
    assert_eq!(
        abi(Library { exports: &["node_register_module_v115"], imports: &["napi_call_function"], ..ADDON }).as_deref(),
        Some("115")
    );
    assert_eq!(
        abi(Library { exports: &[], imports: &["node_module_register"], module_version: Some(108), ..ADDON })
            .as_deref(),
        Some("108")
    );
    assert_eq!(abi(Library { exports: &[], imports: &["napi_module_register"], ..ADDON }).as_deref(), Some("napi"));
    assert_eq!(abi(Library { exports: &[], ..ADDON }), None);
}

#[test]
fn a_universal_file_has_a_record_for_each_slice() {
    let slice = |arch| serde_json::json!({"arch": arch, "platform": "darwin", "abi": "napi"});
    assert_eq!(headers(universal(&[ADDON.macho(7), ADDON.macho(12)])), [slice("arm64"), slice("x64")]);
}

#[test]
fn delay_loaded_imports_count_on_windows() {
    let addon = Library { needs: &["node.exe"], imports: &["napi_module_register", "uv_spawn"], ..ADDON }.pe();
    assert_eq!(
        headers(addon.clone()),
        [serde_json::json!({"arch": "x64", "platform": "win32", "needs": ["node.exe"], "abi": "napi"})]
    );
    assert_eq!(scan_tree(tree(&[]).file("a.node", addon)).targets("/a.node", EdgeType::Capability), ["uv_spawn"]);
}

#[test]
fn bytes_decide_what_a_file_is() {
    let library = Library::default().elf();
    let scan = scan_tree(
        tree(&[
            ("p/package.json", r#"{"name":"p"}"#),
            ("p/text.node", "a pointer"),
            ("p/notes.txt", "MZ is a prefix"),
            ("p/MZ.js", "MZ = '\0'; eval(a)"),
        ])
        .file("p/hidden.js", &library)
        .file("outside.so", &library)
        .file("addon.bin", ADDON.elf())
        .file("p/cut.node", &library[..40])
        .file("p/cut.wasm", &wasm()[..20])
        .file("p/data.bin", wasm())
        .file("p/A.class", b"\xca\xfe\xba\xbe\0\0\0\x3d"),
    );
    assert_eq!(scan.paths("native-library-file"), ["/p/hidden.js"]);
    assert_eq!(scan.paths("native-addon-file"), ["/addon.bin"]);
    assert_eq!(scan.paths("wasm-file"), ["/p/data.bin"]);
    assert_eq!(scan.paths("capability-eval"), ["/p/MZ.js"]);
    assert_eq!(
        scan.diagnostics(),
        ["/p/cut.node NATIVE_INVALID", "/p/cut.wasm WASM_INVALID", "/p/text.node NATIVE_INVALID"]
    );
}

#[test]
fn an_addon_links_to_the_libraries_that_ship_with_it() {
    let elf = Library { needs: &["libc.so.6", "libv.so"], search: Some("/opt/build:$ORIGIN/../v"), ..ADDON }.elf();
    let macho =
        Library { needs: &["@rpath/libv.dylib", "@loader_path/w.dylib"], search: Some("@loader_path/../v"), ..ADDON }
            .macho(12);
    let files =
        tree(&[("v/libv.so", ""), ("v/libv.dylib", ""), ("a/w.dylib", ""), ("a/V.DLL", ""), ("a/libc.so.6", "")]);
    let scan = scan_tree(
        files
            .file("a/elf.node", elf)
            .file("a/macho.node", macho)
            .file("a/pe.node", Library { needs: &["v.dll"], ..ADDON }.pe()),
    );
    assert_eq!(scan.targets("/a/elf.node", EdgeType::NativeAddon), ["/v/libv.so"]);
    assert_eq!(scan.targets("/a/macho.node", EdgeType::NativeAddon), ["/a/w.dylib", "/v/libv.dylib"]);
    assert_eq!(scan.targets("/a/pe.node", EdgeType::NativeAddon), ["/a/V.DLL"]);
}

#[test]
fn imports_show_capabilities_below_javascript() {
    let addon = Library { imports: &["execve", "connect", "printf", "execute"], exports: &["system"], ..ADDON };
    let wasi = r#"(module (import "wasi_snapshot_preview1" "path_open" (func)) (import "wasi_snapshot_preview1" "fd_write" (func)) (import "env" "sock_send" (func)))"#;
    let scan: Scan = scan_tree(
        tree(&[])
            .file("a.node", addon.elf())
            .file("b.node", addon.macho(7))
            .file("c.wasm", wat::parse_str(wasi).unwrap()),
    );
    assert_eq!(scan.targets("/a.node", EdgeType::Capability), ["connect", "execve"]);
    assert_eq!(scan.targets("/b.node", EdgeType::Capability), ["connect", "execve"]);
    assert_eq!(scan.targets("/c.wasm", EdgeType::Capability), ["wasi_snapshot_preview1.path_open"]);
    assert!(scan.edges(EdgeType::Capability).all(|edge| confidence(edge) == 0.6));
}

#[test]
fn wasm_lists_its_functions_and_imports() {
    let scan = scan_tree(tree(&[]).file("a.wasm", wasm()));
    assert!(scan.text.contains(r#""exports":["run"],"imports":["env.log"]"#), "{}", scan.text);
}
