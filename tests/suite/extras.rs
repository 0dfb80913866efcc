//! The extras of a record are written, read, validated and described by the schema like its own fields.

use node_scan::record::{Extras, Line, Record, Stream, read, read_with_extras, validate};
use node_scan::views::Inventory;
use node_scan::{Options, Scanner};
use serde_json::Value;

use crate::kit::{checked, tree};

fn scan() -> Stream {
    Scanner::new(Options::default()).unwrap().scan(&tree(&[("a.js", "eval(a)")]).build())
}

fn analysis(number: u32) -> Extras {
    let mut extras = Extras::default();
    extras.analysis = Some(number);
    extras
}

fn broken_rules(text: &str) -> Vec<&'static str> {
    let mut rules = Vec::new();
    validate(text.as_bytes(), |violation| rules.push(violation.rule)).unwrap();
    rules
}

#[test]
fn empty_extras_add_no_byte() {
    for record in scan().records() {
        assert_eq!(Line::with_extras(&record, &Extras::default()).json(), serde_json::to_vec(&record).unwrap());
    }
}

#[test]
fn extras_follow_the_record_and_reach_every_reader() {
    assert!(checked(&scan().with_summary_extras(&analysis(7))).text.ends_with("\"analysis\":7}\n"));
    let stream = scan();
    let text = checked(&stream).text;
    assert!(text.ends_with("\"resolverTrace\":[\"file:/\"],\"analysis\":2}\n"), "{text}");

    let lines = read_with_extras(text.as_bytes()).unwrap();
    assert_eq!(lines, stream.records_with_extras().collect::<Vec<_>>());
    assert_eq!(read(text.as_bytes()).unwrap(), scan().records().collect::<Vec<_>>());
    for inventory in [Inventory::of(&stream), Inventory::read(text.as_bytes()).unwrap()] {
        assert_eq!(inventory.extras(), [Extras::default(), analysis(2)]);
    }
    for ((record, extras), line) in lines.iter().zip(text.lines()) {
        assert_eq!(Line::with_extras(record, extras).json(), line.as_bytes());
    }
}

/// Edges take a faster path through the reader than other records.
#[test]
fn extras_are_read_from_any_position_in_any_kind_of_line() {
    let text = checked(&scan().with_summary_extras(&Extras::default())).text;
    for key in ["analysis", r"an\u0061lysis"] {
        let moved = text.replace("\"reason\":", &format!("\"{key}\":3,\"re\\u0061son\":"));
        let (records, extras): (Vec<_>, Vec<_>) = read_with_extras(moved.as_bytes()).unwrap().into_iter().unzip();
        assert_eq!(records, read(text.as_bytes()).unwrap());
        assert_eq!(extras, [analysis(3), analysis(3)]);
    }
}

#[test]
fn the_validator_and_the_schema_know_the_extras() {
    let good = checked(&scan().with_summary_extras(&analysis(2))).text;
    let schema = jsonschema::validator_for(Record::json_schema().as_value()).unwrap();
    let fits_schema = |text: &str| text.lines().all(|line| schema.is_valid(&serde_json::from_str(line).unwrap()));
    assert!(fits_schema(&good));
    for (value, rule) in [("\"2\"", "field"), ("-1", "field"), ("null", "null")] {
        let broken = good.replace("\"analysis\":2", &format!("\"analysis\":{value}"));
        assert_eq!(broken_rules(&broken), [rule], "{value}");
        assert!(!fits_schema(&broken), "{value}");
        assert_eq!(read(broken.as_bytes()).is_ok(), value == "null");
    }
    let early = good.replace(",\"analysis\":2", "").replace("\"files\"", "\"analysis\":2,\"files\"");
    assert_eq!(broken_rules(&early), ["key-order"]);
}

/// The reader would take such a field away from the record.
#[test]
fn no_extra_has_the_key_of_a_field_of_a_record() {
    fn declares(schema: &Value, key: &str) -> bool {
        match schema {
            Value::Object(fields) => {
                schema["properties"].get(key).is_some() || fields.values().any(|inner| declares(inner, key))
            }
            Value::Array(items) => items.iter().any(|inner| declares(inner, key)),
            _ => false,
        }
    }
    let records = schemars::schema_for!(Record);
    assert!(declares(records.as_value(), "bytes"));
    for key in Record::json_schema().as_value()["properties"].as_object().unwrap().keys() {
        assert!(!declares(records.as_value(), key), "{key}");
    }
}
