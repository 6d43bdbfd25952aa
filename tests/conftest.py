import pytest

from tests.fakes.model_server import ModelServer

pytest_plugins = ["tests.servers", "tests.serving"]


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server
