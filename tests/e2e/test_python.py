"""The `python` tool against `python3 script.py` in the same image."""

import pytest

from tests.harness.gateway import calls

SCRIPTS = {
    "names": "print(__name__, __doc__, __package__, __spec__, sorted(globals()), __builtins__)",
    "argv": "import sys, os; print(len(sys.argv), os.path.samefile(sys.argv[0], __file__))",
    "flags": "import sys; print(sys.flags, sys.path, sys.stdout.encoding, sys.stdin.read())",
    "modules": "import sys; print(sorted(sys.modules))",
    "traceback": "def f():\n    raise ValueError('猫')\ntry: f()\nexcept Exception: 1 / 0",
    "syntax error": "print(1)\nif",
    "exit with text": "raise SystemExit('why')",
    "exit code": "exit(259)",
    "interrupt": "import os, time; os.kill(os.getpid(), 2); time.sleep(5)",
    "signals": "import signal; print([signal.getsignal(n) for n in (2, 13, 15, 17)])",
    "atexit and threads": """
import atexit, threading, time
atexit.register(print, "atexit")
threading.Thread(target=lambda: (time.sleep(0.1), print("thread"))).start()
""",
    "unclosed file": "f = open('/dev/stdout', 'w'); f.write('flushed at exit')",
    "finaliser": "class A:\n    def __del__(self): print('gone')\na = A(); a.me = a",
    "excepthook": "import sys; sys.excepthook = lambda *e: print(e[2].tb_next); 1/0",
    "weak reference": "import _weakref\na = {1}; r = _weakref.ref(a, lambda _, p=print: p(1))",
    "generator": "def g():\n    try: yield\n    finally: print('closed')\nx = g(); next(x)",
    "buffered stdout": "import sys; sys.stdout.reconfigure(write_through=False); print(1)",
    "no stdout": "import sys; sys.stdout.close(); del sys.stderr",
    "C's buffers": "import ctypes; ctypes.CDLL(None).printf(b'from C')",
    "an unclosed file in a module": "import helper; helper.f = open(1, 'w'); helper.f.write('x')",
    "common imports": "import json, re, math; print(json.dumps(re.findall('a', 'aa')), math.pi)",
    "workspace first": "import json, select, helper; print(json.OURS, helper.__file__)",
    "source": "import inspect\ndef f(x: int): pass\nprint(inspect.getsource(f), f.__annotations__)",
    "encoding": "\ufeff# coding: utf-8\r\nprint('é')\r\n",
    "warning": "import warnings; warnings.warn('old', DeprecationWarning)",
    "descriptors": "import os; print(os.listdir('/proc/self/fd'), os.umask(0), os.getcwd())",
    "environment": "import os, time; print(sorted(os.environ), time.tzname)",
    **{
        f"a {method} pool": f"""
import multiprocessing
def square(n): return n * n
if __name__ == "__main__":
    with multiprocessing.get_context("{method}").Pool(2) as pool: print(pool.map(square, [2, 3]))
"""
        for method in ("fork", "spawn", "forkserver")
    },
}


@pytest.mark.parametrize("env", [{}, {"TZ": "JST-9", "PYTHONHASHSEED": "0"}], ids=["fork", "exec"])
@pytest.mark.parametrize("name", SCRIPTS)
def test_code_behaves_as_a_script_does(gateway, name, env):
    files = {"script.py": SCRIPTS[name], "helper.py": ""}
    files |= {"json.py": "OURS = True"} if name == "workspace first" else {}

    def outcome(call):
        result = gateway.result(calls(call, files=files, env=env))
        stderr = result["stderr"].replace("/tmp/.call/", "/workspace/")
        return result["exit_code"], result["stdout"], stderr

    as_script = outcome(("run_command", {"argv": ["python3", "script.py"]}))
    assert outcome(("python", {"code": SCRIPTS[name]})) == as_script


def test_each_call_has_its_own_randomness(gateway):
    call = ("python", {"code": "import random; print(random.random())"})
    first, second = gateway.run(calls(call, call))["calls"]
    assert first["stdout"] != second["stdout"]
