//! The IR: its scope resolver, what it keeps for a call graph, and the shape of its full-detail mode.

use node_scan::js::ir::{Condition, Detail, FuncId, Ir, Kind, NodeId, VarRole};
use node_scan::js::symbols::{Symbols, Taken};
use node_scan::js::{self, Dialect};
use node_scan::record::EdgeType;

use crate::kit::{project, scan, table};

const LEVELS: [Detail; 3] = [Detail::Values, Detail::Names, Detail::Full];

fn lower(code: &str, detail: Detail) -> Ir {
    js::lower(code, Dialect::Tsx, detail).unwrap()
}

fn source<'c>(code: &'c str, ir: &Ir, node: NodeId) -> &'c str {
    &code[ir[node].span()]
}

/// For the argument of each `use(…)`: the line on which its variable is declared, or `global`.
fn declarations(code: &str, detail: Detail) -> Vec<String> {
    let ir = lower(code, detail);
    let uses =
        ir.all().filter_map(|(node, _)| ir.call(node)).filter(|(callee, _)| ir.last_name(*callee) == Some("use"));
    let line = |(_, args): (NodeId, &[NodeId])| match ir.variable(args[0]).unwrap() {
        var if var.role == VarRole::Global => "global".to_owned(),
        var => format!("line {}", code[..var.declared_at as usize].matches('\n').count() + 1),
    };
    uses.map(line).collect()
}

#[test]
fn every_level_of_detail_resolves_scopes_as_javascript_does() {
    for detail in LEVELS {
        table(
            &[
                ("try {\nvar a = 1 } catch {}\nuse(a)", &["line 2"]),
                ("try {\nlet a = 1 } catch {}\nuse(a)", &["global"]),
                ("let k;\nfunction f(o) {\nfor (var k in o) {}\nuse(k) }", &["line 3"]),
                ("let k;\nfunction f(o) {\nfor (let k in o) { use(k) }\nuse(k) }", &["line 3", "line 1"]),
                ("use(a);\nswitch (x) { case 1:\nvar a }", &["line 3"]),
                ("let e;\ntry {} catch (e) { use(e) }\nuse(e)", &["line 2", "line 1"]),
                ("(function\nf() { use(f) });\nuse(f)", &["line 2", "global"]),
                ("class A { static {\nvar a; use(a) } }\nuse(a)", &["line 2", "global"]),
                ("function f(\na) {\nvar a; use(a) }", &["line 2"]),
                ("namespace N {\nexport const a = 1; use(a) }\nuse(a)", &["line 2", "global"]),
                // A type shadows no value.
                ("interface fetch {}\nuse(fetch)", &["global"]),
                ("import type { Worker } from 'a';\nuse(Worker)", &["global"]),
                ("interface A {}\nconst A = 1; use(A)", &["line 1"]),
            ],
            |code| declarations(code, detail),
        );
    }
}

#[test]
fn a_function_has_its_name_and_its_whole_span() {
    let functions = |code: &str, detail| {
        let ir = lower(code, detail);
        let show = |func| format!("{}: {}", ir.function_name(func).unwrap_or("-"), source(code, &ir, ir[func].node));
        (1..ir.functions.len() as u32).map(FuncId).map(show).collect()
    };
    for detail in LEVELS {
        table(
            &[
                ("async function a() { b() }", &["a: async function a() { b() }"]),
                ("const a = function b() {}, c = () => 1", &["b: function b() {}", "c: () => 1"]),
                ("x.a = function* () {}; y = { b: () => {} }", &["a: function* () {}", "b: () => {}"]),
                ("x = { a() {}, get b() {}, set b(v) {} }", &["a: a() {}", "b: get b() {}", "b: set b(v) {}"]),
                ("class A { constructor() {} static #b() {} }", &["A: constructor() {}", "#b: static #b() {}"]),
                ("const B = class { constructor() {} c = () => {} }", &["B: constructor() {}", "c: () => {}"]),
                (
                    "export default () => {}; f((a = () => 1) => {})",
                    &["default: () => {}", "-: (a = () => 1) => {}", "a: () => 1"],
                ),
            ],
            |code| functions(code, detail),
        );
    }
}

