"""Train a CWGAN-GP and augment a dataset with it. Repeat an interrupted command to resume it."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from nrwatch.cli.training import add_training_options, check_seed
from nrwatch.detection.inputs import INPUTS
from nrwatch.errors import InputError
from nrwatch.io.atomic import atomic_write, require_writable
from nrwatch.training.dataset import concatenate, load_dataset, require_trainable, save_dataset

MAX_PER_CLASS = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("datasets", type=Path, nargs="+", metavar="DATASET", help="from `nrwatch dataset`")
    add("--out", type=Path, required=True, metavar="FILE", help="the generator to write")
    add("--augmented", type=Path, metavar="FILE", help="the augmented dataset to write")
    add(
        "--input",
        choices=list(INPUTS),
        default="residual",
        help="which rows to learn; the paper's are magnitude (default: %(default)s)",
    )
    add(
        "--per-class",
        type=int,
        default=2500,
        metavar="N",
        help="rows to bring each class up to (default: %(default)s)",
    )
    add("--generated-only", action="store_true", help="leave the real rows out, as the paper does")
    add("--preset", type=Path, metavar="FILE", help="a YAML file (default: the paper's Table II)")
    add("--epochs", type=int, metavar="N", help="in place of the preset's")
    add_training_options(parser)


def run(args: argparse.Namespace) -> int:
    check_seed(args.seed)
    if not 1 <= args.per_class <= MAX_PER_CLASS:
        raise InputError(f"--per-class must be from 1 to {MAX_PER_CLASS}, not {args.per_class}")
    if args.epochs is not None and args.epochs < 1:
        raise InputError(f"--epochs must be at least 1, not {args.epochs}")
    dataset = concatenate(load_dataset(path) for path in args.datasets)
    require_trainable(dataset, args.input)
    checkpoint = args.out.parent / f"{args.out.name}.checkpoint"
    outputs = [path for path in (args.out, args.augmented) if path]
    _require_writable([*outputs, checkpoint], args.datasets, [args.preset, args.config])

    from nrwatch.training.gan import generate, load_gan_preset, top_up, train_gan  # loads torch

    preset = load_gan_preset(args.preset)
    preset = replace(preset, epochs=args.epochs or preset.epochs)
    generator, _ = train_gan(
        dataset, args.input, preset, args.seed, args.device, checkpoint, not args.quiet
    )
    with atomic_write(args.out) as file:
        file.write(generator.to_bytes())
    if args.augmented:
        made = generate(generator, args.per_class, args.seed)
        augmented = made if args.generated_only else top_up(dataset, made, args.per_class)
        save_dataset(augmented, args.augmented)
    checkpoint.unlink()
    print(f"Wrote {' and '.join(map(str, outputs))}.", file=sys.stderr)
    return 0


def _require_writable(outputs: list[Path], inputs: list[Path], settings: list[Path | None]) -> None:
    """Before the training, so that a slip costs neither time nor a dataset."""
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken:
            raise InputError(f"cannot write {path}: it is a dataset given, or the other output")
        require_writable(path, settings)
        taken.add(path.resolve())
