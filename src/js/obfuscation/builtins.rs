//! The operators, properties and functions of the language that decoders use. All are pure, and anything else stops the evaluator.

use percent_encoding::percent_decode_str;
use regex::{Regex, RegexBuilder};

use super::heap::{Body, Heap, Outcome, Stop, Text, Value};
use crate::formats::encoding;
use crate::js::ir::{Atom, BinaryOp, Ir, NodeId, UnaryOp};

/// The global variables that a decoder may name.
const GLOBALS: [&str; 9] =
    ["Boolean", "Function", "Math", "Number", "RegExp", "String", "atob", "decodeURIComponent", "parseInt"];
/// The most items that an assignment may leave out at the end of an array.
const LONGEST_HOLE: usize = 1_024;
/// What compiling one regular expression costs.
const REGEX_STEPS: usize = 50_000;

pub(super) struct Builtins<'a> {
    ir: &'a Ir,
    source: &'a str,
    pub heap: Heap,
    pub steps_left: i64,
    pub most_bytes: u64,
}

/// Converts a number to 32 bits, as the bitwise operators do.
fn int32(number: f64) -> i32 {
    (number % 4_294_967_296.0) as i64 as i32
}

/// Applies an operator whose result for two numbers is a number.
pub(super) fn arithmetic(op: BinaryOp, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        BinaryOp::Mod => a % b,
        BinaryOp::BitAnd => (int32(a) & int32(b)).into(),
        BinaryOp::BitOr => (int32(a) | int32(b)).into(),
        BinaryOp::BitXor => (int32(a) ^ int32(b)).into(),
        BinaryOp::LShift => int32(a).wrapping_shl(int32(b) as u32).into(),
        BinaryOp::RShift => int32(a).wrapping_shr(int32(b) as u32).into(),
        BinaryOp::ZeroFillRShift => (int32(a) as u32).wrapping_shr(int32(b) as u32).into(),
        _ => return None,
    })
}

fn parse_int(text: &str, radix: u32) -> f64 {
    let text = text.trim_start();
    let (sign, text) =
        text.strip_prefix('-').map_or((1.0, text.strip_prefix('+').unwrap_or(text)), |rest| (-1.0, rest));
    let (radix, text) = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) if radix == 0 || radix == 16 => (16, digits),
        _ => (if (2..=36).contains(&radix) { radix } else { 10 }, text),
    };
    let digits = text.chars().map_while(|digit| digit.to_digit(radix)).map(f64::from);
    digits.reduce(|number, digit| number * f64::from(radix) + digit).map_or(f64::NAN, |number| sign * number)
}

impl<'a> Builtins<'a> {
    pub fn new(ir: &'a Ir, source: &'a str) -> Self {
        Self { ir, source, heap: Heap::default(), steps_left: 0, most_bytes: 0 }
    }

