//! The scripts of HTML pages are read as a browser would run them.

use node_scan::record::EdgeType::{Capability, Import};

use crate::kit::{scan, table};

/// Returns each capability of a page with its place, and then its diagnostics.
fn found(page: &str) -> Vec<String> {
    let scan = scan(&[("a.html", page)]);
    let edges =
        scan.edges(Capability).map(|edge| format!("{} {}:{}", edge.to, edge.evidence[0].line, edge.evidence[0].column));
    edges.chain(scan.diagnostics()).collect()
}

#[test]
fn scripts_handlers_and_urls_are_code() {
    table(
        &[
            ("<p>é😀</p>\n<script>eval(a)</script>", &["eval 2:9"]),
            ("<SCRIPT type=module>\nawait fetch(a)</SCRIPT >", &["fetch 2:7"]),
            ("<script>const run = eval // a</script><script>run(a)</script>", &["eval 2:1"]),
            ("<script><!--\neval(a)\n//--></script>", &["eval 2:1"]),
            ("<script><![CDATA[\neval(a)\n]]></script>", &["eval 2:1"]),
            ("<body onload=\"a(&quot;b&quot;)\" onclick='return eval(a)'>", &["eval 1:49"]),
            ("<img src=x ONERROR=eval(a)>", &["eval 1:20"]),
            ("<a href=\" JavaScript:eval(a)\">", &["eval 1:22"]),
            ("<p title=it's><script>eval(a)</script><p title=it's>", &["eval 1:23"]),
            ("<title><!--</title><script>eval(a)</script>-->", &["eval 1:28"]),
            ("<!--><script>eval(a)</script>-->", &["eval 1:14"]),
            ("---\ntitle: a b\n---\n<script>eval(a)</script>", &["eval 4:9"]),
        ],
        found,
    );
}

#[test]
fn what_only_looks_like_a_script_is_none() {
    table(
        &[
            ("<!-- <script>eval(a)</script> -->", &[]),
            ("<script type=\"application/json\">{\"a\": \"eval(a)\"}</script>", &[]),
            ("<script type=\"text/template\"><p>eval(a)</p></script>", &[]),
            ("<textarea><script>eval(a)</script></textarea>", &[]),
            ("<p title=\"<script>eval(a)</script>\">eval(a)</p>", &[]),
            ("<pre>&lt;script&gt;eval(a)&lt;/script&gt;</pre>", &[]),
            ("<a data-on=\"eval(a)\" title=\"javascript:eval(a)\">", &[]),
        ],
        found,
    );
}

#[test]
fn a_broken_script_hides_no_other() {
    table(
        &[
            ("<script>/*</script><script>eval(a)</script><script>*/</script>", &["eval 1:28", "/a.html PARSE_FAILED"]),
            ("<script>)</script>", &["/a.html PARSE_FAILED"]),
            ("<script>var a = <%= data %>;\n{% if b %}eval(a){% endif %}</script>", &["eval 2:11"]),
            ("<script>{{eval(a)}}</script>", &["eval 1:11"]),
        ],
        found,
    );
}

#[test]
fn a_module_script_imports_files() {
    let scan = scan(&[("ui/index.htm", "<script type=module>import './app.js'</script>"), ("ui/app.js", "")]);
    assert_eq!(scan.targets("/ui/index.htm", Import), ["/ui/app.js"]);
}
