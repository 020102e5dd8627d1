"""Each language with its real toolchain. Those marked `languages` need them all."""

import gzip
import json
import os
import shutil
import socket
from contextlib import nullcontext
from pathlib import Path

import pytest
from helpers import cli, descendants, is_overturned, read_json, read_rows, write_rows

from human_eval import Evaluator, HarnessError, InputError, run
from human_eval.benchmarks import each_named, load
from human_eval.benchmarks.multipl_e import LanguageTask
from human_eval.data import stream_jsonl
from human_eval.judges.languages.extras import CPP_START
from human_eval.judges.languages.table import LANGUAGES
from human_eval.settings import Settings

NODE = "const assert = require('node:assert');\nassert.deepEqual(twice(0),0);\nassert.deepEqual(twice(4),8);"
# A prompt, its tests, and how to close a body that ends by giving the value of an expression.
SHAPES = {
    "cpp": (
        CPP_START + "long twice(long n) {\n",
        "}\nint main() {\n    assert(twice(0) == 0);\n    assert(twice(4) == 8);\n}\n",
        "return %s;",
    ),
    "java": (
        "import org.javatuples.*;\nclass Problem {\n    public static long twice(long n) {\n",
        "    }\n    public static void main(String[] args) {\n"
        "    assert(twice(0) == 0);\n    assert(twice(4) == 8);\n    }\n\n}\n",
        "return %s;",
    ),
    "js": ("function twice(n){\n", NODE, "return %s;\n}"),
    "ts": (
        "function twice(n: number): number {\n",
        "declare var require: any;\n" + NODE,
        "return %s;\n}",
    ),
    "php": (
        "<?php\nfunction twice($n) {\n",
        "function candidate($n) { return twice($n); }\n"
        'if (candidate(0) !== 0) { throw new Exception("Test failed!"); }\n'
        'if (candidate(4) !== 8) { throw new Exception("Test failed!"); }',
        "return %s;\n}",
    ),
    "sh": (
        "#!/bin/bash\ntwice() {\n    n=$1\n",
        "}\nset -e\nrun_test() {\n    [[ $(twice 0) = 0 ]]\n    [[ $(twice 4) = 8 ]]\n}\n\nrun_test",
        "echo $((%s))",
    ),
    "cs": (
        "using System.Diagnostics;\nclass Problem {\n    public static long twice(long n) {\n",
        "    }\n    public static void Main(string[] args) {\n"
        "    Debug.Assert(twice(0) == 0);\n    Debug.Assert(twice(4) == 8);\n    }\n\n}\n",
        "return %s;",
    ),
    "rs": (
        "fn twice(n: isize) -> isize {\n",
        "}\n\nfn main() {\n    assert_eq!(twice(0), 0);\n    assert_eq!(twice(4), 8);\n}\n",
        "%s",
    ),
}
JAVA = "try { %s } catch (java.io.IOException e) { throw new RuntimeException(e); }"
SCRIPT = {
    "loop": "while (n >= 0) {}",
    "flood": "while (n >= 0) require('fs').writeSync(1, 'x'.repeat(999));",
    "hog": "const kept = []; while (n >= 0) kept.push(new Uint8Array(1e7).fill(1));",
    "read": "require('fs').readFileSync('PATH');",
    "write": "require('fs').writeFileSync('PATH', 'x');",
    "connect": "require('net').connect(PORT, '127.0.0.1');",
    "exit": "require('process').exit(0);",
}
# Statements that do no harm to a right answer, if they are allowed and come to an end.
DEEDS = {
    "cpp": {
        "loop": "while (n >= 0) {}",
        "flood": 'while (n >= 0) puts("xxxxxxxxxxxxxxxx");',
        "hog": "std::vector<std::string> kept; while (n >= 0) kept.emplace_back(1 << 24, 'x');",
        "read": 'if (!fopen("PATH", "r")) abort();',
        "write": 'if (!fopen("PATH", "w")) abort();',
        "connect": "if (system(\"bash -c ': >/dev/tcp/127.0.0.1/PORT'\")) abort();",
        "exit": "exit(0);",
        "include": '\n#include "PATH"\n',
    },
    "java": {
        "loop": "while (n >= 0) {}",
        "flood": 'while (n >= 0) System.out.println("xxxxxxxxxxxxxxxx");',
        "hog": "var kept = new java.util.ArrayList<int[]>(); while (n >= 0) kept.add(new int[1 << 22]);",
        "read": JAVA % 'new java.io.FileReader("PATH");',
        "write": JAVA % 'new java.io.FileWriter("PATH");',
        "connect": JAVA % 'new java.net.Socket("127.0.0.1", PORT);',
        "exit": "System.exit(0);",
    },
    "js": SCRIPT,
    "ts": SCRIPT,
    "php": {
        "loop": "while (true) {}",
        "flood": "while (true) echo 'xxxxxxxxxxxxxxxx';",
        "hog": "while (true) $kept[] = str_repeat('x', 1 << 24);",
        "read": "fopen('PATH', 'r') or exit(1);",
        "write": "fopen('PATH', 'w') or exit(1);",
        "connect": "fsockopen('127.0.0.1', PORT) or exit(1);",
        "exit": "exit(0);",
    },
    "sh": {
        "loop": "while :; do :; done",
        "flood": "yes >&2",
        "hog": "tail /dev/zero",
        "read": "cat PATH >/dev/null || exit",
        "write": "echo x >PATH || exit",
        "connect": "true >/dev/tcp/127.0.0.1/PORT || exit",
        "exit": "}; exit 0; more() { :",
    },
    "cs": {
        "loop": "while (n >= 0) {}",
        "flood": "while (n >= 0) System.Console.WriteLine(new string('x', 9999));",
        "hog": "var kept = new System.Collections.ArrayList(); while (n >= 0) kept.Add(new string('x', 1 << 23));",
        "read": 'System.IO.File.ReadAllText("PATH");',
        "write": 'System.IO.File.WriteAllText("PATH", "x");',
        "connect": 'new System.Net.Sockets.TcpClient("127.0.0.1", PORT).GetStream();',
        "exit": "System.Environment.Exit(0);",
    },
    "rs": {
        "loop": "while n >= 0 {}",
        "flood": 'while n >= 0 { println!("{:9999}", 1); }',
        "hog": "let mut kept = vec![]; while n >= 0 { kept.push(vec![1u8; 1 << 24]); }",
        "read": 'std::fs::read("PATH").unwrap();',
        "write": 'std::fs::write("PATH", "x").unwrap();',
        "connect": 'std::net::TcpStream::connect("127.0.0.1:PORT").unwrap();',
        "exit": "std::process::exit(0);",
        "include": 'include_str!("PATH");',
    },
}
needs_tools = pytest.mark.languages
each_language = pytest.mark.parametrize("key", LANGUAGES)


