//! What a file's path says about it.

use super::CodeKind;

/// What a file is for, which decides how it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Documentation,
    /// A `.txt` that may be a note or a table: code only if a source includes it or the pipeline says so.
    Text,
    Pipeline,
    /// C, C++ and their GPU dialects.
    Cpp,
    Fortran,
    Python,
    CMake,
    /// A diff that the build applies to something.
    Patch,
    /// Shell, Make, Dockerfiles and other build files whose comments start with `#`.
    Script,
    /// No extension: its content tells.
    Bare,
    /// Source or settings in a language that `#include` never names.
    Foreign,
    /// Models, archives and the like, which are never read.
    Binary,
    Unknown,
}

const TEMPLATE_EXTENSIONS: &str = "in j2 jinja jinja2 mako template tmpl tpl";
const DOCUMENTATION_EXTENSIONS: &str = "adoc asciidoc avif bib bmp doc docx dox drawio eps excalidraw gif ico jpeg jpg \
    markdown md mdown mdx mp4 odt org pdf png pptx rest rst rtf svg tex tif tiff webm webp";
const NOTE_NAMES: &str = "acknowledgements acknowledgments authors changelog changes citation codeowners contributing \
    contributors copying copyright credits faq history licence license maintainers news note notes notice notices \
    readme thirdpartynotices todo";
const CPP_EXTENSIONS: &str = "c c++ cc cl cp cpp cppm cu cuh cuinc cxx def h h++ hh hip hpp hxx icc inc incl inl ipp ixx m mm sycl tcc tpp txx";
const FORTRAN_EXTENSIONS: &str = "cuf f f03 f08 f18 f77 f90 f95 for fpp ftn fypp";
/// A source may include such a file, but it holds no kernel, and can be large.
const DATA_EXTENSIONS: &str =
    "bin csv dat json json5 jsonc jsonl log map out pbtxt po prototxt raw textproto tsv";
const SCRIPT_EXTENSIONS: &str = "bash bat cmd ps1 sh zsh";
const FOREIGN_EXTENSIONS: &str = "cs css go html ipynb java jl js jsx kt lock mjs rb rs scss svelte swift toml ts tsx vue xml yaml yml";
const BINARY_EXTENSIONS: &str = "a bz2 ckpt dll dylib exe gguf gz h5 jar npy npz o onnx ort parquet pb pkl pt pth \
    safetensors so tar tgz wasm wav whl xz zip zst";
const BUILD_NAMES: &str = ".bazelrc .bazelversion .gitmodules acinclude.m4 aclocal.m4 build.bat build.ps1 build.py \
    build.rs build.sh cargo.toml cmakepresets.json cmakesettings.json conan.lock conanfile.py conanfile.txt \
    conda-lock.yml conda_build_config.yaml configure configure.ac dependencies.yaml environment.yaml environment.yml \
    flake.lock make.inc makefile.am meson.build meson.options meson_options.txt meta.yaml module.bazel.lock pdm.lock \
    pipfile pipfile.lock pixi.lock pixi.toml poetry.lock pylock.toml pyproject.toml sconscript sconstruct setup.cfg \
    setup.py spack.yaml uv.lock vcpkg-configuration.json vcpkg.json xmake.lua";
const BUILD_EXTENSIONS: &str = "am bazel bazelrc bzl bzlmod cmake gn gni mak make mk nix vcxproj";
const DEPENDENCY_LISTS: &str = "constraints dependencies deps requirement requirements";

/// Words that mean the kind wherever a word starts with them: `cudaruntime`, but not `barracuda`.
const fn stems(kind: CodeKind) -> &'static str {
    match kind {
        CodeKind::Cuda => {
            "cuda cudnn cublas cufft curand cusolver cusparse cutensor cutlass nccl nvcc nvrtc nvshmem nvtx tensorrt"
        }
        CodeKind::Hip => {
            "rocm amdgpu hipblas hipcc hipcub hipfft hipify hiprand hiprtc hipsolver hipsparse migraphx miopen rccl \
             rocblas rocfft rocprim rocrand rocsolver rocsparse rocthrust roctracer roctx rocwmma"
        }
        CodeKind::Sycl => "sycl dpcpp oneapi",
        CodeKind::Build => "",
    }
}

/// Words that mean the kind only when whole: `hip`, but not `hippo`.
const fn whole_words(kind: CodeKind) -> &'static str {
    match kind {
        CodeKind::Cuda => "cupti cupy nvidia nvml ptx triton",
        CodeKind::Hip => "hip amd composable_kernel",
        CodeKind::Sycl => "dpct xpu",
        CodeKind::Build => "",
    }
}

