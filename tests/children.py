"""Runs commands in processes that can be killed or restricted, and start at once."""

import ctypes
import multiprocessing
import os
import resource
import shlex
import signal
import socket
import sys
from pathlib import Path

_FORKING = multiprocessing.get_context("forkserver")
_FORKING.set_forkserver_preload(
    [
        "mcqa_kit.cli.app",
        "mcqa_kit.runner.train",
        "mcqa_kit.engine.trainer",
        "mcqa_kit.engine.classifier",
        "mcqa_kit.methods.readers.decoding",
        "transformers.models.bert.modeling_bert",
        "matplotlib.figure",
    ]
)


class Child:
    def __init__(self, line, folder, largest_file=None, environment=(), prelude=""):
        """`prelude` is Python code that the child runs first."""
        self._out, self._err = _FORKING.Pipe(duplex=False), _FORKING.Pipe(duplex=False)
        ready = _FORKING.Event()
        writers = self._out[1], self._err[1]
        self._process = _FORKING.Process(
            target=_run,
            args=(
                line,
                folder,
                os.environ | dict(environment),
                largest_file,
                prelude,
                ready,
                *writers,
            ),
        )
        self._process.start()
        for writer in writers:
            writer.close()
        assert ready.wait(120)

    def signal(self, number):
        if self._process.is_alive():
            os.kill(self._process.pid, number)

    def result(self):
        """The exit status, and what it printed to each stream, which must fit a pipe."""
        self._process.join(120)
        self._process.kill()
        streams = (os.fdopen(os.dup(pipe[0].fileno())) for pipe in (self._out, self._err))
        return self._process.exitcode, *(stream.read() for stream in streams)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def job(line, prelude=""):
    """Two children with the environment that a launcher gives, as on two machines."""
    shared = {"WORLD_SIZE": "2", "LOCAL_RANK": "0", "GLOO_SOCKET_IFNAME": "lo"}
    shared |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
    return [
        Child(line, Path.cwd(), None, shared | {"RANK": str(n)}, f"RANK = {n}\n{prelude}")
        for n in range(2)
    ]


def _run(line, folder, environment, largest_file, prelude, ready, out, err):
    from mcqa_kit.cli.app import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment | {"MCQA_KIT_WORKDIR": "mcqa_work"})
    os.dup2(out.fileno(), 1)
    os.dup2(err.fileno(), 2)
    if largest_file is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    if os.geteuid() == 0:
        # Without its capabilities, root too is bound by a folder's permissions.
        ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = ["mcqa-kit", *shlex.split(line)]
    exec(prelude, {})
    ready.set()
    main()
