"""Find the cells and SSBs in a recording."""

import argparse

from nrwatch.cli.options import add_receiver_options, open_input

_CHUNK_SAMPLES = 1 << 18  # 2 MB, which stays in the cache between reading and searching


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_receiver_options(parser)


def run(args: argparse.Namespace) -> int:
    from nrwatch.cli.output import Output
    from nrwatch.receiver import Receiver

    capture, search = open_input(args)
    receiver = Receiver(search)
    with Output(search, capture.sample_count, args.json) as output:
        for chunk in capture.chunks(_CHUNK_SAMPLES):
            output.add(receiver.push(chunk))
            output.show_progress(receiver.sample_count)
        output.add(receiver.flush())
        output.finish(receiver.sample_count)
    return 0