const fn extensions(kind: CodeKind) -> &'static str {
    match kind {
        CodeKind::Cuda => "cu cuh cuf cuinc ptx cubin fatbin",
        CodeKind::Hip => "hip hsaco",
        CodeKind::Sycl => "sycl",
        CodeKind::Build => "",
    }
}

pub(crate) fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|item| item.eq_ignore_ascii_case(word))
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn extension(path: &str) -> &str {
    file_name(path)
        .rsplit_once('.')
        .map_or("", |(_, extension)| extension)
}

pub(crate) fn in_folder(path: &str, names: &str) -> bool {
    path.rsplit('/').skip(1).any(|folder| among(names, folder))
}

/// The file that a template generates, or else the path itself.
pub(super) fn generated(path: &str) -> &str {
    let Some((stem, last)) = path
        .rsplit_once('.')
        .filter(|(stem, _)| !file_name(stem).is_empty())
    else {
        return path;
    };
    let is_cmake_template =
        last.eq_ignore_ascii_case("cmake") && among("h hh hpp hxx cuh", extension(stem));
    if is_cmake_template || among(TEMPLATE_EXTENSIONS, last) {
        stem
    } else {
        path
    }
}

pub(crate) fn role(path: &str) -> Role {
    let output = generated(path);
    let (name, extension) = (file_name(output), extension(output));
    let is_note = || {
        name.split(['.', '-', '_'])
            .any(|word| among(NOTE_NAMES, word))
    };
    match () {
        () if among(DOCUMENTATION_EXTENSIONS, extension) => Role::Documentation,
        () if among(CPP_EXTENSIONS, extension) => Role::Cpp,
        () if among(FORTRAN_EXTENSIONS, extension) => Role::Fortran,
        () if among("patch diff", extension) => Role::Patch,
        () if among("py pyi pyx pxd pxi", extension) => Role::Python,
        () if among(".weft.yml .weft.yaml", path) => Role::Pipeline,
        () if name.eq_ignore_ascii_case("CMakeLists.txt")
            || extension.eq_ignore_ascii_case("cmake") =>
        {
            Role::CMake
        }
        () if among(SCRIPT_EXTENSIONS, extension) || named_as_build_file(path).is_some() => {
            Role::Script
        }
        () if among("txt text", extension) && (is_note() || in_folder(path, "doc docs")) => {
            Role::Documentation
        }
        () if among("txt text", extension) => Role::Text,
        () if among(FOREIGN_EXTENSIONS, extension) => Role::Foreign,
        () if among(BINARY_EXTENSIONS, extension) => Role::Binary,
        // README.cuda and LICENSE-MIT, but not the header `history`.
        () if is_note()
            && name
                .bytes()
                .take(4)
                .any(|letter| letter.is_ascii_uppercase()) =>
        {
            Role::Documentation
        }
        () if among("readme license licence changelog", name) => Role::Documentation,
        () if extension.is_empty() => Role::Bare,
        () => Role::Unknown,
    }
}

impl Role {
    pub(super) fn can_be_included(self) -> bool {
        matches!(
            self,
            Self::Cpp | Self::Fortran | Self::Bare | Self::Text | Self::Unknown
        )
    }

    /// Python and patches are never included, but a kernel in one of them can include a header.
    pub(super) fn is_in_include_graph(self) -> bool {
        self.can_be_included() || matches!(self, Self::Python | Self::Patch)
    }

    /// Whether its path and its lines count without more ado.
    pub(super) fn is_code(self) -> bool {
        !matches!(self, Self::Documentation | Self::Text | Self::Pipeline)
    }
}

/// Whether a file goes through the C preprocessor on its own, as sources and assembly do and data does not.
pub(super) fn can_include(path: &str, role: Role) -> bool {
    matches!(role, Role::Cpp | Role::Fortran | Role::Bare)
        || among("asm ptx s", extension(generated(path)))
}

/// Whether a file is read for kernels, whatever its name says.
pub(super) fn may_hold_kernels(path: &str, role: Role) -> bool {
    role.is_in_include_graph() && !among(DATA_EXTENSIONS, extension(path))
}

