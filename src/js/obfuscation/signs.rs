//! Looks for the traces that obfuscators leave and minifiers do not. It runs on every file, at any level of detail.

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::js::facts::Sign;
use crate::js::ir::{Ir, Kind, NodeId, VarId, VarRole};

/// So many names such as `_0x3fa2` show an obfuscator.
const HEX_NAMES: usize = 3;
/// So many different entries of a plain array must be used as the names of properties or modules.
const NAMES_FROM_TABLE: usize = 5;

/// Returns the signs in a file, each with the offset of its first place.
pub(in crate::js) fn find_signs(ir: &Ir) -> Vec<(Sign, u32)> {
    let mut signs = Vec::new();
    let mut hex_names = ir.vars.iter().filter(|var| var.role == VarRole::Declared && is_hex_name(&var.name));
    if let Some(first) = hex_names.next().filter(|_| hex_names.count() + 1 >= HEX_NAMES) {
        signs.push((Sign::HexNames, first.declared_at));
    }
    let mut names_from = FxHashMap::<VarId, FxHashSet<String>>::default();
    for (node, kind) in ir.all() {
        let sign = match *kind {
            Kind::Array(_) if is_in_table_function(ir, node) => Sign::StringTable,
            Kind::Member { ref name, .. } if name == "shift" && is_rotation(ir, node) => Sign::Rotation,
            Kind::String(ref text) if is_order(text) && ir.access_of(node).is_some_and(|(_, name)| name == "split") => {
                Sign::FlattenedFlow
            }
            Kind::Index { key, .. } | Kind::Store { key, .. } => {
                let Some((table, entry)) = table_entry(ir, key) else { continue };
                let names = names_from.entry(table).or_default();
                names.insert(entry);
                if names.len() < NAMES_FROM_TABLE {
                    continue;
                }
                Sign::StringTable
            }
            _ => continue,
        };
        if signs.iter().all(|(known, _)| *known != sign) {
            signs.push((sign, ir[node].start));
        }
    }
    signs
}

/// Returns the signs in code that does not parse.
pub(in crate::js) fn signs_in_text(text: &str) -> Vec<(Sign, u32)> {
    const IN_TEXT: usize = 20;
    let mut names =
        memmem::find_iter(text.as_bytes(), "_0x").filter(|&at| text.get(at..at + 7).is_some_and(is_hex_name));
    let first = names.next().filter(|_| names.nth(IN_TEXT).is_some());
    first.map(|at| (Sign::HexNames, at as u32)).into_iter().collect()
}

fn is_hex_name(name: &str) -> bool {
    let is_mark = |part: &[u8]| part.starts_with(b"_0x") && part[3..].iter().all(u8::is_ascii_hexdigit);
    name.as_bytes().windows("_0x3fa2".len()).any(is_mark)
}

/// Returns whether a text is an order of cases, such as `2|0|3|1|4`.
fn is_order(text: &str) -> bool {
    let is_label = |label: &str| !label.is_empty() && label.bytes().all(|digit| digit.is_ascii_digit());
    text.as_bytes().first().is_some_and(u8::is_ascii_digit)
        && text.split('|').all(is_label)
        && text.split('|').count() > 3
        && text.split('|').any(|label| label == "0")
        && !text.split('|').map(|label| (label.len(), label)).is_sorted()
}

/// Returns whether a node is an array of nothing but strings.
pub(super) fn is_strings(ir: &Ir, node: NodeId) -> bool {
    matches!(*ir.kind(node), Kind::Array(items) if items.len > 0 && ir[items].iter().all(|&item| ir.text(item).is_some()))
}

/// Returns whether a node is the array in `function table() { const all = […]; table = function () { return all; }; … }`.
pub(super) fn is_in_table_function(ir: &Ir, array: NodeId) -> bool {
    let (function, write) = (ir[array].function, ir[array].parent);
    let Kind::Write { var: table, .. } = *ir.kind(ir[ir[function].node].parent) else { return false };
    let Kind::Write { var: all, .. } = *ir.kind(write) else { return false };
    let returns_all =
        |value| ir.func(value).is_some_and(|inner| ir.returned(inner).any(|returned| ir.var(returned) == Some(all)));
    let replaces_itself =
        |&write: &NodeId| ir[write].function == function && ir.assigned(write).is_some_and(returns_all);
    ir[table].writes.len() == 2 && ir[table].writes.iter().any(replaces_itself) && is_strings(ir, array)
}

/// Returns whether a read of `shift` is that in `table.push(table.shift())`, in a function that is called at once with a table of strings
/// or that also calls `parseInt`. Without those, it is an ordinary way to take turns.
fn is_rotation(ir: &Ir, shift: NodeId) -> bool {
    let Some((table, call)) = ir.member(shift).zip(ir.call_of(shift)).map(|((table, _), (call, _))| (table, call))
    else {
        return false;
    };
    let Some((receiver, "push", _)) = ir.method_call(ir[call].parent) else { return false };
    let Some(var) = ir.var(table).filter(|&var| ir.var(receiver) == Some(var)) else { return false };
    let function = ir[var].func;
    let is_table = |&argument: &NodeId| {
        ir.var(argument).and_then(|var| ir.first_value(var)).is_some_and(|value| is_strings(ir, value))
    };
    let calls_parse_int =
        || ir.small_body(function, 2_000).filter(|&(node, _)| ir.is_global(node, "parseInt")).count() > 2;
    ir.call_of(ir[function].node).is_some_and(|(_, arguments)| ir[arguments].iter().any(is_table) || calls_parse_int())
}

/// Reads a key such as `table[3]`, where `table` is a constant array of strings.
fn table_entry(ir: &Ir, key: NodeId) -> Option<(VarId, String)> {
    let Kind::Index { object, key: number } = *ir.kind(key) else { return None };
    let Kind::Number(number) = *ir.kind(number) else { return None };
    let table = ir.var(object).filter(|&table| ir[table].writes.len() == 1)?;
    let Kind::Array(items) = *ir.kind(ir.first_value(table)?) else { return None };
    Some((table, ir.text(*ir[items].get(number as usize)?)?.to_string()))
}
