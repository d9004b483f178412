//! Makes a batch file stop at a line that fails, which `cmd` has no switch for.
//!
//! A check follows each line. Besides, a batch file that starts another without `call` never gets control back, and would
//! pass with its other lines not run. So the script leaves a file wherever it may rightly end, and its caller looks for that.

/// Unlike `%errorlevel%`, these are read afresh inside parentheses. A crash has a negative code.
const CHECK: [&str; 2] = [
    "if errorlevel 1 goto weft_failed",
    "if not errorlevel 0 goto weft_failed",
];
const MAY_END: &str = r#"type nul >"%WEFT_SCRIPT_ENDED%""#;
const GOES_ON: &str = r#"del "%WEFT_SCRIPT_ENDED%""#;

/// The batch file `NAME.cmd`, which runs `NAME.body.cmd`.
pub(super) fn caller() -> String {
    with_crlf([
        "@echo off",
        // The script is in UTF-8, and so should its output be.
        "chcp 65001 >nul",
        r#"set "WEFT_SCRIPT_ENDED=%~dpn0.ended""#,
        r#"call "%~dpn0.body.cmd""#,
        "if %errorlevel% neq 0 exit %errorlevel%",
        r#"if exist "%WEFT_SCRIPT_ENDED%" exit 0"#,
        "echo weft: the script ended early; it may have started a batch file without `call`, or `exit /b 0` may need a line of its own",
        "exit 1",
    ])
}

/// The script, with its checks.
pub(super) fn body(script: &str) -> String {
    let statements = statements(script);
    let last = statements
        .iter()
        .rposition(|statement| is_command(statement));
    let mut lines = Vec::new();
    for (index, statement) in statements.iter().enumerate() {
        let may_end = Some(index) == last || only_leaves(statement);
        let is_marked = may_end && is_command(statement);
        lines.extend(is_marked.then_some(MAY_END));
        lines.extend(statement.lines());
        if is_command(statement) || statement.trim() == ")" {
            lines.extend(CHECK);
        }
        lines.extend(is_marked.then_some(GOES_ON));
    }
    with_crlf(
        lines
            .into_iter()
            .chain([MAY_END, "exit /b 0", ":weft_failed", "exit %errorlevel%"]),
    )
}

/// Whether all that a statement can do is end the script. One that does more might start a batch file first.
fn only_leaves(statement: &str) -> bool {
    let text = statement.to_lowercase();
    let words: Vec<&str> = text
        .split([' ', '\t', '(', ')', '@'])
        .filter(|word| !word.is_empty())
        .collect();
    let leaves = |word: &&str| ["exit", "exit/b", "goto:eof", ":eof"].contains(word);
    matches!(
        words.first(),
        Some(&("if" | "exit" | "exit/b" | "goto" | "goto:eof"))
    ) && words.iter().any(leaves)
        && !words.contains(&"else")
        && !text.contains(['&', '|'])
}

/// The lines, with those joined that nothing may come between: after a `^`, and in the list of a `for`.
fn statements(script: &str) -> Vec<String> {
    let mut statements: Vec<String> = Vec::new();
    for line in script.lines() {
        match statements.last_mut().filter(|last| is_unfinished(last)) {
            Some(last) => last.extend(["\n", line]),
            None => statements.push(line.to_owned()),
        }
    }
    statements
}

fn is_unfinished(statement: &str) -> bool {
    let carets = statement.chars().rev().take_while(|c| *c == '^').count();
    let lower = statement.to_lowercase();
    let words: Vec<&str> = lower
        .split([' ', '\t', '\n', '(', ')', '@'])
        .filter(|word| !word.is_empty())
        .collect();
    let is_loop = |pair: &[&str]| pair[0].starts_with("%%") && pair[1] == "in";
    let open_list = words
        .windows(2)
        .rposition(is_loop)
        .filter(|at| !words[*at..].contains(&"do"));
    is_command(statement) && (carets % 2 == 1 || (words.contains(&"for") && open_list.is_some()))
}

/// Not a blank line, a comment, a label, or a line that only opens or closes a block.
fn is_command(statement: &str) -> bool {
    let text = statement.trim().trim_start_matches('@').to_lowercase();
    let first = text.split_whitespace().next().unwrap_or(":");
    !(first.starts_with(':') || first == "rem" || [")", "(", ") else ("].contains(&text.as_str()))
}

/// With LF alone, `cmd` can miss a label.
pub(super) fn with_crlf<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    lines.into_iter().flat_map(|line| [line, "\r\n"]).collect()
}
