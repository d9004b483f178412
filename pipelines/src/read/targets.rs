//! Reads `targets`.

use super::{Reader, backends};
use crate::catalog::{self, Arch};
use crate::diagnostic::Mark;
use crate::pipeline::{CudaOutput, ListedArch, Platform, VendorTargets};
use crate::text::{nearest, quoted, suggest};
use crate::yaml::{Entry, Node};
use crate::{Vendor, Version};

pub(super) const VENDOR_KEYS: [&str; 6] = ["archs", "toolkits", "when", "env", "image", "runs_on"];
pub(super) const ARCH_KEYS: [&str; 3] = ["name", "like", "build_only"];
pub(super) const MAX_LISTED: usize = 256;
const MAX_VERSION_BYTES: usize = 32;

impl Reader {
    pub(super) fn targets(&mut self, node: Option<&Node>) -> Vec<VendorTargets> {
        let mut all: Vec<VendorTargets> = Vec::new();
        for entry in self.named(node, "`targets`", "targets: {nvidia: {archs: [sm_80]}}") {
            let Some(targets) = self.vendor_targets(entry) else {
                continue;
            };
            if all.iter().any(|earlier| earlier.name() == targets.name()) {
                self.error(
                    entry.at,
                    format!("duplicate key `{}`", targets.name()),
                    "join the two into one",
                );
            } else {
                all.push(targets);
            }
        }
        all
    }

    fn vendor(&mut self, entry: &Entry) -> Option<(Platform, Vec<ListedArch>)> {
        let Ok(vendor) = entry.key.parse::<Vendor>() else {
            let meant =
                Vendor::from_toolkit_name(&entry.key).map_or(&*entry.key, |vendor| vendor.as_str());
            let vendors = Vendor::ALL.map(Vendor::as_str);
            let mut help = suggest(meant, vendors);
            if nearest(meant, vendors).is_none() {
                help += "; or add `backend: true` to declare a back end of your own";
            }
            return self.refuse(
                entry.at,
                format!("unknown vendor {}", quoted(&entry.key)),
                help,
            );
        };
        let (node, what) = (&entry.value, format!("`targets.{vendor}`"));
        self.map(node, &what, &VENDOR_KEYS).then_some(())?;
        let archs = self.required(node, &what, "archs", "[NAME, ...]");
        let archs = archs.map(|archs| self.archs(vendor, archs));
        Some((Platform::Vendor(vendor), archs.unwrap_or_default()))
    }

    fn vendor_targets(&mut self, entry: &Entry) -> Option<VendorTargets> {
        let (node, is_backend) = (&entry.value, backends::is_declared(entry));
        let (platform, archs) = if is_backend {
            self.backend(entry)?
        } else {
            self.vendor(entry)?
        };
        Some(VendorTargets {
            platform,
            archs,
            toolkits: node
                .get("toolkits")
                .filter(|_| !is_backend)
                .map(|toolkits| self.toolkits(toolkits))
                .unwrap_or_default(),
            when: node.get("when").map(|when| self.when(when)),
            env: self.env(node.get("env")),
            image: node
                .get("image")
                .and_then(|image| self.image(image, Self::template)),
            runs_on: node
                .get("runs_on")
                .map(|tags| self.templates(tags))
                .unwrap_or_default(),
        })
    }

