# Runs the script in the file that it is given, and stops at a command or a program that fails.
#
# Windows PowerShell cannot be told to stop at a program, so a check is put after each statement that starts one. As with
# `bash -e`, a condition is not checked, and of a script that this one calls, only the last program is.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$PSDefaultParameterValues['Out-File:Encoding'] = 'utf8'
$OutputEncoding = [Text.UTF8Encoding]::new($false)
[Console]::OutputEncoding = $OutputEncoding

function Add-WeftChecks([string] $File) {
    $stop = '{ throw [ComponentModel.Win32Exception]::new($LASTEXITCODE, "a program exited with code $LASTEXITCODE") }'
    $text = [IO.File]::ReadAllText($File)
    $isCommand = { $args[0] -is [Management.Automation.Language.CommandAst] }
    $runsScript = {
        (& $isCommand $args[0]) -and ($args[0].InvocationOperator -ne 'Unknown' -or
            $args[0].GetCommandName() -match '^\.{1,2}[\\/]|\.ps1$|^(iex|Invoke-Expression)$')
    }
    $toleratesFailure = { $args[0].GetType().Name -eq 'PipelineChainAst' -and $args[0].Operator -eq 'OrOr' }
    $isPipe = { $args[0].GetType().Name -eq 'PipelineAst' -and $args[0].PipelineElements.Count -gt 1 }
    $holdsMore = { $args[0].GetType().Name -in 'ScriptBlockExpressionAst', 'StatementBlockAst', 'PipelineChainAst' }
    $statements = [scriptblock]::Create($text).Ast.FindAll({
        $node = $args[0]
        $node -is [Management.Automation.Language.PipelineBaseAst] -and
            $node.Parent.GetType().Name -in 'NamedBlockAst', 'StatementBlockAst'
    }, $true)
    $insertions = foreach ($statement in $statements | Where-Object { $_.Find($isCommand, $false) }) {
        $before, $after = '', "if (-not `$? -and `$LASTEXITCODE) $stop"
        if ($statement.Find($runsScript, $false) -and -not $statement.Find($toleratesFailure, $false)) {
            # PowerShell takes a script for a success even if its last program has failed.
            $before, $after = '$global:LASTEXITCODE = 0; ', "if (`$LASTEXITCODE) $stop"
        }
        if ($statement.Find($isPipe, $false) -and -not $statement.Find($holdsMore, $true)) {
            # Only this reports a program that fails before the end of a pipe. PowerShell has it from 7.4.
            $before += '$PSNativeCommandUseErrorActionPreference = $true; '
            $after += '; $PSNativeCommandUseErrorActionPreference = $false'
        }
        if ($before) { @{ At = $statement.Extent.StartOffset; Text = $before } }
        @{ At = $statement.Extent.EndOffset; Text = "; $after" }
    }
    # From the last to the first, so that the offsets stay right. Each check is on its statement's own line.
    foreach ($insertion in $insertions | Sort-Object { $_.At } -Descending) {
        $text = $text.Insert($insertion.At, $insertion.Text)
    }
    [scriptblock]::Create($text)
}

try {
    # A `break` or `continue` outside the script's own loops ends up here, with the rest of the script not run.
    do {
        & (Add-WeftChecks $args[0])
        exit 0
    } while ($false)
    [Console]::Error.WriteLine('The script stopped at a `break` or `continue` that is in no loop.')
    exit 125
} catch {
    $line = $_.InvocationInfo.ScriptLineNumber
    $place = if ($_.InvocationInfo.ScriptName) { '' } else { " at line $line" }
    [Console]::Error.WriteLine("The script stopped${place}: $_")
    $failure = $_.Exception
    $code = switch ($failure.GetType().Name) {
        'Win32Exception' { $failure.NativeErrorCode }
        'NativeCommandExitException' { $failure.ExitCode }
        # As in a Unix shell, which `expect_failure` never excuses.
        'CommandNotFoundException' { 127 }
    }
    if ($code) { exit $code }
    exit 1
}
