use std::process::Command;

use super::*;

fn interpreter(os: &str, shell: Option<&str>, installed: &[&str]) -> io::Result<Interpreter> {
    let spec = Spec {
        os: os.to_owned(),
        shell: shell.map(str::to_owned),
        ..Spec::default()
    };
    let find = |name: &str| {
        let all = installed.iter().map(PathBuf::from);
        all.filter(|path| path.file_stem().is_some_and(|stem| stem == name))
            .collect()
    };
    Interpreter::of(&spec, find)
}

#[test]
fn a_shell_is_known_however_it_is_named_and_bash_is_never_that_of_wsl() {
    let on_windows = |shell, installed: &[&str]| interpreter("windows", shell, installed).unwrap();
    let words = |words: &[&str]| Vec::from_iter(words.iter().copied().map(String::from));
    assert_eq!(
        on_windows(None, &["/7/pwsh.exe"]),
        Interpreter::PowerShell("pwsh".into())
    );
    assert_eq!(
        on_windows(None, &[]),
        Interpreter::PowerShell("powershell".into())
    );
    assert_eq!(
        on_windows(Some(r#""C:\Program Files\PWSH.EXE""#), &[]),
        Interpreter::PowerShell("C:/Program Files/PWSH.EXE".into())
    );
    assert_eq!(on_windows(Some("CMD.exe"), &[]), Interpreter::Cmd);
    assert_eq!(
        on_windows(Some("cmd /c {0}"), &[]),
        Interpreter::AsWritten(words(&["cmd", "/c", "{0}"]))
    );

    let bashes = ["/Windows/System32/bash.exe", "/msys/bash.exe"];
    let strict = Interpreter::Unix(words(&["/msys/bash.exe", "-eo", "pipefail"]));
    assert_eq!(on_windows(Some("bash"), &bashes), strict);
    assert_eq!(interpreter("linux", None, &bashes).unwrap(), strict);
    let refusal = interpreter("windows", Some("bash"), &bashes[..1]).unwrap_err();
    assert!(refusal.to_string().contains("install Git for Windows"));
}

#[test]
fn a_batch_file_is_checked_after_each_statement_and_never_inside_one() {
    let script = "rem a ^\nnvcc a.cu ^\n  -o a\nfor %%f in (\n  a\n) do (\n  run %%f\n)\n";
    let body = cmd::body(script);
    let before_checks = body
        .split("\r\nif errorlevel 1")
        .filter_map(|part| part.lines().last());
    assert_eq!(
        Vec::from_iter(before_checks),
        ["  -o a", ") do (", "  run %%f", ")", "exit %errorlevel%"]
    );
}

/// Its exit code and all that it printed, or `None` without PowerShell.
fn in_powershell(script: &str) -> Option<(i32, String)> {
    if which::which("pwsh").is_err() {
        assert!(std::env::var_os("CI").is_none(), "CI must have pwsh");
        io::Write::write_all(&mut io::stderr(), b"skipped: pwsh is not installed\n").unwrap();
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    let argv = Interpreter::PowerShell("pwsh".into())
        .write(script, &folder.path().join("a script"))
        .unwrap();
    let mut command = Command::new(&argv[0]);
    command.envs([
        ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
        ("POWERSHELL_UPDATECHECK", "Off"),
    ]);
    let ran = command
        .args(&argv[1..])
        .current_dir(&folder)
        .output()
        .unwrap();
    Some((
        ran.status.code().unwrap(),
        String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap(),
    ))
}

#[test]
fn powershell_stops_at_a_failed_program_or_command_wherever_it_stands() {
    for (script, code, said) in [
        (
            "'one'\nsh -c 'exit 7' # why\n'never'",
            7,
            "at line 2: a program exited with code 7",
        ),
        (
            "foreach ($n in 0, 4, 0) { $out = sh -c \"exit $n\" }; 'never'",
            4,
            "code 4",
        ),
        (
            "function Build { sh -c 'echo a; exit 5' | Out-Null; 'never' }\nBuild",
            5,
            "code: 5",
        ),
        ("sh -c 'exit 6' && 'never'\n'never'", 6, "code 6"),
        (
            "Set-Content own.ps1 'sh -c \"exit 8\"'; ./own.ps1; 'never'",
            8,
            "code 8",
        ),
        ("sh -c 'exit 4' | cat; 'never'", 4, "4"),
        ("Invoke-Expression \"sh -c 'exit 5'\"; 'never'", 5, "code 5"),
        (
            "Set-Content own.ps1 'sh -c \"exit 8\"'; $own = './own'; & $own && 'b'; 'never'",
            8,
            "code 8",
        ),
        (
            "1 | ForEach-Object { continue }; 'never'",
            125,
            "in no loop",
        ),
        ("Get-Item missing; 'never'", 1, "Cannot find path"),
        ("no-such-program; 'never'", 127, "no-such-program"),
        ("'never'\nif (", 1, "Missing"),
        ("'é'; exit 9; 'never'", 9, "é"),
    ] {
        let Some(ran) = in_powershell(script) else {
            return;
        };
        assert!(ran.0 == code && ran.1.contains(said), "{script}: {ran:?}");
        assert!(
            !ran.1.lines().any(|line| line == "never"),
            "{script}: {ran:?}"
        );
    }
}

#[test]
fn powershell_goes_on_after_a_failure_that_the_script_expects() {
    let script = r#"
        try { sh -c 'exit 3' } catch { "caught $LASTEXITCODE" }
        sh -c 'exit 1' || Write-Output 'or'
        if (sh -c 'exit 2') { 'never' }
        $table = @{ name = Write-Output 'kept' }
        $text = @"
$($table.name) $(Write-Output twice)
"@
        1, 2 | ForEach-Object { Write-Output "$text $_" }
        function Get-One { return Write-Output 1 }
        Get-One"#;
    let Some(ran) = in_powershell(script) else {
        return;
    };
    assert_eq!(
        ran,
        (
            0,
            "caught 3\nor\nkept twice 1\nkept twice 2\n1\n".to_owned()
        )
    );
}
