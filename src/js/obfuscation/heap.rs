//! The values that the evaluator computes with. They live in tables, so that all of them can be saved and restored at once.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::js::ir::{Atom, FuncId, NodeId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    Text(Text),
    Object(ObjectId),
}

/// A string, as the first units of a buffer. Appending to a string that fills its buffer needs no copy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Text {
    buffer: u32,
    pub length: u32,
}

pub(super) type ObjectId = u32;
pub(super) type FrameId = u32;

#[derive(Clone)]
pub(super) struct Object {
    pub body: Body,
    pub properties: FxHashMap<Atom, Value>,
    pub prototype: Option<ObjectId>,
}

#[derive(Clone)]
pub(super) enum Body {
    Plain,
    Array(VecDeque<Value>),
    /// A function of the file, with the frame that it was made in.
    Closure(FuncId, FrameId),
    Regex(Atom),
    /// Something of the language or the host, by its name, such as `String.fromCharCode`. The global object has the empty name.
    Builtin(Atom),
}

/// The variables of one call.
#[derive(Clone)]
pub(super) struct Frame {
    pub func: FuncId,
    pub parent: Option<FrameId>,
    pub slots: Vec<Option<Value>>,
    pub this: Value,
    /// The arguments. A frame without any stands for every call of its function, and computes its constants when they are read.
    pub arguments: Option<Vec<Value>>,
}

/// Why the evaluation of a node has no value.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    Break,
    Continue,
    Return(Value),
    /// An exception, which the code may catch.
    Throw,
    /// The code does what the evaluator does not know, or the budget has ended.
    GiveUp,
}

pub(super) type Outcome<T = Value> = Result<T, Stop>;

#[derive(Clone, Default)]
pub(super) struct Heap {
    buffers: Vec<Vec<u16>>,
    pub objects: Vec<Object>,
    pub frames: Vec<Frame>,
    /// The one frame of each function that stands for all its calls.
    pub shared_frames: FxHashMap<FuncId, FrameId>,
    pub literals: FxHashMap<NodeId, Value>,
    /// About how many bytes have been allocated. Nothing is freed but by restoring a saved heap.
    pub bytes: u64,
}

impl Heap {
    pub fn text(&mut self, units: Vec<u16>) -> Value {
        self.bytes += 32 + 2 * units.len() as u64;
        let text = Text { buffer: self.buffers.len() as u32, length: units.len() as u32 };
        self.buffers.push(units);
        Value::Text(text)
    }

    pub fn text_of(&mut self, text: &str) -> Value {
        self.text(text.encode_utf16().collect())
    }

    pub fn units(&self, text: Text) -> &[u16] {
        &self.buffers[text.buffer as usize][..text.length as usize]
    }

    pub fn string(&self, text: Text) -> String {
        String::from_utf16_lossy(self.units(text))
    }

    pub fn concat(&mut self, left: Text, right: Text) -> Value {
        let tail = self.units(right).to_vec();
        if self.buffers[left.buffer as usize].len() != left.length as usize {
            return self.text([self.units(left), &tail].concat());
        }
        self.bytes += 2 * tail.len() as u64;
        self.buffers[left.buffer as usize].extend(tail);
        Value::Text(Text { length: left.length + right.length, ..left })
    }

    pub fn object(&mut self, body: Body) -> Value {
        self.bytes += 100 + if let Body::Array(items) = &body { 16 * items.len() as u64 } else { 0 };
        self.objects.push(Object { body, properties: FxHashMap::default(), prototype: None });
        Value::Object(self.objects.len() as ObjectId - 1)
    }

    pub fn body(&self, value: Value) -> Option<&Body> {
        if let Value::Object(id) = value { Some(&self.objects[id as usize].body) } else { None }
    }

    pub fn items(&mut self, value: Value) -> Option<&mut VecDeque<Value>> {
        let Value::Object(id) = value else { return None };
        if let Body::Array(items) = &mut self.objects[id as usize].body { Some(items) } else { None }
    }

    pub fn frame(&mut self, frame: Frame) -> FrameId {
        self.bytes += 100 + 16 * (frame.slots.len() + frame.arguments.as_ref().map_or(0, Vec::len)) as u64;
        self.frames.push(frame);
        self.frames.len() as FrameId - 1
    }

    /// Converts a primitive value to a number.
    pub fn number(&self, value: Value) -> Outcome<f64> {
        Ok(match value {
            Value::Number(number) => number,
            Value::Undefined => f64::NAN,
            Value::Null => 0.0,
            Value::Bool(flag) => f64::from(u8::from(flag)),
            Value::Text(text) if text.length > 64 => f64::NAN,
            Value::Text(text) => {
                let text = self.string(text);
                match text.trim().strip_prefix("0x") {
                    Some(digits) => u64::from_str_radix(digits, 16).map_or(f64::NAN, |number| number as f64),
                    None if text.trim().is_empty() => 0.0,
                    None => text.trim().parse().ok().filter(|number: &f64| number.is_finite()).unwrap_or(f64::NAN),
                }
            }
            Value::Object(_) => return Err(Stop::GiveUp),
        })
    }
}

impl Value {
    pub fn is_truthy(self) -> bool {
        match self {
            Self::Undefined | Self::Null => false,
            Self::Bool(flag) => flag,
            Self::Number(number) => number != 0.0 && !number.is_nan(),
            Self::Text(text) => text.length > 0,
            Self::Object(_) => true,
        }
    }

    /// Returns the value as the index of an array or a string.
    pub fn index(self) -> Option<usize> {
        match self {
            Self::Number(number) if number >= 0.0 && number.fract() == 0.0 => Some(number as usize),
            _ => None,
        }
    }
}
