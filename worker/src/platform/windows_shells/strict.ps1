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
    $statements = [scriptblock]::Create($text).Ast.FindAll({
        $node = $args[0]
        $node -is [Management.Automation.Language.PipelineBaseAst] -and
            $node.Parent.GetType().Name -in 'NamedBlockAst', 'StatementBlockAst'
    }, $true)
    $insertions = foreach ($statement in $statements | Where-Object { $_.Find($isCommand, $false) }) {
        $extent = $statement.Extent
        # PowerShell takes a script for a success even if its last program has failed.
        if ($extent.Text -match '\.ps1\b' -and $statement.GetType().Name -ne 'PipelineChainAst') {
            @{ At = $extent.StartOffset; Text = '$global:LASTEXITCODE = 0; ' }
            @{ At = $extent.EndOffset; Text = '; if ($LASTEXITCODE) ' + $stop }
        } else {
            @{ At = $extent.EndOffset; Text = '; if (-not $? -and $LASTEXITCODE) ' + $stop }
        }
    }
    # From the last to the first, so that the offsets stay right. Each check is on its statement's own line.
    foreach ($insertion in $insertions | Sort-Object { $_.At } -Descending) {
        $text = $text.Insert($insertion.At, $insertion.Text)
    }
    [scriptblock]::Create($text)
}

try {
    & (Add-WeftChecks $args[0])
} catch {
    $line = $_.InvocationInfo.ScriptLineNumber
    $place = if ($_.InvocationInfo.ScriptName) { '' } else { " at line $line" }
    [Console]::Error.WriteLine("The script stopped${place}: $_")
    if ($_.Exception -is [ComponentModel.Win32Exception] -and $_.Exception.NativeErrorCode) {
        exit $_.Exception.NativeErrorCode
    }
    exit 1
}
exit 0
