"""Whole programs in other languages, on rows that use standard input."""

import pytest
from helpers import cli, read_rows, write_rows

from human_eval.extraction.scripts import language_of

ROW = {
    "question": "Add two numbers.",
    "tests": [{"input": "1 2\n", "output": "3\n"}, {"input": "2 2\n", "output": "4\n"}],
    "time_limit": 2,
    "memory_limit": 256,
}
_NODE = "const [a, b] = require('fs').readFileSync(0, 'utf8').split(' ').map(Number);\n"
# Each has the operator as %s.
PROGRAMS = {
    "cpp": "#include <iostream>\nint main() { long a, b; std::cin >> a >> b; std::cout << a %s b; }",
    "java": (
        "package sums;\nimport java.util.*;\n"
        "public class Solution { public static void main(String[] words) {\n"
        "Scanner in = new Scanner(System.in); System.out.println(in.nextInt() %s in.nextInt()); } }"
    ),
    "javascript": _NODE + "console.log(a %s b);",
    "typescript": (
        "import * as fs from 'fs';\n"
        "const [a, b]: number[] = fs.readFileSync(0, 'utf8').split(' ').map(Number);\n"
        "console.log(a %s b);"
    ),
    "php": '<?php\nfscanf(STDIN, "%%d %%d", $a, $b);\necho $a %s $b;',
    "bash": "read a b\necho $((a %s b))",
    "csharp": (
        "using System;\nclass Program { static void Main() { var w = Console.ReadLine().Split();\n"
        "Console.WriteLine(int.Parse(w[0]) %s int.Parse(w[1])); } }"
    ),
    "rust": (
        "fn main() { let mut line = String::new(); std::io::stdin().read_line(&mut line).unwrap();\n"
        "let w: Vec<i64> = line.split_whitespace().map(|x| x.parse().unwrap()).collect();\n"
        'println!("{}", w[0] %s w[1]); }'
    ),
}
DEEP = {
    "cpp": (
        "#include <cstdio>\nint f(int n) { volatile char pad[100]; pad[0] = 0;\n"
        'return n ? f(n - 1) + pad[0] : 0; }\nint main() { printf("%d", f(500000)); }'
    ),
    "java": (
        "class Main { static int f(int n) { return n == 0 ? 0 : f(n - 1); }\n"
        "public static void main(String[] words) { System.out.println(f(500000)); } }"
    ),
    "javascript": "const f = n => n && f(n - 1);\nconsole.log(f(500000));",
}


def reply(tag, code):
    return f"Here:\n```{tag}\n{code}\n```\nRun it with:\n```bash\n./a.out < in\n```"


@pytest.mark.languages
@pytest.mark.parametrize("tag", PROGRAMS)
def test_the_language_is_the_rows_or_else_the_fences(shared, tag):
    evaluator = shared(extract=True)
    right, half_right = (PROGRAMS[tag] % operator for operator in "+*")
    assert evaluator.check(ROW, reply(tag, right)).passed
    assert shared().check({**ROW, "language": tag}, right).passed
    assert evaluator.check(ROW, reply(tag, half_right)).tests == {"0": "failed"}
    assert not evaluator.check({**ROW, "language": "python"}, reply(tag, right)).passed


@pytest.mark.languages
@pytest.mark.parametrize("language", DEEP)
def test_the_stack_is_as_large_as_the_memory_limit(official, language):
    row = {**ROW, "tests": [{"input": "", "output": "0"}], "language": language}
    assert official.check(row, DEEP[language]).passed


@pytest.mark.languages
@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("this is prose", "syntax"),
        ('puts("3"); return 1;', "exception"),
        ("for (volatile int n = 0;; n = 0);", "timeout"),
        (
            "volatile char* p = new char[1 << 29]; for (int n = 0; n < 1 << 29; n += 99) p[n] = 1;",
            "memory",
        ),
    ],
)
def test_each_way_for_cpp_to_fail_has_its_kind(official, body, kind):
    row = {**ROW, "language": "cpp", "time_limit": 1, "memory_limit": 64}
    assert official.check(row, f"#include <cstdio>\nint main() {{ {body} }}").kind == kind


@pytest.mark.usefixtures("confined")
def test_a_run_records_the_language_of_each_reply_and_verifies():
    write_rows("rows.jsonl", [{**ROW, "task_id": "sum"}])
    replies = (
        reply("bash", PROGRAMS["bash"] % "+"),
        reply("python", "print(sum(map(int, input().split())))"),
    )
    write_rows("samples.jsonl", [{"task_id": "sum", "completion": text} for text in replies])
    done = cli("evaluate", "samples.jsonl", "-p", "rows.jsonl", "--extract", "--out_dir=run")
    assert done.stdout.endswith("{'pass@1': 1.0}\n")
    assert [row.get("language") for row in read_rows("run/details.jsonl")] == ["sh", None]
    cli("verify", "run")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (reply("c++", "int main() { cin >> n; }"), "cpp"),
        (reply("cpp17", "int main() { cin >> n; }"), "cpp"),
        (reply("c", "int main() { scanf(); }"), "cpp"),
        (reply("python", "print(input())"), "py"),
        ("#include <cstdio>\nint main() {}", "cpp"),
        ("<think>```cpp\ncin >> n;\n```</think>" + reply("python", "input()"), "py"),
        (reply("cpp", "cin >> n;") + "\nIt prints:\n```\n3\n```", "cpp"),
        ("print(input())", "py"),
        ("```\nprint(2 * int(input()))\n```\nRun:\n```bash\necho 3 | python3 sol.py\n```", "py"),
        ("print(input())\n```sh\necho 3 > input.txt; pypy3 sol.py < input.txt\n```", "py"),
        ("```bash\nread n\necho $n\n```\nFor:\n```\nn = 3\n```", "sh"),
        (reply("cpp", "int main() { cin >> n; }") + "```\nprint(input())\n```", "cpp"),
    ],
)
def test_a_replys_language_is_that_of_its_program(text, key):
    assert language_of(text) == key
