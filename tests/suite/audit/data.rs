//! The forms of a database, and data that cannot be read.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

use super::{Project, advisory, rows, with};

pub fn zipped(advisories: &[Value]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (number, advisory) in advisories.iter().enumerate() {
        let method = if number % 2 == 0 { zip::CompressionMethod::Deflated } else { zip::CompressionMethod::Stored };
        zip.start_file(format!("{number}.json"), zip::write::SimpleFileOptions::default().compression_method(method))
            .unwrap();
        zip.write_all(advisory.to_string().as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn ids(project: &Project, database: &str) -> String {
    rows(&project.json(&format!("audit app --db {database} --format json"))["findings"], "id").join(" ")
}

#[test]
fn a_file_a_folder_tree_and_a_zip_give_the_same_findings() {
    let both = [advisory("A", "a"), with(advisory("B", "a"), "modified", json!("2026-03-04T00:00:00Z"))];
    let project = Project::new("", &["a@1.0.0"], &[]);
    project.write("list.json", json!(both));
    project.write("answer", json!({"vulns": both}));
    project.write("db/2026/01/A/A.json", format!("\u{feff}{:#}", both[0]).replace('\n', "\r\n"));
    let wide: Vec<u8> = format!("\u{feff}{}", both[1]).encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(project.path().join("db/B.JSON"), wide).unwrap();
    for (other, text) in [("db/.git/x.json", "{"), ("db/README.md", "#"), ("db/package.json", "{}")] {
        project.write(other, text);
    }
    std::fs::write(project.path().join("all.zip"), zipped(&both)).unwrap();
    for database in ["list.json", "answer", "db", "all.zip"] {
        assert_eq!(ids(&project, database), "A B", "{database}");
        let data = &project.json(&format!("audit app --db {database} --format json"))["data"];
        assert_eq!(*data, json!({"advisories": 2, "date": "2026-03-04"}));
    }
}

#[test]
fn data_that_is_absent_empty_or_unreadable_never_reads_as_clean() {
    let project = Project::new("", &["a@1.0.0"], &[advisory("Z", "z")]);
    assert_eq!(project.status(""), 0);
    let zip = zipped(&[advisory("Z", "z")]);
    std::fs::write(project.path().join("cut.zip"), &zip[..zip.len() / 2]).unwrap();
    project.write("python/1.json", with(advisory("P", "a"), "affected/0/package/ecosystem", json!("PyPI")));
    project.write("broken.json", "{\"id\":");
    for (flags, cause) in [
        ("", "node-scan audit --update"),
        ("--db gone", "it does not exist"),
        ("--db python", "it holds no advisory about an npm package"),
        ("--db cut.zip", "the zip is cut or damaged"),
        ("--db broken.json", "not valid JSON"),
    ] {
        let (status, stdout, stderr) = project.run(&format!("audit app {flags}"));
        assert!(status == 2 && stdout.is_empty() && stderr.contains(cause) && stderr.lines().count() == 1, "{stderr}");
    }
    for text in ["", "{\"id\": \"A\", \"affected\": 3}", "{\"affected\": []}"] {
        project.write("db/bad.json", text);
        let (status, stdout, _) = project.run("audit app --db db --fail-on called");
        assert!(
            status == 1 && stdout.contains("such as bad.json") && stdout.contains("not all could be read"),
            "{stdout}"
        );
    }
}

#[test]
fn the_cached_list_of_a_large_database_follows_its_files() {
    let many: Vec<_> = (0..1_100).map(|number| advisory(&format!("X{number}"), &format!("p{number}"))).collect();
    let project = Project::new("", &["a@1.0.0", "p7@1.0.0"], &many);
    std::fs::write(project.path().join("all.zip"), zipped(&many)).unwrap();
    for _ in 0..2 {
        assert_eq!([ids(&project, "db"), ids(&project, "all.zip")], ["X7", "X7"]);
    }
    let lists: Vec<_> =
        project.path().join("cache/node-scan").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(lists.len(), 2);

    project.write("db/8.json", advisory("NEW", "a"));
    std::fs::write(project.path().join("all.zip"), zipped(&[&many[..], &[advisory("NEW", "a")]].concat())).unwrap();
    assert_eq!([ids(&project, "db"), ids(&project, "all.zip")], ["NEW X7", "NEW X7"]);
    lists.iter().for_each(|list| std::fs::write(list, "{\"stamp\"").unwrap());
    assert_eq!(ids(&project, "db"), "NEW X7");
}
