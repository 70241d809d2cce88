"""Training against a plain eager loop of the same networks, in CPU time on one thread.

The plain loops use torch's own convolutions, dropout and default optimizers. Before anything is
timed, both sides get the same weights, batches and random draws, and must end up the same.
"""

import math
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks.timing import Row, cpu_seconds
from nrwatch.detection.inputs import INPUTS
from nrwatch.models.autoencoder import Autoencoder, Classifier
from nrwatch.models.dropout import Dropout
from nrwatch.models.gan import Critic, GanArchitecture, Generator
from nrwatch.models.pool import Pool
from nrwatch.models.tiled import Tiled, TiledTranspose
from nrwatch.training.autoencoder import load_preset, sparsity_penalty, train_classifier
from nrwatch.training.dataset import Dataset
from nrwatch.training.gan import load_gan_preset
from nrwatch.training.gan_step import train_step

SLOPE = 0.2
OPTIMIZERS = {"adam": torch.optim.AdamW, "adagrad": torch.optim.Adagrad, "sgd": torch.optim.SGD}
PRESETS = {"cae": "magnitude", "cdae": "magnitude", "csae": "magnitude"}
PRESETS |= {"field": "residual", "default": "residual"}
ROWS = 1000


def plain(network, matched=False):
    """A copy whose layers are torch's ordinary ones. `matched` keeps our dropout, for its draws."""
    network = deepcopy(network)
    for layer in network.modules():
        if isinstance(layer, Tiled | TiledTranspose) or (type(layer) is Dropout and not matched):
            layer.__class__ = type(layer).__base__
        elif isinstance(layer, Pool):
            layer.forward = lambda code: torch.cat([code.mean(dim=2), code.amax(dim=2)], dim=1)
    return network


