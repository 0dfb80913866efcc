//! `audit --update`, against a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use super::data::zipped;
use super::{Project, advisory, rows};
use crate::kit::finish;

fn reply(head: &str, body: &[u8], length: usize) -> Vec<u8> {
    [format!("HTTP/1.1 {head}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n").as_bytes(), body].concat()
}

fn read_head(stream: &TcpStream) -> String {
    let lines = BufReader::new(stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\n").to_lowercase()
}

/// Runs an update against a server that gives one reply, and that may also be the proxy. Returns the exit status, stderr and the
/// heads of the requests.
fn update(project: &Project, listener: &TcpListener, answer: Vec<u8>, through_proxy: bool) -> (i32, String, String) {
    let own = format!("http://{}", listener.local_addr().unwrap());
    let url = if through_proxy { "http://user:hunter2@mirror.invalid" } else { &own };
    let mut command = project.command(&format!("audit --update --db-url {url}/all.zip"));
    for name in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    if through_proxy {
        command.env("HTTP_PROXY", &own);
    }
    let listener = listener.try_clone().unwrap();
    let server = std::thread::spawn(move || {
        let mut stream = listener.accept().unwrap().0;
        let mut heads = read_head(&stream);
        if heads.starts_with("connect") {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            heads += &read_head(&stream);
        }
        stream.write_all(&answer).unwrap();
        heads
    });
    let (status, _, stderr) = finish(&mut command);
    (status, stderr, server.join().unwrap())
}

#[test]
fn an_update_is_conditional_and_whole_or_not_at_all() {
    let (project, listener) = (Project::new("", &["a@1.0.0"], &[]), TcpListener::bind("127.0.0.1:0").unwrap());
    let ids = || rows(&project.json("audit app --format json")["findings"], "id").join(" ");
    let (first, second) = (zipped(&[advisory("A", "a")]), zipped(&[advisory("B", "a")]));

    let (status, stderr, request) =
        update(&project, &listener, reply("200 OK\r\nETag: \"one\"", &first, first.len()), false);
    assert!(status == 0 && stderr.contains("up to 2026-01-02") && !request.contains("if-none-match"), "{stderr}");
    let (status, stderr, request) = update(&project, &listener, reply("304 Not Modified", b"", 0), false);
    assert!(
        status == 0 && stderr.contains("nothing has changed") && request.contains("if-none-match: \"one\""),
        "{stderr}"
    );

    let empty = zipped(&[]);
    let mut flipped = zipped(&[advisory("B", "a"), advisory("C", "a")]);
    flipped[50] ^= 1;
    for failure in [
        reply("200 OK", &flipped, flipped.len()),
        reply("200 OK", &second[..40], second.len()),
        reply("200 OK", b"<html>", 6),
        reply("200 OK", &empty, empty.len()),
        reply("503 Busy", b"", 0),
    ] {
        assert_eq!((update(&project, &listener, failure, false).0, ids().as_str()), (2, "A"));
    }
    assert_eq!(project.path().join("cache/node-scan").read_dir().unwrap().count(), 2);

    project.write("cache/node-scan/osv-npm.zip", "PK damaged");
    let (status, _, request) = update(&project, &listener, reply("200 OK", &second, second.len()), false);
    assert_eq!((status, request.contains("if-none-match"), ids().as_str()), (0, false, "B"));
}

#[test]
fn an_update_goes_through_the_proxy_and_shows_no_password() {
    let (project, listener) = (Project::new("", &[], &[]), TcpListener::bind("127.0.0.1:0").unwrap());
    let (status, stderr, request) = update(&project, &listener, reply("404 Not Found", b"", 0), true);
    assert!(request.contains("mirror.invalid") && request.contains("/all.zip"), "{request}");
    assert!(status == 2 && stderr.contains("404") && !stderr.contains("hunter2"), "{stderr}");
}
