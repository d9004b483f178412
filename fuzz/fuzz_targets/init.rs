//! Whatever a project's build files hold, the pipeline drafted from them is valid.

#![no_main]

use weft_pipelines::Pipeline;
use weft_pipelines::init::Survey;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for path in ["CMakeLists.txt", "setup.py", "pyproject.toml"] {
        let mut survey = Survey::default();
        survey.add("src/add.cu", b"");
        survey.add(path, bytes);
        let text = survey.draft().pipeline;
        if let Err(problems) = Pipeline::parse(".weft.yml", text.as_bytes()) {
            panic!("{problems}\n\n{text}");
        }
    }
});
