"""Replaying the training step as CUDA graphs, since at batch 32 a GPU would wait for Python.

A graph has fixed shapes. So there is one for each *room*: a batch's token count, rounded up. The
order of the batches is fixed in advance, so `StaticStep.rooms` has every step's room, and each
replay finds its batch from a step counter on the GPU.
"""

from collections.abc import Iterator

import torch

from debias_impact.training.fast_bert.static_step import StaticStep

_STEPS_PER_REPORT = 32  # the host waits for the GPU this often, so that progress is true


class CapturedStep:
    """Trains by replaying one CUDA graph per step.

    When it is made, it takes the first training step directly, as a warm-up, and then records the
    graphs.
    """

    def __init__(self, step: StaticStep, seed: int, name: str) -> None:
        self.name = name
        self.losses = step.losses
        self._step = step  # the graphs hold addresses of its tensors, but no references
        self._graphs: dict[int, torch.cuda.CUDAGraph] = {}
        self._stream = torch.cuda.Stream()
        self._stream.wait_stream(torch.cuda.current_stream())
        # A random state of its own, so that a failed capture cannot spoil the process's.
        generator = torch.cuda.default_generators[step.device.index or 0]
        shared_state, self._random_state = generator.graphsafe_get_state(), generator.clone_state()
        generator.graphsafe_set_state(self._random_state.manual_seed(seed))
        try:
            with torch.cuda.stream(self._stream):
                step.advance(step.rooms[0])
                self._record_graphs()
        finally:
            generator.graphsafe_set_state(shared_state)
            self._stream.synchronize()

    def _record_graphs(self) -> None:
        pool = torch.cuda.graph_pool_handle()
        # The largest first, so that the others fit in the memory that it leaves.
        for room in sorted(set(self._step.rooms[1:]), reverse=True):
            self._graphs[room] = graph = torch.cuda.CUDAGraph()
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                self._step.advance(room)
            finally:
                graph.capture_end()

    def take(self, steps: range) -> Iterator[int]:
        """Trains, and now and then yields how many of the schedule's steps are done."""
        for first in steps[::_STEPS_PER_REPORT]:
            end = min(first + _STEPS_PER_REPORT, steps.stop)
            with torch.cuda.stream(self._stream):
                for room in self._step.rooms[max(first, 1) : end]:
                    self._graphs[room].replay()
            self._stream.synchronize()
            yield end

    def close(self) -> None:
        """Let go of the graphs and the optimizer's state."""
        self._graphs.clear()
        del self._step
