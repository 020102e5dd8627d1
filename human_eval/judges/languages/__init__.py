"""Programs in other languages than Python, built and run by MultiPL-E's rules.

record.py     what there is to know about a language
table.py      such a record for each language
extras.py     what a toolchain needs besides its programs
runner.py     building and running one program, confined
judge.py      from those to a verdict
proof.py      statements that show that the tests ran to their end, and could fail
marks.py      the lines that those statements write
probes.py     those among them that must fail
braces.py     the little that is known of a program's syntax
inside.py     becomes the compiler or the program
Compile.java, Compile.cs, compile.js   compilers that stay warm
"""
