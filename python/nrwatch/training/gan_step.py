"""One step of CWGAN-GP training: several for the critic, then one for the generator."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from nrwatch.models.gan import Critic, Generator


def gradient_penalty(
    critic: Callable[[Tensor], Tensor], real: Tensor, made: Tensor, share: Tensor
) -> Tensor:
    """Equation 9's last term without its weight, at equation 7's mix with `share` (n,) as ε."""
    mixed = torch.lerp(made, real, share[:, None, None]).requires_grad_()
    (gradient,) = torch.autograd.grad(critic(mixed).sum(), mixed, create_graph=True)
    penalty: Tensor = (gradient.flatten(1).norm(dim=1) - 1).square().mean()
    return penalty


def critic_losses(
    critic: Critic, real: Tensor, made: Tensor, labels: Tensor, dropout: float
) -> tuple[Tensor, Tensor]:
    """The Wasserstein estimate and the gradient penalty of one batch."""
    count = len(real)
    masks = critic.masks(3 * count, dropout)
    # The mixed rows go alone: their pass is differentiated twice, and these need not be.
    scores = critic(torch.cat([real, made]), labels.repeat(2), [m[count:] for m in masks])
    penalty = gradient_penalty(
        lambda mixed: critic(mixed, labels, [mask[:count] for mask in masks]),
        real,
        made,
        torch.rand(count, device=real.device),
    )
    return scores[:count].mean() - scores[count:].mean(), penalty


def train_step(
    generator: Generator,
    critic: Critic,
    optimizers: Sequence[torch.optim.Optimizer],
    reals: Tensor,
    labels: Tensor,
    weight: float,
    dropout: float,
) -> Tensor:
    """`reals` is (critic steps, batch, planes, length), and `labels` is that of every batch.

    `optimizers` are the generator's and the critic's. Returns L(D), L(G) and the Wasserstein
    estimate, still on the device, so that a GPU is never waited for.
    """
    steps, count = reals.shape[:2]
    latent, device = generator.architecture.latent, reals.device
    with torch.no_grad():  # the generator stands still through the critic's steps
        noise = torch.randn(steps * count, latent, device=device)
        mades = generator(noise, labels.repeat(steps), steps).split(count)
    measured = []
    for real, made in zip(reals, mades, strict=True):
        distance, penalty = critic_losses(critic, real, made, labels, dropout)
        loss = weight * penalty - distance  # equation 9
        _descend(loss, critic, optimizers[1])
        measured.append(torch.stack([loss.detach(), distance.detach()]))
    made = generator(torch.randn(count, latent, device=device), labels)
    loss = -critic(made, labels, critic.masks(count, dropout)).mean()  # equation 10
    _descend(loss, generator, optimizers[0])
    critic_loss, distance = torch.stack(measured).mean(dim=0)
    return torch.stack([critic_loss, loss.detach(), distance])


def _descend(loss: Tensor, network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
    optimizer.zero_grad()
    loss.backward(inputs=list(network.parameters()))  # and no gradient for anything else
    optimizer.step()
