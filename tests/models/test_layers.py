"""Our own dropout and pooling, against torch's."""

import pytest
import torch

from nrwatch.models.dropout import Dropout
from nrwatch.models.pool import Pool


@pytest.mark.parametrize("shape", [(300, 200), (100, 20, 30)])
def test_dropout_drops_its_share_and_keeps_the_mean(shape):
    torch.manual_seed(0)
    layer, ones = Dropout(0.2), torch.ones(shape)
    out = layer(ones)
    assert (out == 0).float().mean() == pytest.approx(0.2, abs=0.01)
    assert out.mean() == pytest.approx(1, abs=0.01)
    assert layer.eval()(ones) is ones


def test_pooling_has_autograds_gradient_even_where_maxima_tie():
    torch.manual_seed(0)
    code = torch.randn(5, 9, 4).round().mT.requires_grad_()
    plain, slope = torch.cat([code.mean(dim=2), code.amax(dim=2)], dim=1), torch.randn(5, 8)
    ours = Pool()(code)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each, code, slope) for each in (ours, plain)))
