//! `validate` names the line and the rule, and the schema fits what a scan writes.

use node_scan::record::{Record, validate};

use crate::kit::{project, scan};

fn violations(stream: &str) -> Vec<(usize, &'static str)> {
    let mut found = Vec::new();
    validate(stream.as_bytes(), |violation| found.push((violation.line, violation.rule))).unwrap();
    found
}

#[test]
fn each_rule_is_named_with_its_line() {
    let good = scan(&[("a.js", "eval(a); fetch(a)")]).text;
    let trace = r#"["source:/a.js","use:eval"]"#;
    for (old, new, rule) in [
        (trace, "[]", "trace"),
        (trace, r#"["use:eval","source:/a.js"]"#, "trace"),
        (&format!(r#","resolverTrace":{trace}"#), "", "trace"),
        ("0.9", "0.39", "confidence"),
        ("0.9", "1.0", "confidence"),
        (r#""reason":"capability-eval","#, "", "field"),
        ("capability-eval", "import-static", "field"),
        (r#""line":1"#, r#""line":"1""#, "field"),
        (r#""to":"eval""#, r#""to":"eval","timestamp":1"#, "observation"),
        (r#""to":"eval""#, r#""to":"eval","package":null"#, "null"),
        (r#""to":"eval""#, r#""to":"eval","arguments":["https://a:b@c/"]"#, "credential"),
        (r#""to":"eval""#, r#""to": "eval""#, "compact"),
        (r#""from":"/a.js","to":"eval""#, r#""to":"eval","from":"/a.js""#, "key-order"),
        (r#""from":"/a.js""#, r#""from":"/../a.js""#, "path"),
        ("{", "", "json"),
    ] {
        assert_eq!(violations(&good.replacen(old, new, 1)), [(1, rule)], "{new}");
    }
    let lines: Vec<_> = good.split_inclusive('\n').collect();
    assert_eq!(violations(&[lines[1], lines[0], lines[2]].concat()), [(2, "order")]);
    assert_eq!(violations(&[lines[0], lines[0], lines[2]].concat()), [(2, "order")]);
    assert_eq!(violations(&[lines[0], lines[2]].concat()), [(2, "complete")]);
    assert_eq!(violations(&lines[..2].concat()), [(2, "complete")]);
    assert_eq!(violations(good.trim_end()), [(3, "complete")]);
    assert_eq!(violations(""), [(1, "complete")]);
}

#[test]
fn a_url_without_a_scheme_loses_its_credential() {
    let code = "import '//me:hunter2@a.invalid/b.js'; import '//@ c'; require('//a.invalid/d?token=hunter2');";
    let scan = scan(&[("a.js", &format!("{code} fetch('//me:hunter2@a.invalid/e')"))]);
    assert!(!scan.text.contains("hunter2"), "{}", scan.text);
    scan.edge("/a.js", "//***@a.invalid/b.js");
}

#[test]
fn what_a_later_release_may_add_passes() {
    let good = scan(&[("a.js", "eval(a)")]).text;
    assert_eq!(
        violations(&good.replace("capability-eval", "capability-new").replace(r#""files""#, r#""new":1,"files""#)),
        []
    );
}

#[test]
fn the_schema_takes_the_golden_records_and_refuses_broken_ones() {
    let schema = jsonschema::validator_for(Record::json_schema().as_value()).unwrap();
    let mut checked = 0;
    for golden in crate::golden::GOLDENS {
        for line in std::fs::read_to_string(project(golden.1)).unwrap().lines() {
            let record: serde_json::Value = serde_json::from_str(line).unwrap();
            assert!(schema.is_valid(&record), "{line}");
            for (key, wrong) in [
                ("confidence", 0.3.into()),
                ("resolverTrace", serde_json::json!([])),
                ("reason", serde_json::Value::Null),
                ("type", "other".into()),
            ] {
                let mut broken = record.clone();
                broken[key] = wrong;
                assert!(!schema.is_valid(&broken), "{key} of {line}");
            }
            checked += 1;
        }
    }
    assert!(checked > 50);
}
