//! Sets of alternative values, and the operators of JavaScript on them. A set is a short list without repeats.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use smallvec::SmallVec;

use super::value::Value;
use crate::js::ir::BinaryOp;
use crate::limits;

/// Collects values without repeats. Those past the limit are replaced by one unknown value.
pub(super) fn distinct(values: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut set = Vec::new();
    let mut hashes = SmallVec::<[u64; limits::PROGRAM_CHOICES]>::new();
    for value in values {
        if set.len() == limits::PROGRAM_CHOICES {
            set.push(Value::Unknown);
            break;
        }
        let hash = quick_hash(&value);
        if !hashes.iter().zip(&set).any(|(other_hash, other)| *other_hash == hash && *other == value) {
            hashes.push(hash);
            set.push(value);
        }
    }
    set
}

/// Hashes enough of a value to tell most others from it without comparing them.
fn quick_hash(value: &Value) -> u64 {
    let mut hasher = FxHasher::default();
    match value {
        Value::Number(number) => (number + 0.0).to_bits().hash(&mut hasher),
        Value::Text(text) | Value::Pattern(text) | Value::Entry(text, _) => text.hash(&mut hasher),
        Value::Object(object, env) => (object, env).hash(&mut hasher),
        Value::External(external) => external.steps.iter().rev().take(3).for_each(|step| step.hash(&mut hasher)),
        _ => {}
    }
    hasher.finish()
}

/// Applies an operation to every pair of a left and a right value.
pub(super) fn pairwise(left: &[Value], right: &[Value], operation: impl Fn(&Value, &Value) -> Value) -> Vec<Value> {
    // An operand has no values where it only leads back to the result, which is then unknown.
    let unknown = [Value::Unknown];
    let [left, right] = [left, right].map(|side| if side.is_empty() { &unknown[..] } else { side });
    distinct(left.iter().flat_map(|left| right.iter().map(|right| operation(left, right))))
}

/// Returns two values as one text, with a separator between them.
pub(super) fn concatenate(left: &Value, right: &Value, separator: &str) -> Value {
    let is_blank = |value: &Value| value.text().is_some_and(|text| text.trim().is_empty());
    // `JSON.stringify(data) + '\n'` is still that data.
    if let (data @ Value::Serialised(..), other) | (other, data @ Value::Serialised(..)) = (left, right)
        && is_blank(other)
    {
        return data.clone();
    }
    let (left_text, right_text) = (left.pattern(), right.pattern());
    let is_exact = |value: &Value, text: &str| match value {
        Value::Text(_) => true,
        Value::Pattern(_) => false,
        _ => text != "*",
    };
    let text = [&left_text, separator, &right_text].concat();
    if text.len() > 16 * limits::PATH_BYTES {
        Value::OfType("string")
    } else if is_exact(left, &left_text) && is_exact(right, &right_text) {
        Value::Text(text.into())
    } else {
        Value::Pattern(text.into())
    }
}

/// Returns the result of a binary operator other than `&&`, `||` and `??`.
pub(super) fn operate(op: BinaryOp, left: &Value, right: &Value) -> Value {
    use BinaryOp::*;
    let is_text = |value: &Value| {
        matches!(value, Value::Text(_) | Value::Pattern(_) | Value::OfType("string") | Value::Serialised(..))
    };
    let int32 = |number: f64| number as i64 as i32;
    match (op, left.number().zip(right.number())) {
        (Add, _) if is_text(left) || is_text(right) => concatenate(left, right, ""),
        (Add, Some((a, b))) => Value::Number(a + b),
        (Sub, Some((a, b))) => Value::Number(a - b),
        (Mul, Some((a, b))) => Value::Number(a * b),
        (Div, Some((a, b))) => Value::Number(a / b),
        (Exp, Some((a, b))) => Value::Number(a.powf(b)),
        (LShift, Some((a, b))) => Value::Number(int32(a).wrapping_shl(int32(b) as u32).into()),
        (BitOr, Some((a, b))) => Value::Number((int32(a) | int32(b)).into()),
        (Add, None) => Value::Unknown,
        (Sub | Mul | Div | Exp | Mod | LShift | RShift | ZeroFillRShift | BitOr | BitAnd | BitXor, _) => {
            Value::OfType("number")
        }
        _ => Value::OfType("boolean"),
    }
}
