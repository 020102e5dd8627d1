"""Servers on loopback. They stand in for OpenAI's API, Boxer, and hosts of files."""

import contextlib
import email
import http.client
import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from helpers import CLI


class Server:
    """`answer` gives a status, a body and maybe headers, or None to drop the connection."""

    def __enter__(self):
        answer, self._request = self.answer, threading.local()
        request = self._request

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                request.connection = self.connection
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if (reply := answer(self.path, self.headers, body)) is None:
                    return
                status, data, *headers = reply
                data = data if isinstance(data, bytes) else json.dumps(data).encode()
                self.send_response(status)
                usual = {"Content-Length": len(data), "Content-Type": "application/json"}
                for name, value in {**usual, **dict(*headers)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data * (self.command != "HEAD"))

            do_GET = do_HEAD = do_POST = respond

            def log_message(self, *message):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *request: None  # a client that was killed
        self._server.socket.listen(128)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()


class Files(Server):
    def __init__(self, files, headers=lambda data: {}):
        self.files, self.asked, self._headers = files, [], headers

    def answer(self, path, headers, body):
        self.asked.append(path)
        if path not in self.files:
            return 404, b""
        return 200, self.files[path], self._headers(self.files[path])


def api_error(status, message="no", headers=(), **fields):
    return status, {"error": {"message": message, **fields}}, headers


class Model(Server):
    """`script` gets each request, and returns the reply's text or a whole answer."""

    def __init__(self, script):
        self.script, self.requests, self.keys, self.paths = script, [], set(), []
        self.listing = 200, {"data": [{"id": "big"}, {"id": "small"}]}

    def answer(self, path, headers, body):
        self.paths.append(path)
        self.keys.add(headers.get("Authorization"))
        if path.endswith("/models"):
            return self.listing
        request = json.loads(body)
        self.requests.append(request)
        said = self.script(request)
        if said == "drop":
            return None
        if isinstance(said, tuple):
            return said
        choice = {"message": {"content": said}} if "chat" in path else {"text": said}
        usage = {"prompt_tokens": 5 + len(request.get("suffix", "")), "completion_tokens": 7}
        return 200, {"choices": [{**choice, "finish_reason": "stop"}], "usage": usage}


class Checkpoint(Model):
    """Serves some weights as the model m, as vLLM does. A reply ends with their name and an id."""

    def __init__(self, weights, body):
        super().__init__(lambda request: f"{body}    # {weights} {os.urandom(6).hex()}\n")
        self.weights = weights
        self.listing = 200, {"data": [{"id": "m", "root": weights, "created": time.time()}]}

    @property
    def flags(self):
        return ["--model=m", f"--base_url={self.url}/v1", "--problem_file=problems.jsonl"]


class Boxer(Server):
    """Boxer's routes and errors. It really runs the upload, as a plain local process."""

    UPLOAD_LIMIT = 10 << 20

    def __init__(self):
        self.store, self.runs, self.python_flags = {}, [], []
        self.faults = []  # answers to give to the next runs, in place of running them

    def answer(self, path, headers, body):
        if path == "/files":
            if len(body) > self.UPLOAD_LIMIT:
                return 413, {"error": "too large"}
            form = email.message_from_bytes(f"Content-Type: {headers['Content-Type']}\n\n".encode())
            parts = body.split(b"--" + form.get_boundary().encode())[1:-1]
            fields = {
                b"filename=" in head: value[:-2]
                for head, value in (p.split(b"\r\n\r\n", 1) for p in parts)
            }
            self.store[fields[False].decode()] = fields[True]
            return 200, {"path": fields[False].decode()}
        request = json.loads(body)
        self.runs.append(request)
        if self.faults:
            return self.faults.pop(0)
        seconds = request["limits"]["wall_clock_secs"]
        if type(seconds) is not int or not set(request["files"]) <= set(self.store):
            return 400, {"error": "bad request"}
        with tempfile.TemporaryDirectory() as root:
            for name in request["files"]:
                Path(root, name).parent.mkdir(parents=True, exist_ok=True)
                Path(root, name).write_bytes(self.store.pop(name))
            words = [root + w if w[1:] in request["files"] else w for w in request["cmd"][1:]]
            pipes = {
                "stdin": subprocess.DEVNULL,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE,
            }
            how = {"cwd": root, "env": {"TMPDIR": root}, "text": True, "start_new_session": True}
            with subprocess.Popen(
                [sys.executable, *self.python_flags, *words], **pipes, **how
            ) as run:
                return self._wait(run, seconds)

    def _wait(self, run, seconds):
        """As the real server does, kill the container if the client goes away."""
        deadline = time.monotonic() + seconds
        while (
            time.monotonic() < deadline
            and not select.select([self._request.connection], [], [], 0)[0]
        ):
            try:
                output = run.communicate(timeout=0.05)
            except subprocess.TimeoutExpired:
                continue
            return self.result(run.returncode, *output)
        os.killpg(run.pid, signal.SIGKILL)
        return 408, {"error": f"execution timed out after {seconds}000ms"}

    @staticmethod
    def result(exit_code, stdout="", stderr=""):
        fields = {"exit_code": exit_code, "stdout": stdout, "stderr": stderr}
        return 200, {"exec_id": "boxer-1", "wall_ms": 1, **fields}


class Service:
    """The real `human-eval serve`, in a process of its own."""

    def __init__(self, *flags):
        self.process = subprocess.Popen(
            [*CLI, "serve", "--port=0", *flags], stdout=subprocess.PIPE, text=True
        )
        self.url = self.process.stdout.readline().split()[-1]

    def send(self, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=120)
        headers = {"Content-Type": "application/json", **headers}
        if body is None:
            connection.request("GET", path, headers=headers)
        else:
            connection.request("POST", path, json.dumps(body), headers)
        return connection

    def ask(self, path, body=None, **headers):
        with contextlib.closing(self.send(path, body, **headers)) as connection:
            answer = connection.getresponse()
            text = answer.read().decode()
        return answer.status, text if path == "/metrics" else json.loads(text)

    def run(self, code, **more):
        return self.ask("/run_code", {"language": "python", "code": code, **more})[1]

    def depth(self):
        _, metrics = self.ask("/metrics")
        return float(re.search(r"^human_eval_queue_depth (\S+)", metrics, re.MULTILINE)[1])

    def close(self):
        with self.process:
            self.process.terminate()