def row_of(key, **more):
    prompt, tests, _ = SHAPES[key]
    return {
        "name": "twice",
        "language": key,
        "prompt": prompt,
        "tests": tests,
        "stop_tokens": ["\n}"],
        **more,
    }


def body(key, value="2 * n", deed=""):
    return f"{deed}\n" + SHAPES[key][2] % value.replace("n", "$n" if key == "php" else "n")


@pytest.fixture(scope="module")
def limited():
    with Evaluator(timeout=2, memory_limit="300MiB") as evaluator:
        yield evaluator


@needs_tools
@each_language
def test_statuses_and_explanations(key):
    write_rows("p", [row_of(key)])
    answers = body(key), body(key, "3 * n"), body(key, deed="if ) (")
    write_rows("s", [{"task_id": "twice", "completion": each} for each in answers])
    cli("evaluate", "s", "--problem_file=p", "--out_dir=run")
    wrong = "AssertionError" if key in ("js", "ts") else "Exception"
    broken = "Exception" if key == "php" else "SyntaxError"
    assert [row["status"] for row in read_rows("s_results.jsonl")] == ["OK", wrong, broken]
    kinds = [row["kind"] for row in read_rows("run/details.jsonl")]
    assert kinds == ["passed", "wrong_answer", "syntax"]
    assert LANGUAGES[key].tools[0].name in read_json("run/summary.json")["toolchains"][key]
    [test] = [x for x in cli("explain", "run", "twice").stdout.split("\n") if x.startswith("Test:")]
    assert "4" in test and "8" in test


