"""Runs commands in processes that can be killed or restricted, and start at once."""

import ctypes
import multiprocessing
import os
import resource
import shlex
import signal
import sys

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
    def __init__(self, line, folder, largest_file=None):
        self._out, self._err = _FORKING.Pipe(duplex=False), _FORKING.Pipe(duplex=False)
        ready = _FORKING.Event()
        writers = self._out[1], self._err[1]
        self._process = _FORKING.Process(
            target=_run, args=(line, folder, dict(os.environ), largest_file, ready, *writers)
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
        streams = (os.fdopen(os.dup(pipe[0].fileno())) for pipe in (self._out, self._err))
        return self._process.exitcode, *(stream.read() for stream in streams)


def _run(line, folder, environment, largest_file, ready, out, err):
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
    ready.set()
    main()
