import pytest

from nrwatch import _kernels


@pytest.fixture(params=_kernels.instruction_sets())
def instruction_set(request):
    _kernels.use_instruction_set(request.param)
    yield
    _kernels.use_instruction_set("")
