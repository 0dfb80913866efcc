//! The packages in a bundle that esbuild has minified, against esbuild's own list.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::shell;
use crate::kit::on_disk;

#[test]
#[ignore = "tests/run"]
fn the_built_in_index_names_the_packages_that_esbuild_bundled() {
    let folder = on_disk(&[("app.js", "console.log(require('express'), require('fastify'), require('ioredis'))")]);
    let script = "NODE_PATH=$TOOLS/node_modules esbuild app.js --bundle --minify --platform=node --legal-comments=none \
                  --log-level=error --outfile=dist/main.js --metafile=meta.json && node-scan dist --quiet";
    let records = shell(folder.path(), script);
    let records = records.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let named: BTreeSet<_> = records.filter_map(|record| Some(record.get("name")?.as_str()?.to_owned())).collect();

    let meta: Value = serde_json::from_slice(&std::fs::read(folder.path().join("meta.json")).unwrap()).unwrap();
    let mut sizes = BTreeMap::<String, u64>::new();
    for (path, input) in meta["outputs"]["dist/main.js"]["inputs"].as_object().unwrap() {
        if let Some((_, inner)) = path.rsplit_once("node_modules/") {
            let name: Vec<_> = inner.split('/').take(if inner.starts_with('@') { 2 } else { 1 }).collect();
            *sizes.entry(name.join("/")).or_default() += input["bytesInOutput"].as_u64().unwrap();
        }
    }
    let large: Vec<_> = sizes.iter().filter(|(_, bytes)| **bytes >= 1_000).map(|(name, _)| name).collect();
    let missed: Vec<_> = large.iter().filter(|name| !named.contains(**name)).collect();
    let wrong: Vec<_> = named.iter().filter(|name| !sizes.contains_key(*name)).collect();
    assert!(
        large.len() > 60 && missed.len() * 10 <= large.len() && wrong.len() <= 2,
        "missed {missed:?}, wrong {wrong:?}"
    );
}
