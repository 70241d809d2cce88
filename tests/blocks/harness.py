"""Runs blocks in real flowgraphs."""

import itertools
import time

import numpy as np
import pmt
from gnuradio import blocks, gr

from nrwatch.blocks import run
from nrwatch.blocks.streams import GATHER_S, Inlet, Source


def playing(samples, rate_hz, sizes=(1 << 30,)):
    """A source that pauses between chunks of these sizes, so that they arrive one by one."""
    sizes = itertools.cycle(sizes)

    def fill(start, out):
        time.sleep(1.5 * GATHER_S)
        piece = samples[start : start + min(len(out), next(sizes))]
        out[: len(piece)] = piece
        return len(piece)

    return Source("Playing", rate_hz, fill)


def stream_of(*chain):
    """The samples that come out of `chain`, and its tags as (offset, key, value)."""
    chunks, tags = [], []

    def push(samples, new):
        chunks.append(samples.copy())
        tags.extend((tag.offset, str(tag.key), pmt.to_python(tag.value)) for tag in new)

    top = gr.top_block()
    top.connect(*chain, Inlet("Sink", 1e6, push, lambda: None))
    run(top)
    return np.concatenate(chunks), tags


def listen(top, block, port):
    """Connects a stock block to `port`. Returns a function that lists what it received."""
    store = blocks.message_debug()
    top.msg_connect(block, port, store, "store")
    return lambda: [store.get_message(index) for index in range(store.num_messages())]


def pdus_of(*chain):
    top = gr.top_block()
    top.connect(*chain)
    received = listen(top, chain[-1], "ssb")
    run(top)
    return received()
