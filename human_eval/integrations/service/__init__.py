"""`human-eval serve`. docs/serving.md describes its routes.

server.py           starts it, and has the routes that judge nothing
gate.py             what every request passes first: the token, the caps and the queue's bound
judging.py          the engine, as the routes use it
sandbox_fusion.py   SandboxFusion's routes
rewards.py          open-instruct's routes, and /reward
"""
