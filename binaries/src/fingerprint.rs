//! Hashes a function or variable together with all that it refers to, whatever their addresses.
//!
//! Fingerprints only inform, so the hash is a fast one, and code that cannot be followed has none and is no error.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use xxhash_rust::xxh3::Xxh3Default;

use crate::limits::Budget;

/// What following one reference costs, in bytes of a budget.
const EDGE_COST: usize = 16;

/// The work that may go into the fingerprints of an image of that size.
pub(crate) fn budget_for(image: &[u8]) -> Budget {
    Budget::new(64 * image.len() as u64)
}

#[derive(Default)]
pub(crate) struct Hasher(Xxh3Default);

impl Hasher {
    pub(crate) fn number(&mut self, number: u64) -> &mut Self {
        self.0.update(&number.to_le_bytes());
        self
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as u64);
        self.0.update(bytes);
        self
    }

    pub(crate) fn finish(&self) -> u64 {
        self.0.digest()
    }

    pub(crate) fn text(&self) -> String {
        format!("{:016x}", self.finish())
    }
}

/// A function or variable: a hash of its own content, and what it refers to, in order.
pub(crate) struct Node<K> {
    pub(crate) hash: u64,
    pub(crate) edges: Vec<K>,
}

/// Describes each node once, however many kernels reach it.
pub(crate) struct Graph<'a, K, F> {
    describe: F,
    nodes: HashMap<K, Node<K>>,
    budget: &'a Budget,
}

impl<'a, K: Copy + Eq + Hash, F: Fn(K) -> Option<Node<K>>> Graph<'a, K, F> {
    pub(crate) fn new(budget: &'a Budget, describe: F) -> Self {
        Self {
            describe,
            nodes: HashMap::new(),
            budget,
        }
    }

    /// Hashes all that `start` reaches. Nodes are numbered as they are met, so cycles end and addresses do not matter.
    pub(crate) fn reach(&mut self, start: K) -> Option<Hasher> {
        let mut hasher = Hasher::default();
        let mut order = vec![start];
        let mut numbers = HashMap::from([(start, 0)]);
        let mut next = 0;
        while let Some(&key) = order.get(next) {
            next += 1;
            let node = match self.nodes.entry(key) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert((self.describe)(key)?),
            };
            self.budget.spend(EDGE_COST * node.edges.len()).ok()?;
            hasher.number(node.hash).number(node.edges.len() as u64);
            for &edge in &node.edges {
                hasher.number(*numbers.entry(edge).or_insert_with(|| {
                    order.push(edge);
                    order.len() as u64 - 1
                }));
            }
        }
        Some(hasher)
    }

    /// One hash of several nodes and all that they reach, in whatever order they come. `None` if there are none.
    pub(crate) fn reach_all(&mut self, starts: impl Iterator<Item = K>) -> Option<String> {
        let hashes = starts.map(|start| Some(self.reach(start)?.finish()));
        let mut hashes = hashes.collect::<Option<Vec<_>>>()?;
        hashes.sort_unstable();
        let mut hasher = Hasher::default();
        for &hash in &hashes {
            hasher.number(hash);
        }
        (!hashes.is_empty()).then(|| hasher.text())
    }
}
