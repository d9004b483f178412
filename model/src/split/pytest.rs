//! How pytest's node ids become the names in its reports.

/// Such as `tests/test_ops.py::TestGemm::test_tiles[fp16]`, or just a file or a folder.
pub struct NodeId<'a> {
    /// The parts of its path, without `.py`.
    path: Vec<&'a str>,
    /// What follows them in a test's name.
    rest: String,
    pub is_in_python_file: bool,
}

impl<'a> NodeId<'a> {
    pub fn read(text: &'a str) -> Self {
        let (address, parameters) = text.split_at(text.find('[').unwrap_or(text.len()));
        let (path, inner) = address.split_at(address.find("::").unwrap_or(address.len()));
        let module = path.strip_suffix(".py");
        let parts = module.unwrap_or(path).split(['/', '\\']);
        Self {
            path: parts.filter(|part| !matches!(*part, "" | ".")).collect(),
            rest: inner.replace("::", ".") + parameters,
            is_in_python_file: module.is_some(),
        }
    }

    /// How the names of its tests start: first if its path is from pytest's root, and then if that root lies ever deeper.
    pub fn names(&self) -> impl Iterator<Item = String> {
        (0..self.path.len()).map(|start| self.path[start..].join(".") + &self.rest)
    }

    /// A glob of the names of its tests.
    pub fn glob(&self) -> Option<String> {
        let name = self.names().next()?;
        Some(if self.rest.is_empty() {
            name + ".*"
        } else {
            name
        })
    }
}
