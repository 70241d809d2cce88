"""The scheduler's traps: small buffers, lost tails, lost messages, failures and freed blocks."""

import gc
import subprocess
import sys
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr

from blocks.harness import playing
from nrwatch.blocks.messages import QUEUE_LIMIT, Publisher, Subscriber
from nrwatch.blocks.runtime import live_blocks, run
from nrwatch.blocks.streams import Inlet, Source, StreamStage, Tag
from nrwatch.errors import InputError

RATE = 15.36e6


def ramp(count):
    return np.arange(count, dtype=np.float32).astype(np.complex64)


def endless():
    return blocks.null_source(gr.sizeof_gr_complex)


def nothing(*_):
    pass


def fail(*_):
    raise ZeroDivisionError("on purpose")


class Holding(StreamStage):
    """Holds 1,000 samples back, and tags the last one once it knows which that is."""

    def __init__(self):
        super().__init__("Holding", RATE)
        self.count = 0

    def push(self, samples, tags):
        self.count += len(samples)
        self.outlet.write(samples.copy(), tags, self.count - 1000)

    def finish(self):
        self.outlet.tag([Tag(self.count - 1, pmt.intern("last"), pmt.PMT_T, pmt.PMT_F)])


def test_a_stock_source_gets_a_large_buffer_and_its_tail_is_read(tmp_path):
    sent = ramp(1_000_003)
    sent.tofile(tmp_path / "ramp")
    chunks = []

    def push(samples, tags):
        chunks.append(samples.copy())
        time.sleep(0.02)

    top = gr.top_block()
    source = blocks.file_source(gr.sizeof_gr_complex, str(tmp_path / "ramp"))
    top.connect(source, blocks.throttle(8, 1e9), Inlet("Sink", RATE, push, nothing))
    run(top)
    assert max(map(len, chunks)) > 100_000  # the default buffer holds 8,191
    np.testing.assert_array_equal(np.concatenate(chunks), sent)


@pytest.mark.parametrize("count", [1, 999, 1001, 700_001])
def test_stages_pass_every_sample_and_tag_without_a_reference_to_them(count):
    sent = ramp(count)

    def fill(start, out):
        piece = sent[start : start + len(out)]
        out[: len(piece)] = piece
        return len(piece)

    top, sink = gr.top_block(), blocks.vector_sink_c()
    first = Tag(0, pmt.intern("first"), pmt.PMT_T, pmt.PMT_F)
    top.connect(Source("Ramp", RATE, fill, [first]), Holding(), Holding(), sink)
    gc.collect()
    run(top)
    np.testing.assert_array_equal(sink.data(), sent)
    tags = sorted((tag.offset, str(tag.key)) for tag in sink.tags())
    assert tags == [(0, "first"), (count - 1, "last"), (count - 1, "last")]


def test_a_block_downstream_can_end_the_stream_and_blocks_are_then_let_go():
    before = set(live_blocks)
    top, sink = gr.top_block(), blocks.vector_sink_c()
    top.connect(endless(), Holding(), blocks.head(8, 5000), sink)
    run(top)
    assert len(sink.data()) == 5000
    assert live_blocks == before


def test_messages_sent_at_the_end_all_arrive_through_a_bounded_queue():
    publisher, stock = Publisher("Out", "out"), blocks.message_debug()
    received, batches = [], []

    def finish():
        for number in range(2000):
            publisher.publish("out", pmt.from_long(number))

    def handle(messages):
        batches.append(len(messages))
        received.extend(map(pmt.to_long, messages))
        time.sleep(0.02)

    ours = Subscriber("In", "in", handle, lambda: received.append("end"), nothing)
    top = gr.top_block()
    top.connect(blocks.vector_source_c([0]), Inlet("Sink", RATE, nothing, finish, publisher.close))
    top.msg_connect(publisher, "out", ours, "in")
    top.msg_connect(publisher, "out", stock, "store")
    run(top)
    assert received == [*range(2000), "end"]
    assert stock.num_messages() == 2000
    assert max(batches) <= QUEUE_LIMIT + 1


@pytest.mark.parametrize("place", ["source", "push", "finish", "handler"])
def test_run_raises_what_a_block_raised(place):
    def at(name, otherwise):
        return fail if place == name else otherwise

    def fill(start, out):
        return 0 if place == "finish" else len(out)

    publisher = Publisher("Out", "out")
    push = at("push", lambda *_: publisher.publish("out", pmt.PMT_T))
    sink = Inlet("Sink", RATE, push, at("finish", nothing), publisher.close)
    subscriber = Subscriber("In", "in", at("handler", nothing), nothing, nothing)
    top = gr.top_block()
    top.connect(Source("Source", RATE, at("source", fill)), sink)
    top.msg_connect(publisher, "out", subscriber, "in")
    with pytest.raises(ZeroDivisionError, match="on purpose"):
        run(top)


def test_a_second_start_is_refused():
    top, sink = gr.top_block(), Inlet("Sink", RATE, nothing, nothing)
    top.connect(blocks.vector_source_c([0]), sink)
    run(top)
    with pytest.raises(InputError, match="runs once"):
        run(top)


SCRIPT = """
import os, signal, time
from gnuradio import blocks, gr
from nrwatch.blocks.runtime import run
from nrwatch.blocks.streams import Inlet
top = gr.top_block()
top.connect(blocks.null_source(8), Inlet("Sink", 1e6, lambda *_: {push}, lambda: print("flushed")))
{main}
"""


def run_script(**parts):
    command = [sys.executable, "-c", SCRIPT.format(**parts)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("main", ["top.run()", "top.start(); time.sleep(600)"])
def test_a_failure_ends_a_plain_script_with_status_1(main):
    result = run_script(push="1 / 0", main=main)
    assert result.returncode == 1
    assert "ZeroDivisionError" in result.stderr


def test_ctrl_c_flushes_first():
    push = "once and os.kill(os.getpid(), once.pop())"
    main = (
        "signal.signal(signal.SIGINT, signal.default_int_handler); once = [signal.SIGINT]\n"
        "try: run(top)\nexcept KeyboardInterrupt: print('interrupted')"
    )
    assert run_script(push=push, main=main).stdout.split()[-2:] == ["flushed", "interrupted"]


def test_an_inlets_window_holds_8_ms_before_each_chunk_even_after_the_end():
    sent, history, ends = ramp(1_700_001), round(8e-3 * RATE), []

    def check(samples=(), tags=()):
        end = sink.window.end
        start = max(end - len(samples) - history, 0)
        np.testing.assert_array_equal(sink.window.take(start, end - start), sent[start:end])
        ends.append(end)

    top, sink = gr.top_block(), Inlet("Sink", RATE, check, check)
    top.connect(playing(sent, RATE, (7, 100_000, 1, 500_000)), sink)
    run(top)
    assert ends[-2:] == [len(sent)] * 2
    with pytest.raises(IndexError, match="left the window"):
        sink.window.take(0, 1)


def test_confided_objects_keep_their_place_among_published_messages():
    publisher, received = Publisher("Out", "out"), []

    def finish():
        for number in range(0, 600, 2):
            publisher.confide(number)
            publisher.publish("out", pmt.from_long(number + 1))

    top = gr.top_block()
    top.connect(blocks.vector_source_c([0]), Inlet("Sink", RATE, nothing, finish, publisher.close))
    top.msg_connect(
        publisher, "out", Subscriber("In", "in", received.extend, nothing, nothing), "in"
    )
    run(top)
    assert received[::2] == list(range(0, 600, 2))
    assert [pmt.to_long(message) for message in received[1::2]] == list(range(1, 600, 2))
