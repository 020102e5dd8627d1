"""A record for each language. docs/architecture.md says how to add one."""

from __future__ import annotations

import re

from . import extras
from .record import (
    BLOCK_COMMENT,
    LINE_COMMENT,
    MACHINE_ALLOWANCE,
    PYTHON_ALLOWANCE,
    QUOTED_IN_C,
    STRING,
    Contest,
    Language,
    PathRule,
    StatusRule,
    Tool,
    Unheeded,
)

__all__ = ["LANGUAGES", "Language", "Tool", "key_of"]

_QUOTED_IN_JAVASCRIPT = (
    f"{LINE_COMMENT}|{BLOCK_COMMENT}|{STRING}"
    r"|'(?:\\.|[^'\\\n])*'"
    r"|`(?:\\.|[^`\\])*`"
    r"|(?:(?<=[(,=:!&|?])|(?<=[(,=:!&|?n] ))"  # after an operator or `return`, a slash begins
    r"/(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n[])+/"  # a regular expression, such as /[a-z/]+/
)
_QUOTED_IN_PHP = (
    r"""<<<['"]?(\w+)['"]?\n[\s\S]{0,2000}?\n[ \t]*\1\b"""  # a here-document
    rf"|(?://|#).*|{BLOCK_COMMENT}"
    r"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""  # strings, which may span lines
)
_QUOTED_IN_BASH = (
    r"""(?<!<)<<-?['"]?([A-Z]+)['"]?[\s\S]{0,2000}?\n[ \t]*\1\b"""  # a here-document
    r"|(?<!\S)#.*"  # a comment, but not $#
    r"|\\."  # an escaped character
    r"""|"(?:\\[\s\S]|[^"\\])*"|'[^']*'"""  # strings, which may span lines
)

