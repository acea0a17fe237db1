"""Work that may crash. A fault on a GPU also spoils every later call of its process."""

import multiprocessing
import signal

#: An item that takes longer counts as a crash.
MOST_SECONDS = 60


def _work(start, items, pipe):
    job = start()
    pipe.send("started")
    for item in items:
        signal.alarm(MOST_SECONDS)
        pipe.send(job(item))


def map_isolated(start, items):
    """Yields the result of the job that `start` returns for each item, or None for an item that ends its process.

    The work goes on in a new process, which calls `start` again. The caller must not have started CUDA, which does not
    work after a fork.
    """
    context, done = multiprocessing.get_context("fork"), 0
    while done < len(items):
        receiver, sender = context.Pipe(duplex=False)
        worker = context.Process(target=_work, args=(start, items[done:], sender), daemon=True)
        worker.start()
        sender.close()
        try:
            receiver.recv()
        except EOFError:
            raise RuntimeError("the process ended before its first item") from None
        try:
            while done < len(items):
                done += 1
                yield receiver.recv()
        except EOFError:
            yield None
        worker.join()
