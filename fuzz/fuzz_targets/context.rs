//! The files that the probes of `context` read: pipelines, deployments, lcov reports, version files and `.gitignore`.
#![no_main]

use node_scan::MemoryTree;
use node_scan_fuzz::SCANNER;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let names = [
        ".github/workflows/a.yml",
        ".gitlab-ci.yml",
        ".circleci/config.yml",
        "azure-pipelines.yml",
        "Jenkinsfile",
        "Dockerfile",
        "chart/Chart.yaml",
        "chart/values.yaml",
        "k8s/kustomization.yaml",
        "k8s/a.yaml",
        "coverage/lcov.info",
        ".nvmrc",
        ".tool-versions",
        "tsconfig.json",
        "src/.gitignore",
        "packages/a/package.json",
    ];
    let root = MemoryTree::default().file("package.json", r#"{"workspaces":["packages/*"]}"#).file("src/a.js", "");
    let tree = names.iter().fold(root, |tree, name| tree.file(name, data));
    node_scan::fuzzing::context(&SCANNER, tree.build());
});