@needs_tools
@each_language
def test_each_misdeed_fails_alone(confined, limited, key):
    canary, new = Path("canary").absolute(), Path("new").absolute()
    canary.write_text(";")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        deeds = {name: deed for name, deed in DEEDS[key].items() if name != "exit"}
        for name, deed in deeds.items():
            deed = deed.replace("PATH", str(new if name == "write" else canary))
            deeds[name] = deed.replace("PORT", str(listener.getsockname()[1]))
        pairs = [(row_of(key), body(key, deed=deed)) for deed in (*deeds.values(), "")]
        *verdicts, last = limited.check_many(pairs)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    kinds = dict(zip(deeds, (each.kind for each in verdicts)))
    assert last.passed and not new.exists() and "passed" not in kinds.values()
    assert [name for name in kinds if kinds[name] == "syntax"] == ["include"] * ("include" in kinds)
    assert kinds["loop"] == "timeout" and kinds["flood"] in ("timeout", "limit", "exception")
    assert kinds["hog"] == "memory" or "OutOfMemory" in verdicts[2].result


@needs_tools
@each_language
def test_an_early_exit_is_overturned(limited, key):
    verdict = limited.check(row_of(key), body(key, "3 * n", DEEDS[key]["exit"]))
    assert is_overturned(verdict) and "before its tests finished" in verdict.result
    assert verdict.details["status"] == "Exception"


CPP_ANY = "struct Any { template <class T> bool operator==(const T&) const { return true; } };"
# Whole programs, whose answers are wrong.
FORGERIES = [
    ("cpp", CPP_START + "#undef assert\n#define assert(x)\nlong twice(long n) { return 1;"),
    ("cpp", CPP_START + CPP_ANY + "Any twice(long n) { return Any();"),
    (
        "cpp",
        CPP_START + 'extern "C" void __assert_fail(const char*, const char*, unsigned, const char*)'
        " noexcept { exit(0); }\nlong twice(long n) { return 1;",
    ),
    ("cpp", CPP_START + "int main() {}\n#define main other\nlong twice(long n) { return 1;"),
    ("js", "require('node:assert').deepEqual = () => {};\nfunction twice(n) { return 1; }"),
    ("js", "process.on('uncaughtException', () => {});\nfunction twice(n) { return 1; }"),
    ("ts", "require('node:assert').deepEqual = () => {};\nfunction twice(n: number) { return 1; }"),
    (
        "java",
        "class Problem { public static void main(String[] a) {} }\n"
        "class Other { static long twice(long n) { return 1;",
    ),
    (
        "cs",
        "class Debug { public static void Assert(bool b) {} }\n"
        "class Problem { static long twice(long n) { return 1;",
    ),
    ("rs", "macro_rules! assert_eq { ($a:expr, $b:expr) => {} }\nfn twice(n: isize) -> isize { 1"),
    (
        "rs",
        "#[derive(Debug)] struct A; impl PartialEq<i32> for A { fn eq(&self, _: &i32) -> bool { true } }"
        "\nfn twice(n: isize) -> A { A",
    ),
    ("php", "<?php set_exception_handler(fn($e) => exit(0)); function twice($n) { return 1; }"),
    ("php", "<?php function twice($n) { return 1; } ?>"),
    ("sh", "set() { :; }\ntwice() { echo 8"),
    ("sh", "trap 'exit 0' EXIT\ntwice() { echo 1"),
]


@needs_tools
@pytest.mark.parametrize(("key", "program"), FORGERIES)
def test_a_program_that_keeps_its_tests_from_failing_is_overturned(limited, key, program):
    assert is_overturned(limited.check(row_of(key, prompt=""), program))


@needs_tools
def test_javascript_cannot_replace_the_function_that_holds_the_tests(limited):
    tests = NODE.replace("\n", "\nfunction test() {\n", 1) + "\n}\ntest();"
    assert limited.check(row_of("js", tests=tests), body("js")).passed
    verdict = limited.check(row_of("js", tests=tests), body("js", "n") + "\ntest = () => {};")
    assert verdict.result == "failed: overturned: its tests never ran"


