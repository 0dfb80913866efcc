//! A policy with its selectors and its lock, and the words that a user gives: a target, a question to `why`, and a glob.
#![no_main]

use node_scan::Selection;
use node_scan::views::{Baseline, Check, Look, Policy, Target, View, Why};
use node_scan_fuzz::SAMPLE;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(policy) = Policy::parse(data, "node-scan.toml") {
        let _ = Check::new(&SAMPLE, &policy, &[]).map(|check| check.text(Look::default()));
    }
    if let Ok(lock) = Baseline::from_lock(&[b"# node-scan lock, format 1\n", data].concat(), "node-scan.lock") {
        assert_eq!(Baseline::from_lock(lock.to_lock().as_bytes(), "node-scan.lock").ok().as_ref(), Some(&lock));
        let _ = lock.alerts(&SAMPLE);
    }
    let text = String::from_utf8_lossy(data).into_owned();
    // Nearly every change to a whole policy breaks its TOML, so the text is also tried as one selector.
    for key in ["package", "capability", "path"] {
        let rule = format!("version = 1\n[[deny]]\n{key} = {}\n", serde_json::Value::from(&*text));
        if let Ok(policy) = Policy::parse(rule.as_bytes(), "node-scan.toml") {
            let _ = Check::new(&SAMPLE, &policy, text.parse::<Target>().ok().as_slice());
        }
    }
    let _ = text.parse::<Target>();
    let _ = Why::new(&SAMPLE, &text, None);
    let _ = Selection::new(&[text], &[]).map(|selection| selection.holds("/src/a.js"));
});
