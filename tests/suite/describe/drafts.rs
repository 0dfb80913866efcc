//! Drafts from a stand-in for a model's server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Described, describe_with, row, rows};
use crate::kit::{on_disk, write};

const KEY: &str = "key-of-the-test";
const CODE: &str = "exports.book = (cents) => {\n  if (cents > 500) throw new Error('too much');\n  return { cents, password: 'sesame' };\n};\n";

/// Its address, and the head and body of each request. `answer` gets the number of the request and the behavior's id.
fn serve(answer: impl Fn(usize, &str) -> (&'static str, String) + Send + 'static) -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, seen) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (address, log) = (format!("http://{}", listener.local_addr().unwrap()), seen.clone());
    std::thread::spawn(move || {
        let mut silent = Vec::new();
        for (number, stream) in listener.incoming().enumerate() {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> = (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let mut body =
                vec![0; head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap()];
            stream.read_exact(&mut body).unwrap();
            let request = format!("{}\n{}", head.join("\n"), String::from_utf8(body).unwrap());
            let (status, reply) = answer(
                number,
                &request.split_once("behavior b-").map(|(_, rest)| format!("b-{}", &rest[..12])).unwrap(),
            );
            log.lock().unwrap().push(request);
            match status {
                "" => silent.push(stream),
                _ => write!(
                    stream.get_mut(),
                    "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{reply}",
                    reply.len()
                )
                .unwrap(),
            }
        }
    });
    (address, seen)
}

fn claims(id: &str) -> String {
    let claim = |file, line, quote, text: &str| json!({"behavior": id, "file": file, "line": line, "quote": quote, "text": text});
    let all = [
        claim("a.js", 2, "cents > 500", "It refuses amounts over 500."),
        claim("a.js", 3, "return { cents", "It returns the amount in `cents`."),
        claim("b.js", 2, "cents > 500", "The file is another."),
        claim("a.js", 1, "cents > 500", "The line is another."),
        claim("a.js", 2, "cents > 900", "The quote is another."),
        claim("a.js", 2, "cents > 500", "It refuses amounts over 900."),
        claim("a.js", 2, "cents > 500", "It calls `audit` before that."),
        claim("use.js", 1, "require('./a')", "This is not its code."),
        claim("a.js", 2, "cents > 500", &format!("It sends {KEY} along.")),
        claim("a.js", 2, "cents > 500", "This limit should be a setting."),
        json!({"text": "It cites nothing."}),
    ];
    format!("Here it is:\n```json\n{}\n```", json!({"claims": all}))
}

fn completion(id: &str) -> (&'static str, String) {
    ("200 OK", json!({"choices": [{"message": {"content": claims(id)}}], "usage": {"prompt_tokens": 7}}).to_string())
}

fn codebase() -> tempfile::TempDir {
    on_disk(&[("a.js", CODE), ("use.js", &format!("require('./a').book('{KEY}')"))])
}

fn drafted(codebase: &std::path::Path, address: &str, protocol: &str, more: &[&str]) -> (Described, Value) {
    let variables =
        [("MODEL_NAME", "m"), ("MODEL_ENDPOINT", address), ("MODEL_KEY", KEY), ("MODEL_PROTOCOL", protocol)];
    let described = describe_with(codebase, more, &variables);
    assert!(!described.text().contains(KEY) && !described.stderr.contains(KEY));
    let pass = described.part("calls")["passes"][0].clone();
    (described, pass)
}

#[test]
fn only_claims_that_check_are_kept_with_either_protocol() {
    let message = |_, id: &str| {
        ("200 OK", json!({"content": [{"type": "text", "text": claims(id)}], "usage": {"input_tokens": 7}}).to_string())
    };
    for (protocol, (address, seen), marks) in [
        (
            "openai",
            serve(|_, id| completion(id)),
            ["POST /v1/chat/completions ", "authorization: Bearer key-of", "max_completion_tokens"],
        ),
        ("anthropic", serve(message), ["POST /v1/messages ", "x-api-key: key-of", "anthropic-version: 2023-06-01"]),
    ] {
        let (described, pass) = drafted(codebase().path(), &address, protocol, &[]);
        assert_eq!(
            rows(&described.behavior("book")["description"], "quote/line text"),
            ["2 It refuses amounts over 500.", "3 It returns the amount in `cents`."]
        );
        assert_eq!(
            (
                described.gaps("claim-unchecked").len(),
                described.gaps("claim-judges").len(),
                &*row(&pass, "accepted heldBack inputTokens")
            ),
            (8, 1, "2 9 7")
        );
        let request = seen.lock().unwrap().concat();
        assert!(
            marks.iter().all(|mark| request.contains(mark))
                && !request.contains("sesame")
                && !described.text().contains("should"),
            "{request}"
        );
    }
}