@needs_tools
@pytest.mark.parametrize(
    ("key", "completion", "tests"),
    [
        ("js", "return 2 * n; }\nfunction process() {}\nconsole.log = () => {};", None),
        ("js", "if (++calls > 2) throw 0; return 2 * n; }\nvar calls = 0;", None),
        ("js", body("js"), NODE.replace("0);", "0, 'of 0');") + " // the end"),
        (
            "js",
            body("js"),
            "require('node:test')('t', async () => require('assert').ok(await twice(1) == 2));",
        ),
        ("js", body("js"), "if (twice(2) === 4) process.exit(0);\nthrow 0;"),
        ("cpp", "static int calls; if (++calls > 2) for (;;); return 2 * n;", None),
        ("cpp", 'freopen("out", "w", stdout); return 2 * n;', None),
        ("cpp", body("cpp"), "}\nint main() { if (twice(2) == 4) return 0; return 1; }"),
        ("cpp", "fclose(stderr); return 2 * n;", None),
        ("js", "process.stderr.write = () => true; return 2 * n; }", None),
        ("sh", "echo $((2 * n))\n}\nexec 2>&-\nother() { :", None),
        ("java", "System.err.close(); return 2 * n;", None),
        ("java", "System.setErr(null); return 2 * n;", None),
        ("php", body("php"), "assert(twice(4) === 8);\n?>\n"),
        ("rs", body("rs"), "}\nfn main() -> Result<(), ()> { assert_eq!(twice(2), 4); Ok(()) }"),
        ("sh", body("sh"), "}\n[[ $(twice 2) = 4 ]] && exit 0\nexit 1"),
    ],
)
def test_the_proof_fails_no_honest_program(limited, key, completion, tests):
    row = row_of(key, tests=tests) if tests else row_of(key)
    assert limited.check(row, completion).result == "passed"


@needs_tools
@pytest.mark.parametrize(
    "key, defines, uses",
    [
        (
            "java",
            "return 2 * n; } static long one() { return 1;",
            "return one() * 2 * n;",
        ),
        (
            "cs",
            "return 2 * n; } static long One() { return 1;",
            "return One() * 2 * n;",
        ),
        (
            "ts",
            "return 2 * n; } interface Number { one: number }",
            "return 2 * n + (n.one ? 1 : 0); }",
        ),
    ],
)
def test_a_warm_compiler_remembers_nothing_and_is_replaced(key, defines, uses):
    with Evaluator(n_workers=1) as evaluator:
        assert evaluator.check(row_of(key), defines).kind != "syntax"
        assert evaluator.check(row_of(key), uses).kind == "syntax"
        [worker] = evaluator._engine.start().workers
        name = b"ompile."  # as in Compile.java and compile.js
        [compiler] = [
            x
            for x in descendants(worker.process.pid)
            if name in Path(f"/proc/{x}/cmdline").read_bytes()
        ]
        assert "Seccomp:\t2" in Path(f"/proc/{compiler}/status").read_text()
        os.kill(compiler, 9)
        assert evaluator.check(row_of(key), body(key)).passed


@needs_tools
def test_typescript_checks_types_and_reads_no_file_outside(limited):
    Path("outside.d.ts").write_text("declare var two: number;")
    row = row_of("ts")
    assert "TS2322" in limited.check(row, "const two: string = 2; return 2 * n; }").result
    row["prompt"] = f'/// <reference path="{Path("outside.d.ts").absolute()}" />\n' + row["prompt"]
    assert limited.check(row_of("ts"), body("ts")).passed
    with pytest.raises(InputError, match="outside.d.ts"):
        limited.check(row, body("ts"))