    pub(super) fn listed<'a>(&mut self, node: &'a Node, key: &str) -> &'a [Node] {
        if node.items().len() > MAX_LISTED {
            self.error(
                node.at,
                format!("`{key}` lists more than the limit of {MAX_LISTED}"),
                "list fewer",
            );
            return &[];
        }
        node.items()
    }

    fn archs(&mut self, vendor: Vendor, node: &Node) -> Vec<ListedArch> {
        if node.items().is_empty() {
            self.report.warn(
                node.at,
                format!("{} lists no architecture", vendor.title()),
                "add one, or remove it",
            );
        }
        let mut archs: Vec<ListedArch> = Vec::new();
        for item in self.listed(node, "archs") {
            let Some(listed) = self.listed_arch(vendor, item) else {
                continue;
            };
            let repeats = |earlier: &&mut ListedArch| earlier.arch == listed.arch;
            let (message, help) = (
                format!("{} is listed twice", listed.name),
                "remove one of the two",
            );
            match archs.iter_mut().find(repeats) {
                None => archs.push(listed),
                Some(earlier)
                    if (&earlier.like, earlier.build_only) == (&listed.like, listed.build_only) =>
                {
                    if earlier.output == listed.output {
                        self.report.warn(item.at, message, help);
                    } else {
                        // As in CMake's `80-real;80-virtual`.
                        earlier.output = CudaOutput::Both;
                    }
                }
                Some(_) => self.error(item.at, message + ", with different settings", help),
            }
        }
        archs
    }

    fn listed_arch(&mut self, vendor: Vendor, node: &Node) -> Option<ListedArch> {
        if let Some(spelling) = node.text() {
            let arch = self.arch(vendor, node, false)?;
            return Some(ListedArch {
                at: node.at,
                name: arch.name.clone(),
                arch: Some(arch),
                like: None,
                build_only: false,
                output: CudaOutput::of(spelling),
            });
        }
        self.map(node, "an architecture", &ARCH_KEYS)
            .then_some(())?;
        let like = node
            .get("like")
            .and_then(|like| self.arch(vendor, like, false));
        let build_only = self.flag(node, "build_only").unwrap_or(false);
        let name = self.required(node, "an architecture", "name", "sm_90")?;
        let arch = self.arch(vendor, name, node.get("like").is_some())?;
        if self.vocabulary.backends.contains(&arch.name) {
            return self.refuse(
                name.at,
                format!("a back end also has the name `{}`", arch.name),
                "rename that one",
            );
        }
        if !arch.is_known() {
            self.vocabulary.archs.push(arch.clone());
        }
        Some(ListedArch {
            at: name.at,
            name: arch.name.clone(),
            arch: Some(arch),
            like,
            build_only,
            output: CudaOutput::of(name.text().unwrap_or_default()),
        })
    }

    fn arch(&mut self, vendor: Vendor, node: &Node, may_be_new: bool) -> Option<Arch> {
        let text = self.text(node)?;
        match Arch::parse_for(vendor, text) {
            Some(arch) if arch.vendor != vendor => {
                let message = format!("{} is an {} architecture", arch.name, arch.vendor.title());
                self.refuse(
                    node.at,
                    message,
                    format!("move it to `targets.{}`", arch.vendor),
                )
            }
            Some(arch) if arch.is_known() || may_be_new => Some(arch),
            parsed => match catalog::find_product(text) {
                Some((tag, entry)) => {
                    let help = format!(
                        "list `{}`, and add `runs_on: {tag}` to run on that product alone",
                        entry.name
                    );
                    self.refuse(
                        node.at,
                        format!("{} is a product, not an architecture", quoted(text)),
                        help,
                    )
                }
                None => {
                    let help = help_for_arch(vendor, text, parsed.as_ref());
                    self.refuse(
                        node.at,
                        format!("unknown architecture {}", quoted(text)),
                        help,
                    )
                }
            },
        }
    }

    fn toolkits(&mut self, node: &Node) -> Vec<(Mark, Version)> {
        let mut toolkits: Vec<(Mark, Version)> = Vec::new();
        for item in self.listed(node, "toolkits") {
            let Some(text) = self.text(item) else {
                continue;
            };
            match text
                .parse::<Version>()
                .ok()
                .filter(|_| text.len() <= MAX_VERSION_BYTES)
            {
                Some(version) if toolkits.iter().any(|(_, earlier)| *earlier == version) => {
                    self.report.warn(
                        item.at,
                        format!("{version} is listed twice"),
                        "remove one of the two",
                    );
                }
                Some(version) => toolkits.push((item.at, version)),
                None => {
                    let help = "write only numbers joined by dots, as in `[11.8, 12.8]`";
                    self.error(
                        item.at,
                        format!("{} is not a toolkit version", quoted(text)),
                        help,
                    );
                }
            }
        }
        toolkits
    }
}

fn help_for_arch(vendor: Vendor, text: &str, parsed: Option<&Arch>) -> String {
    let known = || catalog::architectures().filter(|entry| entry.vendor == vendor);
    if let Some((_, family)) = catalog::find_family(text) {
        let members =
            catalog::architectures().filter(|entry| entry.families.iter().any(|it| it == family));
        let members: Vec<&str> = members.map(|entry| entry.name.as_str()).collect();
        return format!(
            "it is a family; list the ones you need of: {}",
            members.join(", ")
        );
    }
    if text.contains([';', ',', ' ']) {
        return "write a list, as in `[sm_80, sm_90]`".to_owned();
    }
    if let Some(arch) = parsed.filter(|arch| arch.entry.is_some()) {
        return format!(
            "{0} has no suffix `{1}`; did you mean `{0}`?",
            arch.stem(),
            arch.suffix()
        );
    }
    let spelling = parsed.map_or(text, |arch| &arch.name);
    let guess = nearest(spelling, known().map(|entry| entry.name.as_str()));
    let guess = guess.map_or(
        format!("`weft catalog {vendor}` lists the known ones."),
        |it| format!("did you mean `{it}`?"),
    );
    match parsed {
        Some(arch) => format!(
            "{guess} For a new GPU, write `{{name: {}, like: KNOWN}}`",
            arch.name
        ),
        None => guess,
    }
}
