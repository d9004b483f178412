//! Any text can be classified in every language, and none hides the call or the include before it.
//! The first line is also tried as a path.

#![no_main]

use weft_pipelines::change::Change;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let path = text.lines().next().unwrap_or_default();
    let (host, kernel) = (
        format!("cudaFree(p);\n{text}"),
        format!("#include \"plain.h\"\n{text}"),
    );
    let languages = ["a.cc", "a.py", "a.sh", "a.cmake"];
    let mut after = vec![
        (path, text),
        ("k.cu", kernel.as_str()),
        ("plain.h", "int a;"),
    ];
    after.extend(languages.map(|path| (path, host.as_str())));
    let code = Change::between(&[("k.cu", text)], &after).code(|_, _| None);
    for path in languages.into_iter().chain(["plain.h"]) {
        assert!(
            code.cuda.iter().any(|file| file.path == path),
            "{path} was missed"
        );
    }
});
