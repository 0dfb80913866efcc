//! Which image is scanned where an input holds several.

use serde_json::json;

use crate::inputs::{input, tar};

/// Returns `docker save` output with an image for each platform, whose one file is named after it. `manifest.json`
/// lists only the first. A platform that ends in `?` was not pulled, so its layer is missing.
fn saved(platforms: &[&str], has_index: bool) -> Vec<u8> {
    let mut files = Vec::new();
    let mut add = |name: String, bytes: Vec<u8>| files.push((format!("/{name}"), bytes));
    let (mut index, mut listed) = (Vec::new(), Vec::new());
    for (number, platform) in platforms.iter().enumerate() {
        let (os, architecture) = platform.trim_end_matches('?').split_once('/').unwrap();
        let config = json!({"os": os, "architecture": architecture});
        let manifest = json!({"config": {"digest": format!("sha256:c{number}")}, "layers": [{"digest": format!("sha256:l{number}")}]});
        add(format!("blobs/sha256/c{number}"), config.to_string().into());
        add(format!("blobs/sha256/m{number}"), manifest.to_string().into());
        if !platform.ends_with('?') {
            add(format!("blobs/sha256/l{number}"), tar(&[(format!("/{platform}.js"), b"eval(a)".to_vec())], "."));
        }
        index.push(json!({"digest": format!("sha256:m{number}"), "platform": config}));
        listed
            .push(json!({"Config": format!("blobs/sha256/c{number}"), "Layers": [format!("blobs/sha256/l{number}")]}));
    }
    if has_index {
        listed.truncate(1);
        add("oci-layout".to_owned(), "{}".into());
        add("index.json".to_owned(), json!({"manifests": [{"digest": "sha256:i"}]}).to_string().into());
        add("blobs/sha256/i".to_owned(), json!({"manifests": index}).to_string().into());
    }
    add("manifest.json".to_owned(), json!(listed).to_string().into());
    tar(&files, ".")
}

#[test]
fn linux_on_x64_comes_first_and_the_others_are_reported() {
    for (platforms, expected) in [
        (&["linux/arm64", "linux/amd64"][..], "linux/amd64"),
        (&["windows/amd64", "linux/amd64"], "linux/amd64"),
        (&["windows/amd64", "linux/s390x", "linux/arm64"], "linux/arm64"),
    ] {
        for has_index in [true, false] {
            let scan = input(&saved(platforms, has_index));
            assert_eq!(scan.paths("capability-eval"), [format!("/{expected}.js")], "{platforms:?}");
            assert_eq!(scan.diagnostics(), ["/ IMAGE_SKIPPED"], "{platforms:?}");
            assert!(scan.text.contains(&format!("{} images, and only the first for {expected}", platforms.len())));
        }
    }
}

#[test]
fn one_image_is_not_reported_for_being_listed_twice_or_beside_others() {
    for platforms in [&["linux/arm64"][..], &["linux/arm64", "unknown/unknown"], &["linux/arm64", "linux/amd64?"]] {
        let scan = input(&saved(platforms, true));
        assert_eq!((scan.paths("capability-eval"), scan.diagnostics()), (vec!["/linux/arm64.js"], vec![]));
    }
    assert!(node_scan::MemoryTree::input("input", &saved(&["linux/amd64?"], true)).is_err());
}
