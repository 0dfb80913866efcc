//! Builds the answer from the solver's solution: the state of each function, and the shortest path to it.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::answer::{File, Function, Hop, HopKind, Opening, State};
use super::program::Program;
use super::solver::{CallEdge, InstanceId, Origin, Solution};
use crate::js::summary::ModuleSummary;
use crate::record::Position;

/// The files that can load, with the calls between their functions.
pub(super) struct Graph {
    /// They are sorted by path.
    pub files: Vec<File>,
    pub openings: Vec<Opening>,
    /// One node for each instance of a function. A helper has several, so that a path never enters it from one caller and leaves it
    /// for what another caller gave it.
    nodes: Vec<Node>,
    /// The known calls and loads, sorted by their target.
    known_calls: Vec<KnownCall>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct KnownCall {
    to: u32,
    from: u32,
    position: Option<Position>,
}

/// A known call or load from one file to another, which leads on to one of the places that were asked about.
pub(crate) struct Caller<'g> {
    pub from: &'g File,
    pub position: Option<Position>,
    pub to: &'g File,
    /// The index of that place.
    pub target: usize,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The index of its file, and that of its function unless it is the top level.
    place: Option<(u32, Option<u32>)>,
    /// The last step of the shortest path to it.
    arrival: Option<Arrival>,
}

#[derive(Clone, Copy)]
struct Arrival {
    from: u32,
    position: Option<Position>,
    kind: HopKind,
    is_known: bool,
}

impl Graph {
    pub fn new(program: &Program, solution: &Solution) -> Self {
        let mut modules: Vec<_> = (1..solution.modules.len()).collect();
        modules.sort_by_key(|&module| solution.modules[module].file);
        let mut files = Vec::new();
        // For each module: the index of its file, and that of each of its functions in the file's list.
        let mut places = vec![None; solution.modules.len()];
        for index in modules {
            let module = &solution.modules[index];
            let (file, listed) =
                file(&program.tree.files()[module.file].path, module.summary.as_deref(), &module.states);
            places[index] = Some((files.len() as u32, listed));
            files.push(file);
        }
        let place = |module: u32, function: u32| {
            places[module as usize].as_ref().map(|(file, listed)| (*file, listed[function as usize]))
        };
        let nodes = solution
            .instances
            .iter()
            .map(|instance| Node { place: place(instance.module.0, instance.function), arrival: None });
        let known = solution.edges.iter().filter(|edge| edge.is_known);
        let mut known_calls: Vec<_> = known
            .map(|edge| KnownCall {
                to: edge.to.0,
                from: edge.from.instance.0,
                position: position(solution, edge.from),
            })
            .collect();
        known_calls.sort_unstable();
        for (module, own) in solution.modules.iter().zip(&places) {
            for (name, declaring, function) in &module.exported {
                if let (Some((own, _)), Some((file, Some(function)))) = (own, place(declaring.0, *function)) {
                    files[*own as usize].exports.push((name.clone(), file, function));
                }
            }
        }
        let mut graph = Self { files, openings: Vec::new(), nodes: nodes.collect(), known_calls };
        graph.find_paths(solution);
        for &(origin, kind, state) in &solution.openings {
            if let Some((file, _)) = graph.nodes[origin.instance.0 as usize].place {
                let path = graph.files[file as usize].path.clone();
                graph.openings.push(Opening { state, path, position: position(solution, origin), kind });
            }
        }
        graph
            .openings
            .sort_by(|a, b| (&a.path, a.position, a.kind, a.state).cmp(&(&b.path, b.position, b.kind, b.state)));
        graph.openings.dedup_by(|a, b| (&a.path, a.position, a.kind) == (&b.path, b.position, b.kind));
        graph.openings.sort();
        graph
    }

    /// Searches breadth-first from the entries: along the known calls first, and then along all.
    fn find_paths(&mut self, solution: &Solution) {
        let mut edges: Vec<&CallEdge> = solution.edges.iter().collect();
        edges.sort_by_key(|edge| edge.from.instance);
        let from = |instance: InstanceId| {
            edges[edges.partition_point(|edge| edge.from.instance < instance)..]
                .iter()
                .take_while(move |edge| edge.from.instance == instance)
        };
        let mut order = vec![InstanceId(0)];
        for only_known in [true, false] {
            let mut pending = VecDeque::from(order.clone());
            while let Some(instance) = pending.pop_front() {
                for edge in from(instance).filter(|edge| edge.is_known || !only_known) {
                    let node = &mut self.nodes[edge.to.0 as usize];
                    if node.arrival.is_none() {
                        let position = position(solution, edge.from);
                        node.arrival =
                            Some(Arrival { from: instance.0, position, kind: edge.kind, is_known: edge.is_known });
                        pending.push_back(edge.to);
                        order.push(edge.to);
                    }
                }
            }
        }
        for (rank, InstanceId(node)) in (0..).zip(order) {
            let Some((file, function)) = self.nodes[node as usize].place else { continue };
            let file = &mut self.files[file as usize];
            file.rank = file.rank.min(rank);
            function.map_or(&mut file.node, |function| &mut file.functions[function as usize].node).get_or_insert(node);
        }
    }

