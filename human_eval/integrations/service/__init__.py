"""`human-eval serve`. docs/serving.md describes its routes.

server.py           starts the service, and has the routes that judge nothing
gate.py             what every request passes first: the token, the caps and the queue's bound
judging.py          the engine, as the routes use it
sandbox_fusion.py   SandboxFusion's routes, whose work is in the next two files
run_code.py         runs one program, and reports what it did
submit.py           judges a reply on a row's tests
replies.py          takes the code out of a reply for submit.py, as SandboxFusion does
rewards.py          open-instruct's routes, and /reward

FastAPI evaluates the annotations of routes and of request bodies. So the files that hold them use
`Optional` and `Union`, which Python 3.9 can evaluate.
"""
