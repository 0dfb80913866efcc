use node_scan::views::{Sbom, SpecVersion};
use serde_json::{Value, json};

use super::{hostile_tree, inventory};
use crate::objects::{ADDON, universal, wasm};

#[test]
fn a_bill_has_the_graph_and_what_other_bills_lack() {
    let lock = json!({"lockfileVersion": 3, "packages": {"": {}, "node_modules/lib": {"version": "1.0.0", "integrity": format!("sha1-{}= sha512-short", "A".repeat(27))}}});
    let tree = hostile_tree()
        .file("package-lock.json", lock.to_string())
        .file("node_modules/lib/a.node", universal(&[ADDON.macho(7), ADDON.macho(12)]))
        .file("node_modules/tool/a.wasm", wasm());
    let bill = serde_json::to_value(Sbom::new(&inventory(tree), SpecVersion::V1_6).unwrap()).unwrap();
    let find = |list: &str, key: &str, path: &str| -> Value {
        let found: Vec<_> = bill[list].as_array().unwrap().iter().filter(|item| item[key] == path).collect();
        assert_eq!(found.len(), 1, "{path} in {bill:#}");
        found[0].clone()
    };
    let component = |path| find("components", "bom-ref", path);
    let needs = |path| find("dependencies", "ref", path)["dependsOn"].take();

    assert_eq!(bill["metadata"]["component"]["licenses"], json!([{"license": {"name": "SEE LICENSE IN x"}}]));
    assert_eq!(component("/node_modules/lib")["licenses"], json!([{"license": {"id": "MIT"}}]));
    assert_eq!(component("/node_modules/helper")["licenses"], json!([{"expression": "(MIT OR Apache-2.0)"}]));
    assert_eq!(component("/node_modules/lib")["hashes"], json!([{"alg": "SHA-1", "content": "0".repeat(40)}]));
    assert_eq!(
        [&component("/node_modules/lib")["scope"], &component("/node_modules/tool/a.wasm")["scope"]],
        ["required", "excluded"]
    );
    assert_eq!(
        needs("/"),
        json!(["/dist/out.js!/hidden", "/node_modules/evil", "/node_modules/lib", "/node_modules/tool"])
    );
    assert_eq!(needs("/node_modules/lib"), json!(["/node_modules/helper", "/node_modules/lib/a.node"]));

    let hidden = component("/dist/out.js!/hidden");
    assert_eq!((&hidden["purl"], hidden.get("version")), (&json!("pkg:npm/hidden"), None));
    assert_eq!(hidden["evidence"]["occurrences"], json!([{"location": "/dist/out.js"}]));
    assert_eq!(component("/node_modules/lib/a.node")["properties"].to_string().matches("darwin-").count(), 2);
}