    /// Walks the known calls backwards from some places, the nearest first, and returns those that go from one file to another. It
    /// follows such a call only if `follows` accepts its two files.
    pub fn callers(&self, targets: &[(&str, Position)], follows: impl Fn(&File, &File) -> bool) -> Vec<Caller<'_>> {
        let mut wanted = FxHashMap::default();
        for (target, &(path, position)) in targets.iter().enumerate() {
            if let Ok(file) = self.files.binary_search_by(|file| file.path.as_str().cmp(path)) {
                wanted.entry((file as u32, self.files[file].index_at(position))).or_insert(target);
            }
        }
        let mut is_seen = vec![false; self.nodes.len()];
        let mut pending = VecDeque::new();
        for (index, node) in self.nodes.iter().enumerate() {
            if let Some(&target) = node.place.and_then(|place| wanted.get(&place)) {
                is_seen[index] = true;
                pending.push_back((index as u32, target));
            }
        }
        let mut callers = Vec::new();
        while let Some((node, target)) = pending.pop_front() {
            let Some((to, _)) = self.place(node) else { continue };
            let calls = &self.known_calls[self.known_calls.partition_point(|call| call.to < node)..];
            for call in calls.iter().take_while(|call| call.to == node) {
                let Some((from, _)) = self.place(call.from) else { continue };
                let is_same_file = std::ptr::eq(from, to);
                if is_seen[call.from as usize] || !is_same_file && !follows(from, to) {
                    continue;
                }
                is_seen[call.from as usize] = true;
                pending.push_back((call.from, target));
                if !is_same_file {
                    callers.push(Caller { from, position: call.position, to, target });
                }
            }
        }
        callers
    }

    /// Returns the file and the function of a node.
    pub fn place(&self, node: u32) -> Option<(&File, Option<&Function>)> {
        let (file, function) = self.nodes[node as usize].place?;
        let file = &self.files[file as usize];
        Some((file, function.map(|function| &file.functions[function as usize])))
    }

    /// Returns the shortest path from an entry to a node.
    pub fn path(&self, node: Option<u32>) -> Vec<Hop> {
        let mut hops = Vec::new();
        let mut next = node;
        while let Some((node, Some(arrival))) = next.map(|node| (node, self.nodes[node as usize].arrival)) {
            let Some((file, function)) = self.place(node) else { break };
            let from = self.place(arrival.from).map(|(file, _)| file.path.clone());
            let kind = if from.is_none() && arrival.is_known { HopKind::Entry } else { arrival.kind };
            let (name, start) =
                (function.and_then(|function| function.name.clone()), function.map(|function| function.start));
            hops.push(Hop {
                kind,
                from,
                position: arrival.position,
                path: file.path.clone(),
                name,
                start,
                known: arrival.is_known,
            });
            next = Some(arrival.from);
        }
        hops.reverse();
        hops
    }
}

/// Returns a file all of whose functions have one state.
pub(super) fn file_in_state(path: &str, summary: Option<&ModuleSummary>, state: State) -> File {
    file(path, summary, &vec![state; summary.map_or(1, |summary| summary.functions.len())]).0
}

/// Returns a file with its functions, and for each function of its summary the index under which it is listed. One that has no
/// span is not listed, and counts as the function around it.
fn file(path: &str, summary: Option<&ModuleSummary>, states: &[State]) -> (File, Vec<Option<u32>>) {
    let all = summary.map_or(&[][..], |summary| &summary.functions);
    let mut order: Vec<_> =
        all.iter().enumerate().filter_map(|(index, function)| Some((function.span?, index))).collect();
    order.sort_unstable_by_key(|&((start, _), index)| (start, index));
    let mut listed = vec![None; states.len()];
    for (place, &(_, index)) in (0..).zip(&order) {
        listed[index] = Some(place);
    }
    for (index, function) in all.iter().enumerate().skip(1) {
        listed[index] = listed[index].or(listed[function.parent as usize]);
    }
    let function = |&((start, end), index): &((Position, Position), usize)| {
        let parent = listed[all[index].parent as usize];
        Function { name: all[index].name.clone(), start, end, state: states[index], parent, node: None }
    };
    let functions = order.iter().map(function).collect();
    (
        File { path: path.to_owned(), state: states[0], functions, node: None, rank: u32::MAX, exports: Vec::new() },
        listed,
    )
}

/// Returns the position of a step, or else of the start of its function.
fn position(solution: &Solution, origin: Origin) -> Option<Position> {
    let instance = solution.instances[origin.instance.0 as usize];
    let function =
        &solution.modules[instance.module.0 as usize].summary.as_ref()?.functions[instance.function as usize];
    function.positions.get(origin.step as usize).copied().or(function.span.map(|(start, _)| start))
}