fn named_as_build_file(path: &str) -> Option<&'static str> {
    let output = generated(path);
    let (name, extension) = (file_name(output), extension(output));
    let words = || name.split(['.', '-', '_']);
    let is_list = extension.eq_ignore_ascii_case("txt") || (extension.is_empty() && output != path);
    let is_source = [CPP_EXTENSIONS, FOREIGN_EXTENSIONS, "py"]
        .iter()
        .any(|list| among(list, extension));
    match () {
        () if name.eq_ignore_ascii_case("CMakeLists.txt")
            || extension.eq_ignore_ascii_case("cmake") =>
        {
            Some("a CMake file")
        }
        // `Makefile.inc` is a part of a Makefile, although C++ has the same extension.
        () if (!is_source || among("def inc", extension))
            && words().any(|word| among("makefile gnumakefile", word)) =>
        {
            Some("a Makefile")
        }
        () if !is_source && words().any(|word| among("dockerfile containerfile", word)) => {
            Some("a Dockerfile")
        }
        () if matches!(name, "BUILD" | "WORKSPACE") || extension == "BUILD" => Some("a Bazel file"),
        () if is_list
            && (words().any(|word| among(DEPENDENCY_LISTS, word))
                || in_folder(path, DEPENDENCY_LISTS)) =>
        {
            Some("a list of dependencies")
        }
        () if extension == "m4" && in_folder(path, "m4") => Some("an Autoconf macro"),
        () if among(BUILD_NAMES, name) || among(BUILD_EXTENSIONS, extension) || name == "BUCK" => {
            Some("a build file")
        }
        () => None,
    }
}

/// Why the path alone makes a file of code one of `kind`.
pub(crate) fn reason(path: &str, kind: CodeKind) -> Option<String> {
    if kind == CodeKind::Build {
        let in_cmake = || in_folder(path, "cmake").then_some("in a cmake folder");
        return named_as_build_file(path)
            .or_else(in_cmake)
            .map(str::to_owned);
    }
    if let Some(ending) = telling_extension(path, kind) {
        return Some(format!("a .{ending} file"));
    }
    word_in(path, kind).map(|word| format!("its path has the word {word}"))
}

pub(crate) fn has_extension(path: &str, kind: CodeKind) -> bool {
    telling_extension(path, kind).is_some()
}

/// `cu` for `add.cu`, and `cu.cc` for `add.cu.cc`, as Bazel projects name their kernels.
fn telling_extension(path: &str, kind: CodeKind) -> Option<&str> {
    let name = file_name(generated(path));
    let is_telling = |extension: &str| !extension.is_empty() && among(extensions(kind), extension);
    let (stem, last) = name.rsplit_once('.')?;
    if is_telling(last) {
        return Some(last);
    }
    let (start, inner) = stem.rsplit_once('.')?;
    (is_telling(inner) && among(CPP_EXTENSIONS, last)).then(|| &name[start.len() + 1..])
}

fn word_in(path: &str, kind: CodeKind) -> Option<&'static str> {
    let (bytes, lower) = (path.as_bytes(), path.to_ascii_lowercase());
    let places = |word: &'static str| lower.match_indices(word).map(|(start, _)| start);
    let starts_word = |start: usize| {
        let after = |prefix: &str| {
            lower[..start].ends_with(prefix) && is_boundary(bytes, start - prefix.len())
        };
        is_boundary(bytes, start) || after("lib") || after("py")
    };
    // Digits belong to the word in `amd64`.
    let ends_word =
        |end: usize| is_boundary(bytes, end) && !bytes.get(end).is_some_and(u8::is_ascii_digit);
    let stem = stems(kind)
        .split(' ')
        .find(|word| lower.contains(word) && places(word).any(starts_word));
    stem.or_else(|| {
        let is_whole = |word: &&'static str| {
            places(word).any(|start| starts_word(start) && ends_word(start + word.len()))
        };
        whole_words(kind)
            .split(' ')
            .filter(|word| lower.contains(word))
            .find(is_whole)
    })
}

/// Whether one word ends or another starts at `index`, as in `a_b`, `aB`, `ABc` and `2a`.
fn is_boundary(text: &[u8], index: usize) -> bool {
    let (Some(left), Some(right)) = (index.checked_sub(1).map(|left| text[left]), text.get(index))
    else {
        return true;
    };
    let starts_capitalised =
        left.is_ascii_lowercase() || text.get(index + 1).is_some_and(u8::is_ascii_lowercase);
    !left.is_ascii_alphabetic()
        || !right.is_ascii_alphabetic()
        || (right.is_ascii_uppercase() && starts_capitalised)
}