#[test]
fn each_call_knows_the_function_around_it_and_whether_it_constructs() {
    let code = "a(); function f(p = b()) { new C; return () => d`` } class E extends g() { m() { super.h() } }";
    for detail in LEVELS {
        let ir = lower(code, detail);
        let show = |(node, kind): (NodeId, &Kind)| {
            let Kind::Call { is_new, .. } = kind else { return None };
            let around = ir.function_around(node).map(|_| ir.function_name(ir[node].function).unwrap_or("-"));
            Some(format!("{} {is_new} in {}", source(code, &ir, node), around.unwrap_or("the file")))
        };
        let expected = [
            "a() false in the file",
            "b() false in f",
            "new C true in f",
            "d`` false in -",
            "g() false in the file",
            "super.h() false in m",
        ];
        assert_eq!(ir.all().filter_map(show).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_class_keeps_its_superclass_and_members_also_without_a_constructor() {
    let code = "class A extends B { static s = 1; get g() {} set g(v) {} [k]() { super.m() } }\n\
                class C extends A { constructor() { super() } }";
    let ir = lower(code, Detail::Values);
    let [a, c] = &ir.classes[..] else { panic!("{:?}", ir.classes) };
    assert_eq!((a.name.as_deref(), a.constructor), (Some("A"), NodeId::NONE));
    assert_eq!(source(code, &ir, c.constructor), "constructor() { super() }");

    let show = |&member: &NodeId| {
        let (key, value, modifiers) = ir.property(member).unwrap();
        let kind = format!("{:?}", ir.kind(value));
        format!("{} {} {}", key.name().map_or("?", |name| name), kind.split('(').next().unwrap(), modifiers.is_static)
    };
    let members: Vec<_> = ir[a.members].iter().map(show).collect();
    assert_eq!(members, ["s Number true", "g Getter false", "g Setter false", "? Function false"]);

    let superclass = |(_, kind): (NodeId, &Kind)| match *kind {
        Kind::Super(value) => Some(source(code, &ir, ir.through_temporary(value))),
        _ => None,
    };
    assert_eq!(ir.all().filter_map(superclass).collect::<Vec<_>>(), ["B", "A"]);
}

#[test]
fn a_scan_keeps_the_names_of_imports_and_exports() {
    let code = "import a, { b as c } from 'm'; export { c as d }; export const e = 1; export default a;\n\
                export * from 'n'; export * as o from 'o'; namespace N { export const inner = 1 }";
    let ir = lower(code, Detail::Values);
    assert_eq!(ir.named_exports().map(|(name, _)| &**name).collect::<Vec<_>>(), ["d", "e", "default", "o"]);
    assert_eq!(ir.star_exports().map(|module| &**ir.imported(module).unwrap().0).collect::<Vec<_>>(), ["n"]);
    let imported = ir.all().filter_map(|(node, _)| {
        let (module, name) = ir.member(node)?;
        Some(format!("{} of {}", name, ir.imported(ir.through_temporary(module))?.0))
    });
    assert_eq!(imported.collect::<Vec<_>>(), ["default of m", "b of m"]);
}

#[test]
fn symbols_follow_a_module_to_the_exports_that_are_taken() {
    let taken = |code: &str| {
        let imports = Symbols::of(&lower(code, Detail::Names)).imports.into_iter();
        let show = |taken| match taken {
            Taken::Export(name) => Some(name.to_string()),
            Taken::Whole => Some("*".to_owned()),
            Taken::Alias => None,
        };
        imports.filter_map(|import| show(import.taken)).collect()
    };
    table(
        &[
            ("const m = require('m'), n = m; n.a(); const { b } = m", &["a", "b"]),
            ("var m = __importDefault(require('m')); m.default.a()", &["default", "a"]),
            ("import('m').then(({ a }) => a); (await import('m')).b", &["a", "b"]),
            ("import * as m from 'm'; f(m); let x: m.T", &["*", "T"]),
            ("require('m'); import 'n'; require(name).a", &[]),
        ],
        taken,
    );
}

#[test]
fn only_full_detail_keeps_conditions_throws_and_types() {
    let code =
        "function f(a: string) { if (a) { try { g() } catch { b || h() } } else switch (c) { case 1: throw e } }";
    let is_detail =
        |kind: &Kind| matches!(kind, Kind::If { .. } | Kind::Throw(_) | Kind::Typed { .. } | Kind::Binary { .. });
    let counts = LEVELS.map(|detail| lower(code, detail).all().filter(|(_, kind)| is_detail(kind)).count());
    assert_eq!(counts, [0, 0, 4]);

    let ir = lower(code, Detail::Full);
    let conditions = |text: &str| {
        let (node, _) = ir.all().find(|(node, _)| source(code, &ir, *node) == text).unwrap();
        let show = |condition| match condition {
            Condition::Test(test, outcome) => format!("{} is {outcome}", source(code, &ir, test)),
            Condition::Case(subject, label) => {
                format!("{} is {}", source(code, &ir, subject), source(code, &ir, label.unwrap()))
            }
            Condition::Catch(block) => format!("{} threw", source(code, &ir, block)),
        };
        ir.conditions(node).map(show).collect()
    };
    table(
        &[
            ("g()", &["a is true"]),
            ("h()", &["b is false", "{ g() } threw", "a is true"]),
            ("throw e", &["c is 1", "a is false"]),
        ],
        conditions,
    );
}

#[test]
fn in_full_detail_the_nodes_form_a_tree_whose_subtrees_are_ranges() {
    let syntax = "@d class A<T> extends B { @e p?: T = 1; constructor(@i private q = 2, ...r: T[]) { super() } static { x } }\n\
                  for (const [a, { b = 1, ...c }] of d) a ||= b ? <e.F g='1' {...h}>{i}</e.F> : t`${j}`;\n\
                  enum E { 'a', b = 2 } namespace N.M { export let k = (l, ++m.n) } export * as o from 'o';";
    let page = std::fs::read_to_string(project("src/views/report/page/matrix.js")).unwrap();
    for code in [syntax, &page] {
        let ir = lower(code, Detail::Full);
        for (node, _) in ir.all() {
            let children: Vec<_> = ir.children(node).collect();
            assert!(children.iter().all(|&child| ir[child].parent == node), "{}", source(code, &ir, node));
            let below: usize = children.iter().map(|&child| ir.subtree(child).count()).sum();
            assert_eq!(ir.subtree(node).count(), below + 1);
            assert!(ir.parent(node).is_none_or(|(parent, _)| ir.children(parent).any(|child| child == node)));
        }
    }
}

#[test]
fn a_scan_follows_a_namespace_but_not_one_that_adds_to_another_value() {
    table(
        &[
            ("namespace N { export const name = 'fs' } require(N.name)", &["node:fs"]),
            ("const N = 'fs'; namespace N { export type T = 1 } require(N)", &["node:fs"]),
            ("function N() { return 'fs' } namespace N { export const a = 1 } require(N())", &["node:fs"]),
        ],
        |code| scan(&[("a.ts", code)]).targets("/a.ts", EdgeType::Import),
    );
}
