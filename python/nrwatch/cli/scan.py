"""Find the cells and SSBs in a recording."""

import argparse

from nrwatch.cli.options import add_receiver_options, open_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_receiver_options(parser)


def run(args: argparse.Namespace) -> int:
    from nrwatch.cli.output import Output
    from nrwatch.io.captures import CaptureReader
    from nrwatch.receiver import Receiver

    capture, search = open_input(args)
    receiver, reader = Receiver(search), CaptureReader(capture)
    with Output(search, capture.sample_count, args.json) as output:
        for end in reader.steps():
            output.add(receiver.read(reader))
            output.show_progress(end)
        output.add(receiver.finish(reader))
        output.finish(reader.end)
    return 0
