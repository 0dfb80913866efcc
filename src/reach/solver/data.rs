//! The tables of the solver. Everything refers to everything else by its index in one of them.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::js::summary::{ModuleSummary, ObjectKind, ReadMode, WriteMode};
use crate::reach::answer::{HopKind, OpeningKind, State};
use crate::reach::program::{Program, ScannedLoad};

/// Defines an id type that indexes one table of the solver.
macro_rules! table {
    ($id:ident, $item:ty, $field:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub u32);

        impl Index<$id> for Solver<'_> {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0 as usize]
            }
        }

        impl IndexMut<$id> for Solver<'_> {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.0 as usize]
            }
        }
    };
}

table!(SetId, Set, sets);
table!(TokenId, Token, tokens);
table!(FieldId, Field, fields);
table!(AccessId, Access, accesses);
table!(CallId, Call, calls);
table!(InstanceId, Instance, instances);
table!(ModuleId, Module, modules);

/// The end of a linked list.
pub const END: u32 = u32::MAX;

/// The set that always stays empty. It stands for `undefined`, and for a result that is not used.
pub const NOTHING: SetId = SetId(0);

/// Any value that has escaped, or that is Node's own.
pub const UNKNOWN: TokenId = TokenId(0);
/// The same, but known to come from Node, so that a function which is given to it counts as called.
pub const FOREIGN: TokenId = TokenId(1);
pub const ANY_STRING: TokenId = TokenId(2);
pub const ANY_NUMBER: TokenId = TokenId(3);
/// The names of the fields that gather something about an object: the values of all its properties, those of its numbered ones, the
/// names of its properties, and the names of its setters and implicit methods.
pub const ALL_VALUES: TokenId = TokenId(4);
pub const NUMBERED_VALUES: TokenId = TokenId(5);
pub const ALL_KEYS: TokenId = TokenId(6);
pub const IMPLICIT_KEYS: TokenId = TokenId(7);
/// The names of three properties with a meaning of their own.
pub const PROTO: TokenId = TokenId(8);
pub const PROTOTYPE: TokenId = TokenId(9);
pub const CONSTRUCTOR: TokenId = TokenId(10);

/// The module that holds the catalog's models.
pub const MODELS_MODULE: ModuleId = ModuleId(0);

pub struct Solver<'p> {
    pub program: &'p Program<'p>,
    /// The state that a function gets if it is reached now.
    pub phase: State,
    /// The steps that have been spent in all, and on separate copies of helper functions.
    pub work: u64,
    pub helper_work: u64,
    /// The number of large sets that one token may be in. It is halved whenever `work` passes `next_stage`.
    pub spread: u16,
    pub next_stage: u64,
    /// The number of instances of each function of each module.
    pub copies: FxHashMap<(ModuleId, u32), u32>,
    /// The calls that have an instance of their own, for each place in the program and each model.
    pub model_calls: FxHashMap<(Origin, TokenId), SmallVec<[CallId; 2]>>,

    pub sets: Vec<Set>,
    /// The storage behind the tokens of every set.
    pub pool: Vec<TokenId>,
    /// The members of the sets that are too large to search.
    pub members: FxHashSet<(SetId, TokenId)>,
    /// The storage behind the constraints of every set: each with the index of the next.
    pub constraints: Vec<(Constraint, u32)>,
    pub tokens: Vec<Token>,
    pub names: FxHashMap<Arc<str>, TokenId>,
    /// The text of each string token, by its index among the tokens.
    pub texts: FxHashMap<TokenId, Arc<str>>,
    pub fields: Vec<Field>,
    pub field_ids: FxHashMap<(TokenId, TokenId), FieldId>,
    /// The fields of each token that gather its other fields.
    pub gatherings: FxHashMap<TokenId, Vec<FieldId>>,
    pub accesses: Vec<Access>,
    pub calls: Vec<Call>,
    /// The storage behind the arguments of every call.
    pub arguments: Vec<SetId>,
    pub instances: Vec<Instance>,
    /// The instance of each function token for a call, a name, both or neither.
    pub instance_ids: FxHashMap<(TokenId, Option<CallId>, Option<TokenId>), InstanceId>,
    pub modules: Vec<Module>,
    /// The module of each file that has been loaded, by the file's index in the tree.
    pub module_ids: FxHashMap<usize, ModuleId>,
    /// What has been made from something else, so that it is made only once. The numbers are ids of the kinds that the tag names.
    pub derived: FxHashMap<(Derived, u32, u32), u32>,
    /// For each place that makes objects: how many it has made, and the last one.
    pub allocations: FxHashMap<AllocationSite, (u32, TokenId)>,
    pub host: Host,

    /// The instances whose steps are still to be turned into constraints.
    pub new_instances: VecDeque<InstanceId>,
    /// The sets that have tokens which their constraints have not seen.
    pub changed: VecDeque<SetId>,
    /// New constraints, each with a token that its set had already.
    pub pending: Vec<(Constraint, TokenId)>,
    /// What waits until nothing else is left to do, and what waits for the second phase.
    pub when_settled: Vec<Task>,
    pub in_second_phase: VecDeque<Task>,

    /// The pairs of a module and a file that it loads in a way that is understood.
    pub linked: FxHashSet<(ModuleId, usize)>,
    /// The reached functions of the project's own files whose strings have not been tried as names of modules.
    pub untried_strings: Vec<InstanceId>,
    pub edges: Vec<CallEdge>,
    pub openings: Vec<(Origin, OpeningKind, State)>,
}

