"""Lets jobs start up side by side and then step one at a time, so that timings are each one's own.

As a program it is one such job: python turns.py NAME SOCKET LABEL
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client, Listener
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def serve(name, address, label):
    sys.path.insert(0, str(EXAMPLES))
    import jobs

    step = jobs.JOBS[name]()
    with Client(address) as master:
        master.send(label)
        while count := master.recv():
            seconds = []
            for _ in range(count):
                start = time.perf_counter()
                step()
                seconds.append(time.perf_counter() - start)
            master.send((seconds, resident_bytes()))


class Jobs(dict):
    def step(self, label, count):
        """Each step's seconds, and the job's resident memory afterwards."""
        self[label].send(count)
        return self[label].recv()

    def step_all(self, count):
        for job in self.values():
            job.send(count)
        for job in self.values():
            job.recv()


@contextmanager
def started(planned, folder, lets_finish=True):
    """`planned` gives each label a job's name and the words that go before python."""
    with Listener() as listener:
        listener._listener._socket.settimeout(180)
        processes = {}
        for label, (name, wrapper) in planned.items():
            command = [*wrapper, sys.executable, __file__, name, listener.address, label]
            with open(folder / f"{label}.log", "w") as log:
                processes[label] = subprocess.Popen(
                    command, cwd=folder, stdout=log, stderr=log, start_new_session=True
                )
        try:
            connections = [listener.accept() for _ in planned]
            jobs = Jobs((connection.recv(), connection) for connection in connections)
            yield jobs
            if not lets_finish:
                return
            for job in jobs.values():
                job.send(0)
            for label, process in processes.items():
                assert process.wait(180) == 0, (folder / f"{label}.log").read_text()[-2000:]
        finally:
            for process in processes.values():
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


if __name__ == "__main__":
    serve(*sys.argv[1:])