#[test]
fn on_drift_a_claim_must_concern_a_changed_line() {
    let codebase = codebase();
    let first = describe_with(codebase.path(), &[], &[]);
    write(&codebase.path().join("a.js"), CODE.replace("too much", "over the limit"));
    let (described, _) = drafted(
        codebase.path(),
        &serve(|_, id| completion(id)).0,
        "openai",
        &["--previous", first.path("record.json").to_str().unwrap()],
    );
    assert_eq!(
        (rows(&described.behavior("book")["description"], "quote/line"), described.gaps("claim-unchanged").len()),
        (vec!["2".to_owned()], 1)
    );
}

#[test]
fn a_request_is_tried_again_as_the_apis_say_and_a_failure_costs_only_the_drafts() {
    let attempts = |statuses: &'static [&'static str]| {
        let refusal = json!({"error": {"message": format!("not with {KEY}")}}).to_string();
        let (address, _) = serve(move |number, id| {
            statuses.get(number).map_or_else(|| completion(id), |status| (*status, refusal.clone()))
        });
        let (described, pass) = drafted(codebase().path(), &address, "openai", &["--model-seconds", "3"]);
        assert_eq!(rows(&described.behavior("book")["refusals"], "message"), ["too much"]);
        (rows(&pass["attempts"], "status").join(" "), described.gaps("no-draft").len())
    };
    assert_eq!(attempts(&["429 Slow\r\nretry-after-ms: 1", ""]), ("429  200".into(), 0));
    assert_eq!(attempts(&["503 Busy\r\nretry-after: 0"; 4]), ("503 503 503".into(), 1));
    assert_eq!(attempts(&["400 No such field"]), ("400 200".into(), 0));
    assert_eq!(attempts(&["401 Who"]), ("401".into(), 1));
    assert_eq!(attempts(&["307 Moved\r\nlocation: /elsewhere"]), ("307".into(), 1));
}

#[test]
fn only_a_field_that_the_server_names_is_left_out_for_good() {
    let many: String = (0..6).map(|number| format!("exports.f{number} = () => {number};\n")).collect();
    let uses: String = (0..6).map(|number| format!("require('./a').f{number}();")).collect();
    let fields_after = |complaint: &'static str| {
        let refusal = json!({"error": {"message": complaint}}).to_string();
        let (address, seen) =
            serve(move |number, id| if number == 0 { ("400 No", refusal.clone()) } else { completion(id) });
        drafted(on_disk(&[("a.js", &many), ("use.js", &uses)]).path(), &address, "openai", &[]);
        let requests = seen.lock().unwrap();
        assert_eq!(requests.len(), 3);
        ["max_completion_tokens", "response_format"].map(|field| requests[2].contains(field))
    };
    assert_eq!(fields_after("This prompt is too long"), [true, true]);
    assert_eq!(fields_after("Unknown field max_completion_tokens"), [false, true]);
    assert_eq!(fields_after("response_format is not supported"), [true, false]);
}

#[test]
fn a_reply_may_be_a_list_and_count_its_tokens_twice() {
    let (address, _) = serve(|_, id| {
        let content = json!([{"type": "thinking", "text": "{}"}, {"type": "text", "text": claims(id)}]);
        let usage = json!({"prompt_tokens": 7, "input_tokens": 7, "completion_tokens": 3, "output_tokens": 3});
        ("200 OK", json!({"choices": [{"message": {"content": content}}], "usage": usage}).to_string())
    });
    assert_eq!(
        row(&drafted(codebase().path(), &address, "openai", &[]).1, "accepted inputTokens outputTokens"),
        "2 7 3"
    );
}