/// A step of a function of a module, with the constructor that it calls, if any.
pub type AllocationSite = (ModuleId, u32, u32, TokenId);

/// A set of tokens, with the constraints that wait for them.
#[derive(Clone, Copy)]
pub struct Set {
    /// Where its tokens lie in [`Solver::pool`]. There is room for the next power of two.
    pub start: u32,
    pub len: u32,
    /// The number of tokens that its constraints have seen.
    pub done: u32,
    pub first_constraint: u32,
    /// The field whose value it is, or [`END`].
    pub field: u32,
    /// The number of its tokens that are strings or numbers.
    pub keys: u8,
    /// It never gains another token.
    pub is_constant: bool,
    pub has_unknown: bool,
    pub has_any_string: bool,
    pub escapes: bool,
    pub has_overflowed: bool,
}

pub struct Token {
    pub kind: TokenKind,
    /// The constant set that holds only this token.
    pub alone: SetId,
    /// The first of its fields, or [`END`].
    pub first_field: u32,
    /// The set of its prototypes, or [`NOTHING`] as long as it has only the usual one of its kind.
    pub prototypes: SetId,
    /// The place that makes it, or once it has escaped the place at which it did.
    pub origin: Origin,
    /// It is built in. Unknown code has it anyway, and what is stored in it escapes.
    pub is_host: bool,
    pub has_escaped: bool,
    pub is_inspected: bool,
    /// The number of large sets that it is in.
    pub large_sets: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Unknown,
    /// A string, number or symbol, which may be the name of a property.
    Key(KeyKind),
    Object(ObjectKind),
    /// The unchanged arguments of an instance, from a position on.
    Arguments(InstanceId, u32),
    /// A function of the module of `scope`, made in that instance.
    Function {
        scope: InstanceId,
        function: u32,
    },
    /// What `bind` made of the functions in `target`, with the arguments of that call.
    Bound {
        target: SetId,
        call: CallId,
    },
    Native(Native),
    /// The value of a property with this function as its getter, or as its setter.
    Getter(TokenId),
    Setter(TokenId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    AnyString,
    AnyNumber,
    Number,
    Name,
    /// Any string with a known start.
    Prefix,
    /// A property that no computed name can mean.
    Hidden,
    /// One of the fields that gather something about an object, such as [`ALL_VALUES`].
    Gathering,
}

/// The built-in functions that no model can describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Native {
    Call,
    Apply,
    Bind,
    /// The `require` of a module, or with none that of its caller.
    Require(Option<ModuleId>),
    CreateRequire,
}

/// One property of a token. Its set also has what the token inherits under that name.
pub struct Field {
    pub owner: TokenId,
    pub name: TokenId,
    pub values: SetId,
    /// The owner's next field, or [`END`].
    pub next: u32,
    /// Something is stored in it, by an assignment or otherwise.
    pub is_own: bool,
    pub is_assigned: bool,
    /// It is sure to exist, so it hides the prototypes' property of that name.
    pub is_certain: bool,
}

