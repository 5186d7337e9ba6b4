"""Runs the kubectl plugin: to its end, in the background, or in a terminal."""

import contextlib
import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
import threading

import yaml

from sandbox import REPOSITORY, wait_until

BINARY = REPOSITORY / os.environ.get("KUBECTL_TPU_BIN", "build/kubectl-tpu")
SANITIZER_STATUS = 99
TIMEOUT = 90
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e]")


class Running:
    """Standard output and error arrive in one text, as on a terminal."""

    def __init__(self, command, env, columns):
        self.bytes = b""
        self.reader, writer = pty.openpty() if columns else os.pipe()
        if columns:
            fcntl.ioctl(writer, termios.TIOCSWINSZ, struct.pack("HHHH", 40, columns, 0, 0))
        stdin = writer if columns else subprocess.DEVNULL
        self.process = subprocess.Popen(command, env=env, stdin=stdin, stdout=writer, stderr=writer)
        os.close(writer)
        self.thread = threading.Thread(target=self._read, daemon=True)
        self.thread.start()

    def _read(self):
        with contextlib.suppress(OSError):  # how a terminal says that its program has ended
            while chunk := os.read(self.reader, 65536):
                self.bytes += chunk

    @property
    def raw(self):
        return self.bytes.decode(errors="replace").replace("\r\n", "\n")

    @property
    def text(self):
        return COLOUR.sub("", self.raw)

    def expect(self, text):
        __tracebackhide__ = True
        wait_until(lambda: text in self.text, f"it to print {text!r}", TIMEOUT, lambda: self.text)

    def type(self, keys):
        os.write(self.reader, keys.encode())

    def finish(self, status=0):
        __tracebackhide__ = True
        wait_until(lambda: self.process.poll() is not None, "its end", TIMEOUT, lambda: self.text)
        self.thread.join()
        assert self.process.returncode == status, self.text
        return self.text

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.thread.join()
        os.close(self.reader)


class Plugin:
    def __init__(self, kubeconfig=os.devnull, **env):
        self.env = {
            "KUBECONFIG": str(kubeconfig),
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
            "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
            **env,
        }

    def but(self, **env):
        return Plugin(**self.env | env)

    def run(self, line, *words, stdin="", status=0):
        """`line` is split at spaces, and `words` are not. `stdin` may be a list of objects."""
        __tracebackhide__ = True
        result = subprocess.run(
            [BINARY, *line.split(), *words],
            env=self.env,
            input=stdin if isinstance(stdin, str) else yaml.safe_dump_all(stdin),
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def __call__(self, line, *words, **options):
        __tracebackhide__ = True
        return self.run(line, *words, **options).stdout

    def error(self, line, *words, status=1, **options):
        __tracebackhide__ = True
        return self.run(line, *words, status=status, **options).stderr

    def json(self, line, **options):
        __tracebackhide__ = True
        return json.loads(self(line, "-o", "json", **options))

    def start(self, line, *words, columns=0):
        """With `columns`, in a terminal of that width."""
        return Running([BINARY, *line.split(), *words], self.env, columns)

    def in_terminal(self, line, columns=80):
        __tracebackhide__ = True
        with self.start(line, columns=columns) as running:
            running.finish()
            return running


def plugin_for(sandbox, namespace, access=None, via=None):
    return Plugin(sandbox.write_kubeconfig(access, namespace=namespace, via=via))


def row(text, first):
    """The words of the one line of a table that starts with that word."""
    __tracebackhide__ = True
    found = [line.split() for line in text.splitlines() if line.split()[:1] == [first]]
    assert len(found) == 1, text
    return found[0]
