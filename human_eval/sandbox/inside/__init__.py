"""What shares a process with a sample.

Every page that a zygote holds makes each fork slower, so these modules import little: `typing`
only for the type checker, and `_signal`, `_socket` or `_ast` in place of their wrappers.
"""