_PROCESS = "Function('return process')()"  # a program may have its own, and TypeScript knows none
_NODE = Tool("node", where=("-p", "process.execPath"))
# G1 starts fastest, and on a large host its threads would pass the limit on them.
_JVM = "{java} -XX:+UseG1GC -XX:ActiveProcessorCount=2 -XX:-UsePerfData"
_WARM_CSC = (
    "{mono} --gc-params=nursery-size=64m Compile.exe {compiler} "
    "/nologo /parallel- -r:System.Numerics.dll {file} /out:{stem}.exe"
)
_THREADS_STACK = 256 << 20
_JAVASCRIPT = Language(
    title="JavaScript",
    tags="javascript js node nodejs",
    tools=(_NODE,),
    install="apt-get install nodejs",
    install_on_macos="brew install node",
    run="{node} {stem}.js",
    contest=Contest(
        "process.exit(%d);",
        PYTHON_ALLOWANCE,
        run="{node} --stack-size={stack} --max-old-space-size={memory} {stem}.js",
        most_stack=_THREADS_STACK,
    ),
    control="require('node:assert').deepEqual(1 + 1, %s);",
    say=f"for (const stream_ of [{_PROCESS}.stdout, {_PROCESS}.stderr]) "
    "stream_.write('FIRST' + 'REST\\n');",
    seconds=5,
    reads="/etc/ssl/openssl.cnf",
    unheeded=Unheeded(r"console\.assert\(", "console.assert only prints. Use node:assert"),
    statuses=(
        StatusRule("both", "ERR_ASSERTION", "AssertionError"),
        StatusRule("both", "SyntaxError", "SyntaxError"),
        StatusRule("both", "ReferenceError", "ReferenceError"),
    ),
    is_polled=False,
    wrong="ERR_ASSERTION",
    unparsed=r"\n\nSyntaxError",
    attempt="try { %s } catch (error_) {}",
    check=r"assert(?:\.(?:ok|equal|strictEqual|deepEqual|deepStrictEqual))?",
    usual_checks=r"""\bassert = require\(['"](?:node:)?assert(?:/strict)?['"]\)""",
    variable="const %s = %s;",
    # Promises, timers and test frameworks.
    deferring=r"\b(?:async|then|setTimeout|setImmediate|it|describe)\b|\btest\(\"|\)\(\"",
    at_the_last=_PROCESS + ".once('beforeExit', () => { %s });",
    quoted=_QUOTED_IN_JAVASCRIPT,
    imports=r"import\b",
)
LANGUAGES = {
    "cpp": Language(
        title="C++",
        tags="cpp c++ cc cxx",
        tools=(Tool("g++"),),
        install="apt-get install g++",
        install_on_macos='brew install gcc && ln -s "$(brew --prefix gcc)"/bin/g++-* '
        '"$(brew --prefix)/bin/g++"',
        run="./{stem}",
        control=extras.CPP_START + "int main() { assert(std::vector<long>({1, 2}).size() == %s); }",
        say='{ extern int say_(int, const char *, ...) asm("dprintf");'
        ' say_(1, "FIRST" "REST\\n"); say_(2, "FIRST" "REST\\n"); }',
        contest=Contest(
            "int main() { return %d; }",
            build="{g++} {file} -o {stem} -O2 -std=gnu++2a -DONLINE_JUDGE -I. -pipe -s {linker}",
        ),
        build="{g++} {file} -o {stem} -std=c++17 -pipe {linker}",
        extras=extras.for_cpp,
        header=extras.CPP_START,
        # A failed assertion cannot be caught, so it ends a copy of the process.
        attempt='{ extern int fork_() asm("fork");'
        ' extern int wait_(int, int *, int) asm("waitpid");'
        ' extern void end_(int) asm("_exit"); int child_ = fork_();'
        " if (child_ == 0) { try { %s } catch (...) {} end_(0); } wait_(child_, 0, 0); }",
        check="assert",
        usual_checks=r"\A(?![\s\S]*#\s*define\s+assert\b)",  # assert is not redefined
        variable="auto %s = %s;",
        imports=r"#\s*include|using namespace",
        main="main",
        spare="void spare_() {",
        nothing="throw 0;",
    ),
    "java": Language(
        title="Java",
        tags="java",
        tools=(
            Tool(
                "java",
                where=("-XshowSettings:properties", "-version"),
                path=PathRule(r"java\.home = (.*)", r"\1/bin/java"),
            ),
        ),
        install="apt-get install default-jdk-headless libjavatuples-java",
        install_on_macos="brew install openjdk, and put javatuples-1.2.jar on CLASSPATH",
        run=_JVM + " -Xmx{memory}m -Djava.io.tmpdir=. -ea -cp .:{jar} {stem}",
        control="class Problem { public static void main(String[] arguments) {\n"
        "assert org.javatuples.Pair.with(1, 1).getSize() == %s; } }",
        say="for (var stream_ : java.util.List.of(java.io.FileDescriptor.out, "
        "java.io.FileDescriptor.err)) new java.io.PrintStream(new java.io.FileOutputStream("
        'stream_), true).println("FIRST" + "REST");',
        build="{java} -XX:+UseSerialGC -XX:-UsePerfData -Xmx768m -XX:TieredStopAtLevel=1 "
        "Compile.java {jar}",
        server="Compile.java",
        contest=Contest(
            "class Main { public static void main(String[] words) { System.exit(%d); } }",
            MACHINE_ALLOWANCE,
            run="{java} -XX:+UseSerialGC -XX:-UsePerfData -Xmx{memory}m -Xss{stack}k -cp . {stem}",
            most_stack=_THREADS_STACK,
        ),
        extras=extras.for_java,
        reads="/etc/java*",
        attempt="try { %s } catch (Throwable error_) {}",
        check="assert",
        variable="var %s = %s;",
        imports=r"import\b",
        main="main",
        spare="    static void spare_() {",
        nothing="throw new RuntimeException();",
    ),
    "js": _JAVASCRIPT,
    "ts": _JAVASCRIPT._replace(
        title="TypeScript",
        tags="typescript ts",
        tools=(_NODE, Tool("tsc")),
        install="apt-get install nodejs npm && npm install --global typescript@5",
        install_on_macos="brew install node && npm install --global typescript@5",
        control="declare var require: any;\n" + _JAVASCRIPT.control,
        seconds=15,
        build="{node} compile.js {library}",
        server="compile.js",
        contest=_JAVASCRIPT.contest._replace(build="{node} compile.js {library} script"),
        extras=extras.for_typescript,
        statuses=tuple(rule._replace(stream="stderr") for rule in _JAVASCRIPT.statuses),
        is_polled=True,
        nothing="throw 0;",
    ),
    "php": Language(
        title="PHP",
        tags="php",
        tools=(
            Tool(
                "php",
                version=(
                    "-r",
                    "echo PHP_VERSION, ' with ', implode(' ', get_loaded_extensions());",
                ),
                where=("-r", "echo PHP_BINARY;"),
            ),
        ),
        install="apt-get install php-cli",
        install_on_macos="brew install php",
        run="{php} -d zend.assertions={asserts} -d assert.exception=1 {file}",
        control="<?php if (strlen('ab') !== %s) { throw new Exception('Test failed!'); }",
        say="foreach (['stdout', 'stderr'] as $stream_) "
        "@file_put_contents('php://' . $stream_, 'FIRST' . 'REST' . PHP_EOL);",
        contest=Contest("<?php exit(%d);", PYTHON_ALLOWANCE, run="{php} -d memory_limit=-1 {file}"),
        reads="/etc/php* /etc/ssl/openssl.cnf",
        statuses=(StatusRule("stdout", "PHP Parse error", "SyntaxError"),),
        late_run="Exception",
        wrong="Test failed|AssertionError",
        unparsed="Parse error",
        # A program can change nothing about `if` and `throw`.
        attempt=r"try { %s } catch (\Throwable $error_) {}",
        check="assert",
        quoted=_QUOTED_IN_PHP,
        imports=r"<\?php|use\b|declare\(",
    ),
    "sh": Language(
        title="Bash",
        tags="bash sh shell",
        tools=(
            Tool(
                "bash", version=("-c", 'echo "$BASH_VERSION, with$(hash bc 2>&- || echo out) bc"')
            ),
        ),
        install="apt-get install bash",
        install_on_macos="brew install bash",
        run="{bash} {file}",
        contest=Contest("exit %d", PYTHON_ALLOWANCE),
        # Answers use the first three commands, which Apple's Bash 3.2 lacks.
        control="set -e\ndeclare -A words=([a]=A)\nmapfile -t lines <<< B\n"
        "[[ ${lines[0],,} = b ]]\n"
        "[[ $(echo a b | awk '{print NF}' | sed s/x// | sort | tr -d x) = %s ]]",
        say="(exit $?) && { echo 'FIRST''REST' || :; echo 'FIRST''REST' >&2 || :; };",
        statuses=(StatusRule("stderr", "syntax error", "SyntaxError"),),
        wrong=r"\A\s*\Z",  # a check that fails prints nothing
        unheeded=Unheeded(
            # Two checks in a row, such as `[[ a = b ]]`, with no `set -e` or `trap` anywhere.
            r"(?m)\A(?![\s\S]*\b(?:set -\w*e\w*|errexit|trap)\b)"
            r"[\s\S]*^[ \t]*(?:\[\[? .* \]\]?|test [^|&\n]*);?\n\s*(?:\[|test )",
            "Bash goes on after a check that fails. Put set -e before them",
        ),
        attempt="(exit $?) && { ( %s ) & wait $! || :; };",
        false_check="false; :;",
        usual_checks=r"(?m)\A(?![\s\S]*\bset \+)[\s\S]*^set -\w*e",  # set -e, never undone
        separator="",
        unparsed="syntax error( near|: unexpected end)",
        quoted=_QUOTED_IN_BASH,
        # A function may have a subshell for its body: `f() (`, and later a line with `)`.
        opening=r"\{|\(\) *\($",
        closing=r"\}|^\)",
        opening_word=r"(?:^|[;&|(])\s*(?:if|for|while|until|case)\b",
        closing_word=r"(?:^|;)\s*(?:fi|done|esac)\b",
        spare="spare_() { :",
        nothing=":",
    ),
    "cs": Language(
        title="C#",
        tags="csharp cs c#",
        tools=(Tool("csc", version=("/version",)), Tool("mono")),
        install="conda install -c conda-forge mono",
        install_on_macos="brew install mono",
        run="{mono} {stem}.exe",
        control="using System.Linq; class Problem { static void Main() { "
        "System.Diagnostics.Debug.Assert(\n"
        "new System.Numerics.BigInteger(Enumerable.Range(1, 2).Count()) == %s); } }",
        say='{ System.Console.WriteLine("FIRST" + "REST");'
        ' System.Console.Error.WriteLine("FIRST" + "REST"); }',
        seconds=5,
        build=_WARM_CSC + " /d:DEBUG",
        server="Compile.cs",
        server_build="{csc} /nologo Compile.cs",
        extras=extras.for_csharp,
        contest=Contest(
            "class Program { static int Main() { return %d; } }",
            MACHINE_ALLOWANCE,
            build=_WARM_CSC + " /o",
            most_stack=_THREADS_STACK,
        ),
        build_seconds=120,  # MultiPL-E sets none
        reads="/etc/mono /proc/self/maps",
        variables={"MONO_TRACE_LISTENER": "Console.Error", "MONO_DISABLE_SHARED_AREA": "1"},
        fails_with=("System.Diagnostics.DefaultTraceListener.Fail", "Unhandled Exception"),
        is_polled=False,
        wrong=r"DefaultTraceListener\.Fail",
        attempt="try { %s } catch {}",
        check=r"Debug\.Assert",
        variable="var %s = %s;",
        quoted=r'@"(?:""|[^"])*"|' + QUOTED_IN_C,  # with verbatim strings
        imports=r"using [\w. =]+;",
        main="Main",
        spare="    static void Spare_() {",
        nothing="throw new System.Exception();",
    ),
    "rs": Language(
        title="Rust",
        tags="rust rs",
        tools=(
            Tool("rustc", where=("--print", "sysroot"), path=PathRule(template=r"\1/bin/rustc")),
            Tool("cc"),
        ),
        install="apt-get install rustc",
        install_on_macos="brew install rust",
        run="./{stem}",
        control="fn main() { assert_eq!(vec![1, 2].len(), %s); }",
        say='{ println!("{}{}", "FIRST", "REST"); eprintln!("{}{}", "FIRST", "REST"); }',
        seconds=5,
        build="{rustc} {file} -o {stem} -C strip=debuginfo",
        contest=Contest(
            "fn main() { std::process::exit(%d); }",
            build="{rustc} {file} -o {stem} -O --edition=2021 -C strip=symbols",
        ),
        late_build="Timeout",
        attempt="let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| { %s }));",
        check="assert(?:_eq)?!",
        variable="let %s = %s;",
        is_polled=False,
        unheeded=Unheeded(r"#\[test\]", "#[test] functions are not run. Assert in main"),
        imports=r"use\b|extern crate",
        main="main",
        spare="fn spare_() {",
        nothing="unimplemented!()",
    ),
}


def key_of(tag: str) -> str | None:
    """The key in `LANGUAGES` that a row's or a fence's name for a language means."""
    for key, language in LANGUAGES.items():
        if tag.lower() in language.tags.split():
            return key
    return None


def contest_key_of(tag: str) -> str | None:
    """Contests also name a version, as in C++17, and their C is built as C++."""
    name = re.sub(r"(?<=[+a-z]) ?\d+$", "", tag.lower())
    return "cpp" if name == "c" else key_of(name)