def descend(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


def plain_generate(generator, noise, labels):
    x = generator.project(noise).unflatten(1, (-1, generator.condition.embedding_dim)).mT
    x = generator.norms[0](x.contiguous()) + generator.condition(labels)[:, :, None]
    for layer, norm in zip(generator.layers, generator.norms[1:], strict=True):
        x = norm(layer(functional.leaky_relu(x, SLOPE)))
    x = generator.output(functional.leaky_relu(x, SLOPE))
    return x[:, :, : generator.architecture.length].tanh()


def plain_criticize(critic, x, labels, dropout, masks):
    for index, layer in enumerate(critic.layers):
        if short := -x.shape[2] % layer.stride[0]:
            x = functional.pad(x, (0, short))
        x = functional.leaky_relu(layer(x), SLOPE)
        x = x * masks[index].mT if masks else functional.dropout(x, dropout)
    return critic.heads(x.mT.flatten(1)).gather(1, labels[:, None])[:, 0]


def plain_gan_step(generator, critic, optimizers, reals, labels, weight, dropout, matched=False):
    """Gulrajani's algorithm 1. `matched` makes its random draws those of `train_step`."""
    count, latent = len(labels), generator.architecture.latent
    losses = []
    for real, noise in zip(reals, torch.randn(len(reals), count, latent), strict=True):
        masks = [None] * 3
        if matched:
            masks = list(zip(*(m.chunk(3) for m in critic.masks(3 * count, dropout)), strict=True))
        with torch.no_grad():
            made = plain_generate(generator, noise, labels)
        share = torch.rand(count, 1, 1)
        mixed = (share * real + (1 - share) * made).requires_grad_()
        on_mixed, on_real, on_made = (
            plain_criticize(critic, rows, labels, dropout, mask)
            for rows, mask in zip((mixed, real, made), masks, strict=True)
        )
        (gradient,) = torch.autograd.grad(on_mixed.sum(), mixed, create_graph=True)
        penalty = ((gradient.flatten(1).norm(dim=1) - 1) ** 2).mean()
        losses.append(descend(optimizers[1], on_made.mean() - on_real.mean() + weight * penalty))
    made = plain_generate(generator, torch.randn(count, latent), labels)
    masks = critic.masks(count, dropout) if matched else None
    loss = -plain_criticize(critic, made, labels, dropout, masks).mean()
    return np.mean(losses), descend(optimizers[0], loss)


def gan_sides(critic_steps, matched=False):
    """Ours and the plain loop: each takes a generator step, and returns losses and networks."""
    preset, kind = load_gan_preset(), INPUTS["magnitude"]
    widths = preset.generator_widths, preset.critic_widths
    architecture = GanArchitecture("magnitude", kind.planes, kind.length, preset.latent, *widths)
    torch.manual_seed(0)
    networks = nn.ModuleList([Generator(architecture), Critic(architecture)])
    reals = torch.rand(critic_steps, preset.batch_size, kind.planes, kind.length) * 2 - 1
    batch = reals, torch.arange(preset.batch_size) % 2, preset.penalty, preset.dropout

    def side(step, pair, options, *more):
        rate, betas = preset.learning_rate, preset.betas
        optimizers = [torch.optim.Adam(n.parameters(), rate, betas, **options) for n in pair]

        def take():
            torch.manual_seed(1)
            return [float(loss) for loss in step(*pair, optimizers, *batch, *more)[:2]], pair

        return take

    theirs = side(plain_gan_step, plain(networks), {}, matched)
    return side(train_step, networks, {"fused": True}), theirs


def plain_classifier(dataset, architecture, preset, matched):
    """Both stages of a CAE."""
    torch.manual_seed(0)
    autoencoder, network = (
        plain(kind(architecture), matched) for kind in (Autoencoder, Classifier)
    )
    rows, labels = torch.tensor(dataset.input(architecture.input)), torch.tensor(dataset.labels)
    network.scale[:, 0], network.offset[:, 0] = torch.std_mean(rows, dim=(0, 2))
    rows, losses = network.normalize(rows), []

    def stage(trained, kind, epochs, loss_of):
        optimizer = OPTIMIZERS[kind](
            trained.parameters(), preset.learning_rate, weight_decay=preset.weight_decay
        )
        steps = epochs * math.ceil(len(rows) / preset.batch_size)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        for _ in range(epochs):
            total = 0.0
            for batch in torch.randperm(len(rows)).split(preset.batch_size):
                total += descend(optimizer, loss_of(rows[batch], labels[batch])) * len(batch)
                if preset.schedule == "cosine":
                    schedule.step()
            losses.append(total / len(rows))

    def label_loss(x, y):
        logits = network.classify(*network.prepare(x))
        return functional.binary_cross_entropy_with_logits(logits, y.float())

    def row_loss(x, _):
        noisy = x + preset.noise_factor * torch.randn(x.shape) if preset.noise_factor else x
        code = autoencoder.encoder(noisy)
        loss = functional.mse_loss(autoencoder.decode(code), x)
        if preset.sparsity_factor:
            loss = loss + preset.sparsity_factor * sparsity_penalty(
                code, preset.sparsity_probability
            )
        return loss

    stage(autoencoder, preset.autoencoder_optimizer, preset.autoencoder_epochs, row_loss)
    network.transfer(autoencoder)
    stage(network, preset.classifier_optimizer, preset.classifier_epochs, label_loss)
    return losses, network


def classifier_sides(name, input, epochs, count, matched=False, optimizer=None):
    """Ours and the plain loop: each trains on so many rows of noise for these epochs."""
    preset = replace(load_preset(name), autoencoder_epochs=epochs[0], classifier_epochs=epochs[1])
    if optimizer:
        preset = replace(preset, autoencoder_optimizer=optimizer, classifier_optimizer=optimizer)
    kind = INPUTS[input]
    rows = np.random.default_rng(0).random((count, kind.planes, kind.length), np.float32)
    index = np.arange(count)
    labels, unknown = (index % 2).astype(np.uint8), np.full(count, np.nan, np.float32)
    dataset = Dataset({input: rows}, labels, unknown, np.full(count, "noise"), index)

    once = replace(preset, autoencoder_epochs=1, classifier_epochs=1)

    def ours():
        model, history = train_classifier(dataset, input, preset, 0, "cpu", progress=False)
        return history["autoencoder"] + history["classifier"], model.network

    architecture = train_classifier(dataset, input, once, 0, "cpu", progress=False)[
        0
    ].network.architecture
    return ours, lambda: plain_classifier(dataset, architecture, preset, matched)


def require_agreement(ours, theirs, tolerance):
    (our_losses, our_network), (their_losses, their_network) = ours(), theirs()
    np.testing.assert_allclose(our_losses, their_losses, rtol=tolerance)
    pairs = zip(our_network.state_dict().values(), their_network.state_dict().values(), strict=True)
    gap = max((a - b).abs().max().item() for a, b in pairs)
    assert gap < tolerance, f"the weights differ by {gap}"


def check_classifier(name, input, count):
    """Adam makes a whole step of a zero gradient's rounding, so SGD checks the weights."""
    ours, theirs = classifier_sides(name, input, (1, 1), count, matched=True)
    np.testing.assert_allclose(ours()[0], theirs()[0], rtol=5e-5)
    require_agreement(*classifier_sides(name, input, (1, 1), count, True, "sgd"), 5e-5)


def check_gan():
    # In single precision, Adam turns the rounding in a gradient of zero into a whole step.
    torch.set_default_dtype(torch.float64)
    try:
        require_agreement(*gan_sides(2, matched=True), 1e-7)
    finally:
        torch.set_default_dtype(torch.float32)


def compare(what, size, rows, sides, repeats):
    ours, theirs = np.min([list(map(cpu_seconds, sides)) for _ in range(repeats)], axis=0).tolist()
    return Row(what, "Python", size, rows / ours, "rows/s", "plain eager loop", rows / theirs)


def run(quick=False):
    threads, repeats = torch.get_num_threads(), 2 if quick else 3
    torch.set_num_threads(1)
    try:
        check_gan()
        gan = load_gan_preset()
        size = f"one generator step and {gan.critic_steps} critic steps"
        count = gan.critic_steps * gan.batch_size
        rows = [compare("CWGAN-GP training", size, count, gan_sides(gan.critic_steps), repeats)]
        for name, input in PRESETS.items():
            preset = load_preset(name)
            check_classifier(name, input, 2 * preset.batch_size)
            epochs = preset.autoencoder_epochs, preset.classifier_epochs
            count = ROWS // 4 if quick else ROWS
            size = f"{count} rows, {epochs[0]} + {epochs[1]} epochs"
            sides = classifier_sides(name, input, epochs, count)
            what = f"Autoencoder training, {name}"
            rows.append(compare(what, size, count * sum(epochs), sides, repeats))
        return rows
    finally:
        torch.set_num_threads(threads)


if __name__ == "__main__":
    print(*run(), sep="\n")