    /// Takes steps from the budget, and fails if that or the memory is used up.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.steps_left -= steps as i64;
        if self.steps_left < 0 || self.heap.bytes > self.most_bytes { Err(Stop::GiveUp) } else { Ok(()) }
    }

    /// Returns the string that a node of the code has.
    pub fn literal(&mut self, node: NodeId, text: &str) -> Value {
        if let Some(&known) = self.heap.literals.get(&node) {
            return known;
        }
        let value = self.heap.text_of(text);
        self.heap.literals.insert(node, value);
        value
    }

    pub fn global(&mut self, name: &str) -> Outcome {
        match name {
            "NaN" => Ok(Value::Number(f64::NAN)),
            "window" | "global" | "globalThis" | "self" => Ok(self.heap.object(Body::Builtin(Atom::default()))),
            _ if GLOBALS.contains(&name) => Ok(self.heap.object(Body::Builtin(name.into()))),
            _ => Err(Stop::GiveUp),
        }
    }

    fn text(&mut self, value: Value) -> Outcome<Text> {
        let string = match value {
            Value::Text(text) => return self.spend(text.length as usize / 16).map(|()| text),
            Value::Undefined => "undefined".to_owned(),
            Value::Null => "null".to_owned(),
            Value::Bool(flag) => flag.to_string(),
            Value::Number(number) => (number + 0.0).to_string(),
            Value::Object(_) if self.heap.items(value).is_some_and(|items| items.is_empty()) => String::new(),
            Value::Object(_) => {
                let Some(&Body::Closure(func, _)) = self.heap.body(value) else { return Err(Stop::GiveUp) };
                // Self-defending code hangs if its text has been formatted, so the text is given as the obfuscator wrote it.
                let written = self.source.get(self.ir[self.ir[func].node].span()).unwrap_or_default();
                written.lines().map(str::trim).collect()
            }
        };
        self.spend(string.len())?;
        let value = self.heap.text_of(&string);
        self.text(value)
    }

    fn string(&mut self, value: Value) -> Outcome<String> {
        let text = self.text(value)?;
        self.spend(4 + text.length as usize / 4)?;
        Ok(self.heap.string(text))
    }

    pub fn unary(&mut self, op: UnaryOp, value: Value) -> Outcome {
        Ok(match op {
            UnaryOp::Bang => Value::Bool(!value.is_truthy()),
            UnaryOp::Void => Value::Undefined,
            UnaryOp::Minus => Value::Number(-self.heap.number(value)?),
            UnaryOp::Plus => Value::Number(self.heap.number(value)?),
            UnaryOp::Tilde => Value::Number((!int32(self.heap.number(value)?)).into()),
            UnaryOp::TypeOf => self.heap.text_of(match (value, self.heap.body(value)) {
                (Value::Undefined, _) => "undefined",
                (Value::Bool(_), _) => "boolean",
                (Value::Number(_), _) => "number",
                (Value::Text(_), _) => "string",
                (_, Some(Body::Closure(..))) => "function",
                (_, Some(Body::Builtin(name))) if !name.is_empty() => "function",
                _ => "object",
            }),
            UnaryOp::Delete => return Err(Stop::GiveUp),
        })
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Outcome {
        use BinaryOp::*;
        let is_absent = |value| matches!(value, Value::Undefined | Value::Null);
        let order = match (op, left, right) {
            (Add, Value::Text(_), _) | (Add, _, Value::Text(_)) => {
                let (left, right) =
                    (if let Value::Text(text) = left { text } else { self.text(left)? }, self.text(right)?);
                return Ok(self.heap.concat(left, right));
            }
            (EqEq | EqEqEq | NotEq | NotEqEq | Lt | LtEq | Gt | GtEq, Value::Text(a), Value::Text(b)) => {
                self.spend(a.length as usize / 16)?;
                Some(self.heap.units(a).cmp(self.heap.units(b)))
            }
            (EqEqEq | NotEqEq, ..) => return Ok(Value::Bool((left == right) == (op == EqEqEq))),
            (EqEq | NotEq, ..) if is_absent(left) || is_absent(right) => {
                return Ok(Value::Bool((is_absent(left) && is_absent(right)) == (op == EqEq)));
            }
            _ => {
                let (a, b) = (self.heap.number(left)?, self.heap.number(right)?);
                match arithmetic(op, a, b) {
                    Some(number) => return Ok(Value::Number(number)),
                    None => a.partial_cmp(&b),
                }
            }
        };
        Ok(Value::Bool(match op {
            EqEq | EqEqEq => order.is_some_and(|order| order.is_eq()),
            NotEq | NotEqEq => order.is_none_or(|order| order.is_ne()),
            Lt => order.is_some_and(|order| order.is_lt()),
            LtEq => order.is_some_and(|order| order.is_le()),
            Gt => order.is_some_and(|order| order.is_gt()),
            GtEq => order.is_some_and(|order| order.is_ge()),
            _ => return Err(Stop::GiveUp),
        }))
    }

    pub fn get(&mut self, object: Value, key: Value) -> Outcome {
        if let Some(index) = key.index() {
            if let Some(items) = self.heap.items(object) {
                return Ok(items.get(index).copied().unwrap_or(Value::Undefined));
            }
            if let Value::Text(text) = object {
                let unit = self.heap.units(text).get(index).copied();
                return Ok(unit.map_or(Value::Undefined, |unit| self.heap.text(vec![unit])));
            }
        }
        let name = self.string(key)?;
        match (object, self.heap.body(object), name.as_str()) {
            (Value::Undefined | Value::Null, ..) => Err(Stop::Throw),
            (Value::Text(text), _, "length") => Ok(Value::Number(text.length.into())),
            (_, Some(Body::Array(items)), "length") => Ok(Value::Number(items.len() as f64)),
            (_, Some(Body::Array(_)), _) if let Ok(index) = name.parse::<u32>() => {
                self.get(object, Value::Number(index.into()))
            }
            (_, Some(Body::Builtin(owner)), _) if owner.is_empty() => self.global(&name),
            (_, Some(Body::Builtin(owner)), _) => Ok(self.heap.object(Body::Builtin(format!("{owner}.{name}").into()))),
            (_, Some(Body::Closure(..)), "prototype") if self.property(object, &name).is_none() => {
                let prototype = self.heap.object(Body::Plain);
                self.set(object, key, prototype)
            }
            (Value::Object(_), ..) => Ok(self.property(object, &name).unwrap_or(Value::Undefined)),
            _ => Err(Stop::GiveUp),
        }
    }

    /// Returns a property that the code has given to an object, or to its prototype.
    fn property(&self, object: Value, name: &str) -> Option<Value> {
        let (Value::Object(id), name) = (object, Atom::from(name)) else { return None };
        let objects = [Some(id), self.heap.objects[id as usize].prototype].into_iter().flatten();
        objects.filter_map(|id| self.heap.objects[id as usize].properties.get(&name)).next().copied()
    }

    /// Returns the function that the code itself has stored under a key, if any.
    pub fn own_method(&mut self, object: Value, key: Value) -> Outcome<Option<Value>> {
        match self.heap.body(object) {
            Some(Body::Builtin(_)) => self.get(object, key).map(Some),
            Some(Body::Array(_)) if key.index().is_some() => self.get(object, key).map(Some),
            Some(Body::Plain | Body::Closure(..)) => self.string(key).map(|name| self.property(object, &name)),
            _ => Ok(None),
        }
    }

    pub fn set(&mut self, object: Value, key: Value, value: Value) -> Outcome {
        if let Some((items, index)) = self.heap.items(object).zip(key.index()) {
            let added = index.saturating_add(1).saturating_sub(items.len());
            if added > LONGEST_HOLE {
                return Err(Stop::GiveUp);
            }
            items.resize(items.len() + added, Value::Undefined);
            items[index] = value;
            self.heap.bytes += 16 * added as u64;
            return Ok(value);
        }
        let (Value::Object(id), name) = (object, self.string(key)?) else { return Err(Stop::GiveUp) };
        self.heap.bytes += 48 + name.len() as u64;
        self.heap.objects[id as usize].properties.insert(name.into(), value);
        Ok(value)
    }

    /// Returns a new object for `new function()`.
    pub fn instance_of(&mut self, function: Value) -> Outcome {
        let (prototype, instance) = (self.property(function, "prototype"), self.heap.object(Body::Plain));
        if let (Some(Value::Object(prototype)), Value::Object(id)) = (prototype, instance) {
            self.heap.objects[id as usize].prototype = Some(prototype);
        }
        Ok(instance)
    }

    /// Calls a function of the language.
    pub fn call(&mut self, function: Value, arguments: &[Value]) -> Outcome {
        let Some(Body::Builtin(name)) = self.heap.body(function).cloned() else { return Err(Stop::Throw) };
        let first = arguments.first().copied().unwrap_or(Value::Undefined);
        Ok(match &*name {
            "Boolean" => Value::Bool(first.is_truthy()),
            "Number" => Value::Number(self.heap.number(first)?),
            "String" => Value::Text(self.text(first)?),
            "Math.floor" => Value::Number(self.heap.number(first)?.floor()),
            "Math.abs" => Value::Number(self.heap.number(first)?.abs()),
            "String.fromCharCode" => {
                let units = arguments.iter().map(|&code| Ok(int32(self.heap.number(code)?) as u16));
                let units = units.collect::<Outcome<_>>()?;
                self.heap.text(units)
            }
            "RegExp" => {
                let source = self.string(first)?;
                self.heap.bytes += source.len() as u64;
                self.heap.object(Body::Regex(source.into()))
            }
            "parseInt" => {
                let radix = arguments.get(1).map_or(Ok(0.0), |&radix| self.heap.number(radix))?;
                Value::Number(parse_int(&self.string(first)?, radix as u32))
            }
            "atob" => {
                let bytes = encoding::base64(&self.string(first)?);
                self.heap.text(bytes.into_iter().map(u16::from).collect())
            }
            "decodeURIComponent" => {
                let encoded = self.string(first)?;
                self.heap.text_of(&percent_decode_str(&encoded).decode_utf8().map_err(|_| Stop::Throw)?)
            }
            // A decoder asks `Function` for the global object, and falls back on `window` if that is forbidden.
            "Function" => return Err(Stop::Throw),
            _ => return Err(Stop::GiveUp),
        })
    }

    /// Calls a method that the language gives to a value.
    pub fn method(&mut self, object: Value, key: Value, arguments: &[Value]) -> Outcome {
        let name = self.string(key)?;
        let first = arguments.first().copied().unwrap_or(Value::Undefined);
        match (object, self.heap.body(object), name.as_str()) {
            (Value::Undefined | Value::Null, ..) => Err(Stop::Throw),
            (Value::Number(number), _, "toString") if first == Value::Number(16.0) => {
                Ok(self.heap.text_of(&format!("{:x}", number as u64)))
            }
            (_, _, "toString") if arguments.is_empty() => self.text(object).map(Value::Text),
            (Value::Text(text), ..) => self.method_of_string(text, &name, arguments),
            (_, Some(Body::Array(_)), _) => self.method_of_array(object, &name, arguments),
            (_, Some(Body::Regex(_)), "test") => Ok(Value::Bool(self.regex(object)?.is_match(&self.string(first)?))),
            (_, Some(Body::Regex(_)), "exec") => {
                if self.regex(object)?.is_match(&self.string(first)?) {
                    Err(Stop::GiveUp)
                } else {
                    Ok(Value::Null)
                }
            }
            _ => Err(Stop::GiveUp),
        }
    }

    fn regex(&mut self, value: Value) -> Outcome<Regex> {
        self.spend(REGEX_STEPS)?;
        let Some(Body::Regex(source)) = self.heap.body(value) else { return Err(Stop::GiveUp) };
        // In JavaScript, a brace that starts no count and a bracket inside a class stand for themselves.
        let build = |source: &str| RegexBuilder::new(source).size_limit(1 << 18).build();
        let source = source.replace(r"\w", "[[:word:]]");
        build(&source).or_else(|_| build(&source.replace('{', r"\{").replace("[]", r"\[]"))).map_err(|_| Stop::GiveUp)
    }

    fn method_of_string(&mut self, text: Text, name: &str, arguments: &[Value]) -> Outcome {
        let (whole, length) = (Value::Text(text), f64::from(text.length));
        let argument = |index: usize| arguments.get(index).copied().filter(|value| *value != Value::Undefined);
        let number = |index, default| argument(index).map_or(Ok(default), |value| self.heap.number(value));
        let first = argument(0).unwrap_or(Value::Undefined);
        Ok(match name {
            "charAt" | "charCodeAt" => {
                let unit =
                    Value::Number(number(0, 0.0)?).index().and_then(|index| self.heap.units(text).get(index).copied());
                if name == "charAt" {
                    self.heap.text(unit.into_iter().collect())
                } else {
                    Value::Number(unit.map_or(f64::NAN, f64::from))
                }
            }
            "slice" | "substring" => {
                let place =
                    |at: f64| (if at < 0.0 && name == "slice" { at + length } else { at }).clamp(0.0, length) as usize;
                let units = self
                    .heap
                    .units(text)
                    .get(place(number(0, 0.0)?)..place(number(1, length)?))
                    .unwrap_or_default()
                    .to_vec();
                self.heap.text(units)
            }
            "indexOf" if arguments.len() == 1 => {
                let wanted = self.text(first)?;
                self.spend(text.length as usize * wanted.length.max(1) as usize / 16)?;
                let (units, wanted) = (self.heap.units(text), self.heap.units(wanted));
                let found = if wanted.is_empty() {
                    Some(0)
                } else {
                    units.windows(wanted.len()).position(|part| part == wanted)
                };
                Value::Number(found.map_or(-1.0, |at| at as f64))
            }
            "split" => {
                let (whole, separator) = (self.string(whole)?, self.string(first)?);
                self.spend(whole.len())?;
                let parts = whole.split(&separator).filter(|part| !separator.is_empty() || !part.is_empty());
                let parts = parts.map(|part| self.heap.text_of(part)).collect();
                self.heap.object(Body::Array(parts))
            }
            // Decoders only strip the padding of base64 with it. The flags of a regular expression are not known here.
            "replace" if argument(1).is_some_and(|replacement| matches!(replacement, Value::Text(_))) => {
                let (regex, string, replacement) =
                    (self.regex(first)?, self.string(whole)?, self.string(arguments[1])?);
                match regex.find_iter(&string).take(2).count() {
                    0 => whole,
                    1 => self.heap.text_of(&regex.replace(&string, regex::NoExpand(&replacement))),
                    _ => return Err(Stop::GiveUp),
                }
            }
            _ => return Err(Stop::GiveUp),
        })
    }

    fn method_of_array(&mut self, array: Value, name: &str, arguments: &[Value]) -> Outcome {
        self.heap.bytes += 16 * arguments.len() as u64;
        let items = self.heap.items(array).ok_or(Stop::GiveUp)?;
        Ok(match name {
            "shift" => items.pop_front().unwrap_or(Value::Undefined),
            "pop" => items.pop_back().unwrap_or(Value::Undefined),
            "push" => {
                items.extend(arguments);
                Value::Number(items.len() as f64)
            }
            "reverse" => {
                items.make_contiguous().reverse();
                let length = items.len();
                self.spend(length / 4).map(|()| array)?
            }
            "join" => {
                let (items, separator) = (items.clone(), arguments.first().copied());
                let separator = separator.unwrap_or_else(|| self.heap.text_of(","));
                let mut joined = self.heap.text(Vec::new());
                for (index, item) in items.into_iter().enumerate() {
                    self.spend(2)?;
                    joined = if index == 0 { joined } else { self.binary(BinaryOp::Add, joined, separator)? };
                    joined = self.binary(BinaryOp::Add, joined, item)?;
                }
                joined
            }
            _ => return Err(Stop::GiveUp),
        })
    }
}