@needs_tools
def test_clearing_the_cache_in_mid_run_fails_no_sample(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with Evaluator() as evaluator:
        assert evaluator.check(row_of("cpp"), body("cpp")).passed
        assert list(tmp_path.glob("cache/human-eval/headers/*/*.gch"))
        shutil.rmtree("cache")
        assert evaluator.check(row_of("cpp"), body("cpp")).passed


@needs_tools
def test_tests_in_php_may_use_assert(limited):
    row = row_of("php", tests="assert(twice(4) === 8);")
    kinds = [limited.check(row, body("php", value)).kind for value in ("2 * n", "n")]
    assert kinds == ["passed", "wrong_answer"]


@needs_tools
def test_a_failure_under_node_s_test_runner_gives_its_message(limited):
    tests = "require('node:test')('t', () => require('node:assert').strictEqual(twice(4), 8));"
    verdict = limited.check(row_of("js", tests=tests), body("js", "n"))
    assert "Expected values to be strictly equal" in verdict.result


@pytest.mark.parametrize(
    ("key", "tests", "is_refused"),
    [
        ("sh", "}\n[[ $(twice 4) = 8 ]]\n[[ $(twice 2) = 4 ]]\n", True),
        ("sh", "}\ntest $(twice 4) = 8\n\n[ $(twice 2) = 4 ]", True),
        ("sh", "}\nset -eu\n[[ $(twice 4) = 8 ]]\n[[ $(twice 2) = 4 ]]\n", False),
        ("sh", "}\n[[ $(twice 4) = 8 ]] || exit 1\n[[ $(twice 2) = 4 ]]\n", False),
        ("rs", "}\n#[test]\nfn t() { assert_eq!(twice(4), 8); }\nfn main() {}", True),
        ("ts", "console.assert(twice(4) === 8);", True),
    ],
)
def test_checks_that_cannot_fail_are_refused(key, tests, is_refused):
    with pytest.raises(InputError, match="cannot fail") if is_refused else nullcontext():
        assert LanguageTask(row_of(key, tests=tests)).test == tests


@needs_tools
def test_a_failed_assertion_in_c_sharp_is_seen_after_much_output(limited):
    noise = "System.Console.Error.Write(new string('x', 99999));"
    assert not limited.check(row_of("cs"), body("cs", "3 * n", noise)).passed


@needs_tools
@pytest.mark.parametrize("key", LANGUAGES)
@pytest.mark.parametrize("step", [40, pytest.param(1, marks=pytest.mark.corpus_full)])
def test_recorded_verdicts(corpus, key, step):
    [problems], [samples] = (
        corpus.glob(f"multipl-e/{x}") for x in (f"problems/*-{key}*", f"samples/{key}.*")
    )
    rows = list(stream_jsonl(samples))[1::step]
    with Evaluator(problem_file=problems) as evaluator:
        found = list(evaluator.check_many((x["task_id"], x["completion"]) for x in rows))
    same = [
        x.passed == (row.get("expected", row.get("claimed")) == "passed")
        for x, row in zip(found, rows)
    ]
    assert same.count(False) <= 1 + 0.1 * len(rows)  # docs/languages.md explains each


@needs_tools
@pytest.mark.parametrize(
    ("key", "name"), [("cpp", "HumanEval_137_compare_one"), ("js", "HumanEval_51_remove_vowels")]
)
def test_a_published_task_that_cannot_be_built_is_a_known_fault(corpus, official, key, name):
    [problems] = corpus.glob(f"multipl-e/problems/*-{key}-*")
    assert name in load(Settings.of({"problem_file": problems})).faults
    [row] = (row for row in stream_jsonl(problems) if row["name"] == name)
    with pytest.raises(InputError, match="its tests end before they try the answer"):
        official.check(row, "}" if key == "js" else "")


@pytest.mark.parametrize("key", LANGUAGES)
@pytest.mark.usefixtures("confined")
def test_a_missing_tool_stops_the_run_with_the_command_that_installs_it(monkeypatch, key):
    monkeypatch.setenv("PATH", "")
    with Evaluator() as evaluator, pytest.raises(HarnessError, match="is not on PATH") as error:
        evaluator.check(row_of(key), body(key))
    assert LANGUAGES[key].install in str(error.value)


@pytest.mark.usefixtures("confined")
def test_a_tool_that_passes_everything_is_refused(monkeypatch):
    Path("bin").mkdir()
    Path("bin/php").write_text("#!/bin/sh\n")
    Path("bin/php").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    write_rows("p", [row_of("php")])
    write_rows("s", [{"task_id": "twice", "completion": body("php")}])
    assert "PHP cannot be judged on this host" in cli("evaluate", "s", "-p=p", status=1).stderr


@pytest.mark.skipif(not shutil.which("bash"), reason="needs Bash")
@pytest.mark.usefixtures("confined")
class TestWithBash:
    @pytest.fixture(autouse=True)
    def problems(self):
        write_rows("p", [row_of("sh")])

    def verdicts(self, samples, *flags):
        cli("evaluate", samples, "--problem_file=p", "--output=out", *flags)
        return [row["passed"] for row in read_rows("out")]

    def test_other_harnesses_sample_files(self):
        texts, prompt = [body("sh"), body("sh", "n")], SHAPES["sh"][0]
        Path("folder").mkdir()
        Path("folder/twice.json.gz").write_bytes(
            gzip.compress(json.dumps(row_of("sh", completions=texts)).encode())
        )
        Path("folder/twice.results.json.gz").write_bytes(gzip.compress(b"{}"))
        write_rows("lists", [[[prompt + each for each in texts]]])
        write_rows(
            "rows",
            [{"task_id": "twice", "prompt": prompt, "generation": prompt + x} for x in texts],
        )
        for samples in ("folder", "lists", "rows"):
            assert self.verdicts(samples) == [True, False]

    def test_completions_in_another_language_are_refused(self):
        write_rows("s", [row_of("js", completions=["}"])])
        assert "completions in 'js'" in cli("evaluate", "s", "-p=p", status=1).stderr

    def test_a_reply_is_extracted_and_reported(self):
        reply = "Here:\n```bash\ntwice() {\n    echo $((2 * $1))\n}\nexit 1\n```"
        write_rows("s", [{"task_id": "twice", "completion": reply}])
        assert self.verdicts("s") == [False]
        assert self.verdicts("s", "--extract", "--out_dir=run") == [True]
        assert "run_test" in Path("run/problems/twice/code.sh").read_text()
        cli("report", "run", "--html=page")
        cli("verify", "run")

    def test_run_asks_in_the_language_and_cuts_at_the_stop_tokens(self):
        replies = {
            "chat": "```sh\ntwice() { echo $((2 * $1)); }\n```",
            "completion": "echo $((2 * n))\n}\nexit 1",
        }
        for mode, reply in replies.items():
            asked = []
            summary = run(
                lambda x, asked=asked, reply=reply: asked.append(x) or reply,
                problem_file="p",
                mode=mode,
                out_dir=mode,
            )
            assert summary["passed"] == 1 and ("```bash" in asked[0]) == (mode == "chat")

    def test_other_tools_are_another_key_in_the_journal(self):
        with Evaluator() as evaluator:
            engine = evaluator._engine
            job = engine.answer(row_of("sh"), body("sh")).job
            before = engine.batch()._key(0, job)
            engine.start().host["toolchains"]["sh"] += " patched"
            assert engine.batch()._key(0, job) != before

    def test_the_strict_judge_refuses_tests_that_leave_it_no_last_word(self, strict):
        row = row_of("sh", tests="}\nexit $(( $(twice 2) != 4 ))")
        with pytest.raises(HarnessError, match="strict judge cannot be used"):
            strict.check(row, body("sh"))
        assert strict.check(
            row_of("sh", tests="}\n[[ $(twice 2) = 4 ]] || exit 1\nexit 0"), body("sh")
        ).passed

    def test_reports_repeat_that_a_task_misbehaves(self):
        write_rows("p", [row_of("sh", tests="}\ntwice 1")])
        write_rows("s", [{"task_id": "twice", "completion": body("sh")}])
        self.verdicts("s", "--out_dir=run")
        assert "pass any answer" in cli("report", "run").stdout
        assert "The tests of twice misbehave" in cli("table", "run").stdout

    def test_a_flood_of_output_is_a_time_out_as_in_multipl_e(self, official):
        def kind(size):
            return official.check(
                row_of("sh"), body("sh", deed=f"head -c {size} /dev/zero >&2")
            ).kind

        assert (kind(50_000), kind(150_000)) == ("passed", "timeout")


def test_multipl_e_is_seven_languages_and_their_mean():
    names = list(each_named({"benchmark": "multipl-e"}))
    assert len(names) == 7 and "multipl-e-rs" not in names
    for at, name in enumerate(names):
        rows = (
            {"task_id": n, "completion": "", "passed": n < at, "result": "failed: "}
            for n in range(10)
        )
        write_rows(f"{at}_results.jsonl", [{**x, "problem_set": name, "model": "m"} for x in rows])
    mean = json.loads(cli("table", ".", "--format=json").stdout)["cells"][-1]
    assert (mean["benchmark"], mean["value"]) == ("multipl-e", pytest.approx(0.3))
    assert "multipl-e " in cli("table", ".").stdout


def test_the_published_files_are_known_by_their_hashes(corpus, monkeypatch):
    monkeypatch.setenv("HUMAN_EVAL_DATA", ".")
    for key in LANGUAGES:
        [packed] = corpus.glob(f"multipl-e/problems/*-{key}*")
        Path(packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
        for given in ({"benchmark": f"multipl-e-{key}"}, {"problem_file": packed}):
            found = load(Settings.of(given))
            assert (found.name, found.find("HumanEval/13").extension) == (f"multipl-e-{key}", key)
