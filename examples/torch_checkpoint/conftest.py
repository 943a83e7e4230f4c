import pytest
import torch
from model import LATENT, build


def pytest_addoption(parser):
    parser.addoption("--checkpoint", default="release.pt", help="the generator's weights")


@pytest.fixture(scope="session")
def generator(pytestconfig):
    model = build()
    model.load_state_dict(torch.load(pytestconfig.getoption("checkpoint"), weights_only=True))
    return model.eval()


@pytest.fixture(scope="session")
def ecgen_synth(generator):
    """A tensor will do: pytest.ini gives its rate and unit."""
    latents = torch.randn(100, LATENT, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        return generator(latents)