/// A step of an instance that is no model, as the place that something is blamed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub instance: InstanceId,
    /// The index of the step, or [`END`] for the start of the function.
    pub step: u32,
}

/// The origin of the calls that start the program. Its instance is the top level of the models.
pub const OUTSIDE: Origin = Origin { instance: InstanceId(0), step: END };

/// A use of a property of whatever objects are in some set.
#[derive(Clone, Copy)]
pub struct Access {
    pub key: SetId,
    pub action: Action,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub enum Action {
    Read {
        to: SetId,
        mode: ReadMode,
    },
    Write {
        value: SetId,
        mode: WriteMode,
    },
    Call(CallId),
    /// Copies the property to the objects in `to`.
    Copy {
        to: SetId,
        descriptors: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Call {
    /// Where its arguments lie in [`Solver::arguments`], and their number.
    pub start: u32,
    pub len: u32,
    /// The value of any further arguments.
    pub more: SetId,
    pub result: SetId,
    pub origin: Origin,
    pub depth: Depth,
    pub kind: HopKind,
    pub is_new: bool,
    /// How many times `call`, `apply` or `bind` have rearranged its arguments.
    pub rearranged: u8,
    /// How many helpers have an instance for it.
    pub copies: u8,
    /// One bit for each of its first arguments that is written as a callback.
    pub callbacks: u8,
}

/// The numbers of nested calls that have an instance of their own: of helpers alone, and of helpers and models.
#[derive(Clone, Copy, Default)]
pub struct Depth {
    pub helpers: u8,
    pub all: u8,
}

/// One analysis of a function, with its own sets for the function's slots.
#[derive(Clone, Copy)]
pub struct Instance {
    pub module: ModuleId,
    pub function: u32,
    /// The instance in which the function was made.
    pub scope: InstanceId,
    /// The set of its first slot. Those of the others follow.
    pub first_slot: u32,
    pub depth: Depth,
    /// For a model: the call that all its steps are blamed on.
    pub origin: Origin,
}

/// A file that has been loaded.
pub struct Module {
    /// Its index in the tree.
    pub file: usize,
    /// It has none if it is no code, or cannot be analysed.
    pub summary: Option<Arc<ModuleSummary>>,
    /// The token of each of the summary's texts.
    pub texts: Vec<TokenId>,
    /// What `require` gives for it, and what `import` gives.
    pub exports: SetId,
    pub namespace: SetId,
    /// The object that an ES module's exports are defined on.
    pub exports_object: TokenId,
    pub top_level: InstanceId,
    /// The state of each function. The first is that of the file.
    pub states: Vec<State>,
    /// The loads that the scan found, sorted by the function that they lie in.
    pub loads: Vec<(u32, ScannedLoad)>,
    /// The functions that it exports: each name with the module that declares the function, and its index there.
    pub exported: Vec<(Arc<str>, ModuleId, u32)>,
}

/// What is done with each token of a set.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Constraint {
    /// It is added to another set.
    Flow(SetId),
    /// It is the object of an access.
    Object(AccessId),
    /// It is the key of an access to this object.
    Key(AccessId, TokenId),
    /// It is the name of one of this object's properties, all of which an access copies.
    CopiedKey(AccessId, TokenId),
    /// It is the value of the property that an access reads or calls on this object.
    Value(AccessId, TokenId),
    /// The same, but an unknown value is passed over.
    KnownValue(AccessId, TokenId),
    /// It is the name of a property of this object, which is being printed.
    InspectedKey(TokenId),
    /// It is a prototype of this object.
    Prototype(TokenId),
    /// It is a prototype of the owner of this field.
    Inherit(FieldId),
    /// It is the name of a setter or an implicit method of this object.
    Implicit(TokenId),
    /// The names of its properties go to this set.
    Keys(SetId),
    /// It becomes a getter, or else a setter, in this set.
    Accessor {
        to: SetId,
        is_setter: bool,
    },
    /// It is called, with this set as `this`.
    Callee(CallId, SetId),
    /// It is the name that a call gives to a function which is analysed once for each name.
    KeyArgument {
        call: CallId,
        function: TokenId,
        this: SetId,
    },
    /// It is the list of arguments in `apply`, which is called on the functions in this set.
    Applied(CallId, SetId),
    /// Its elements, or what it resolves to, are the result of this call.
    Elements(CallId),
    Awaited(CallId),
    /// It is the `then` of this awaited object.
    Then(CallId, TokenId),
    /// It is the specifier of a load from this module.
    Specifier {
        call: CallId,
        from: ModuleId,
        is_import: bool,
    },
    /// It is given to a foreign function.
    Callback(Origin),
    Escape(Origin),
    Inspect,
}

/// Work that is put off.
pub enum Task {
    Constrain(SetId, Constraint),
    Add(SetId, TokenId),
    Escape(TokenId),
    WhenSettled(Box<Task>),
    /// The first set flows to the second if the third is empty.
    Unless {
        value: SetId,
        to: SetId,
        given: SetId,
    },
    /// What is stored under an unknown name flows to a named field: now if that is empty, and else in the second phase.
    Spread {
        wildcard: SetId,
        field: FieldId,
    },
    /// The function is called without a name if the set of its names is empty.
    CallUnless {
        call: CallId,
        function: TokenId,
        this: SetId,
        names: SetId,
    },
    /// A method that the language calls by itself.
    CallImplicit(TokenId, TokenId),
    /// A file is started as a worker or a process of its own.
    Start(Origin, usize),
    /// A file that fits a pattern is loaded.
    Link {
        call: CallId,
        from: ModuleId,
        file: usize,
        is_import: bool,
    },
    /// A file is loaded in a way that is not understood, unless the module is known to load it.
    LoadUnlessLinked {
        origin: Origin,
        from: ModuleId,
        file: usize,
    },
}

/// The tags of [`Solver::derived`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Derived {
    Accessor,
    Applied,
    AppliedInOrder,
    Bound,
    BoundCall,
    CalledBack,
    Connected,
    ComputedLoad,
    CopiedKey,
    Constructed,
    Exported,
    ForeignCall,
    Imported,
    Inherited,
    Instance,
    ObjectOfFile,
    Overflowed,
    OwnInstance,
    PrimitiveAccess,
    Require,
    Setter,
    Shifted,
    WildcardAccess,
}

/// The tokens of the built-in objects that the solver itself needs.
#[derive(Default)]
pub struct Host {
    /// Every built-in object and function by its dotted name in the catalog. The global object has the empty name.
    pub named: FxHashMap<String, TokenId>,
    /// What a member that is not listed gives, for the objects that have such members.
    pub other_members: FxHashMap<TokenId, TokenId>,
    pub implicit: FxHashSet<TokenId>,
    /// The hidden properties that are an empty object from the start.
    pub tables: Vec<TokenId>,
    /// The constructors for which `new` gives only what they return.
    pub factories: FxHashSet<TokenId>,
    /// The constructors that make one token for each file.
    pub one_for_each_file: FxHashSet<TokenId>,
    pub when_inspected: Vec<TokenId>,
    pub well_known: Option<WellKnown>,
}

#[derive(Clone, Copy)]
pub struct WellKnown {
    pub global: TokenId,
    pub promise: TokenId,
    pub object_prototype: TokenId,
    pub array_prototype: TokenId,
    pub function_prototype: TokenId,
    pub string_prototype: TokenId,
    pub promise_prototype: TokenId,
    pub iterator_prototype: TokenId,
    pub regex_prototype: TokenId,
    /// The models that iterate over an object and wait for a thenable.
    pub iterate: TokenId,
    pub thenable: TokenId,
    /// The names `then` and the hidden `value`.
    pub then: TokenId,
    pub value: TokenId,
}

/// A call from one instance to another. Neither is a model.
#[derive(Clone, Copy)]
pub struct CallEdge {
    pub from: Origin,
    pub to: InstanceId,
    pub kind: HopKind,
    /// It was found in the first phase.
    pub is_known: bool,
}

/// What the solver has found.
pub struct Solution {
    pub modules: Vec<Module>,
    pub instances: Vec<Instance>,
    pub edges: Vec<CallEdge>,
    pub openings: Vec<(Origin, OpeningKind, State)>,
    /// The indices of the entries that name an export which has no value.
    pub idle_entries: Vec<usize>,
    /// The budget ran out, so functions that seem unreached may not be.
    pub is_cut_short: bool,
}
