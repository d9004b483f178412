//! Reads the keys of `targets` that declare a back end, such as Vulkan, for which Weft has no catalog.

use super::Reader;
use super::targets::MAX_LISTED;
use crate::diagnostic::Mark;
use crate::pipeline::{Backend, CudaOutput, ListedArch, Platform};
use crate::selector::yields_to_own_names;
use crate::text::{quoted, suggest};
use crate::yaml::{Entry, Node};
use crate::{CodeKind, Selector, Vendor, catalog};

pub(super) const KEYS: [&str; 8] = [
    "backend", "archs", "code", "gpus", "when", "env", "image", "runs_on",
];
pub(super) const ARCH_KEYS: [&str; 2] = ["name", "build_only"];
const MAX_BACKENDS: usize = 32;

/// Any other key that is no vendor's is taken for a mistake.
pub(super) fn is_declared(entry: &Entry) -> bool {
    let says_so = entry.value.get("backend").and_then(Node::boolean) == Some(true);
    says_so
        && !entry
            .key
            .parse()
            .is_ok_and(|vendor| Vendor::ON_LINUX.contains(&vendor))
}

impl Reader {
    /// Makes the names of back ends, and of their architectures, known to selectors and to `when.code`.
    pub(super) fn learn_backends(&mut self, targets: Option<&Node>) {
        let entries = targets.into_iter().flat_map(Node::entries);
        for (position, entry) in entries.filter(|entry| is_declared(entry)).enumerate() {
            if position == MAX_BACKENDS {
                let message = format!("there are more than the limit of {MAX_BACKENDS} back ends");
                return self.error(entry.at, message, "use fewer");
            }
            self.claim_name(&entry.key, entry.at, "a back end");
            if entry.value.get("code").is_some() {
                self.backends_with_code.push(entry.key.to_string());
            }
            let archs = entry.value.get("archs").map_or(&[][..], Node::items);
            for node in archs
                .iter()
                .take(MAX_LISTED)
                .map(|arch| arch.get("name").unwrap_or(arch))
            {
                if let Some(name) = node.text().filter(|name| *name != &*entry.key) {
                    self.claim_name(name, node.at, "a back end's architecture");
                }
            }
        }
    }

    /// Such a name heads a column of results and is a selector, so it must mean nothing else.
    fn claim_name(&mut self, name: &str, at: Mark, what: &str) {
        self.check_name(name, at, what);
        let is_built_in = name.parse::<Selector>().is_ok()
            || name.parse::<CodeKind>().is_ok()
            || catalog::parse(name).is_some()
            || Vendor::from_toolkit_name(name).is_some()
            || ["not", "or", "base", "probe"].contains(&name.to_lowercase().as_str());
        if (is_built_in && !yields_to_own_names(name))
            || !self.vocabulary.backends.insert(name.to_owned())
        {
            let message = format!(
                "{} already means something else, so it cannot be the name of {what}",
                quoted(name)
            );
            self.error(
                at,
                message,
                "use another name, such as one that starts with the back end's",
            );
        }
    }

    pub(super) fn backend(&mut self, entry: &Entry) -> Option<(Platform, Vec<ListedArch>)> {
        let (node, name) = (&entry.value, entry.key.to_string());
        self.vocabulary.backends.get(&name)?;
        self.map(node, "a back end", &KEYS);
        let mut archs: Vec<ListedArch> = Vec::new();
        for item in node
            .get("archs")
            .map_or(&[][..], |archs| self.listed(archs, "archs"))
        {
            match self.backend_arch(item) {
                Some(arch) if archs.iter().any(|earlier| earlier.name == arch.name) => {
                    self.error(
                        item.at,
                        format!("{} is listed twice", quoted(&arch.name)),
                        "remove one of the two",
                    );
                }
                arch => archs.extend(arch),
            }
        }
        if archs.is_empty() {
            archs.push(listed(entry.at, &name, false));
        }
        let backend = Backend {
            code: node
                .get("code")
                .map(|globs| self.path_globs(globs))
                .unwrap_or_default(),
            gpu_vendors: node
                .get("gpus")
                .map(|vendors| self.gpu_vendors(vendors))
                .unwrap_or_default(),
            name,
        };
        Some((Platform::Backend(backend), archs))
    }

    fn backend_arch(&mut self, node: &Node) -> Option<ListedArch> {
        if let Some(name) = node.text() {
            return Some(listed(node.at, name, false));
        }
        self.map(node, "a back end's architecture", &ARCH_KEYS)
            .then_some(())?;
        let name = self.required(node, "an architecture", "name", "NAME")?;
        let build_only = self.flag(node, "build_only").unwrap_or(false);
        Some(listed(name.at, self.text(name)?, build_only))
    }

    fn gpu_vendors(&mut self, node: &Node) -> Vec<Vendor> {
        let mut vendors = Vec::new();
        for item in node.items() {
            match self.text(item).map(|text| (text, text.parse::<Vendor>())) {
                Some((_, Ok(vendor))) => vendors.push(vendor),
                Some(("any", _)) => vendors.extend(Vendor::ON_LINUX),
                Some((text, _)) => {
                    let help = suggest(
                        text,
                        Vendor::ALL.map(Vendor::as_str).into_iter().chain(["any"]),
                    );
                    self.error(
                        item.at,
                        format!("unknown vendor {} for a back end's `gpus`", quoted(text)),
                        help,
                    );
                }
                None => {}
            }
        }
        vendors.sort();
        vendors.dedup();
        vendors
    }
}

fn listed(at: Mark, name: &str, build_only: bool) -> ListedArch {
    ListedArch {
        at,
        name: name.to_owned(),
        arch: None,
        like: None,
        build_only,
        output: CudaOutput::MachineCode,
    }
}
