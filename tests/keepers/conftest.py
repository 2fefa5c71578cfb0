import pytest

from support.keepers import KeeperService, KeeperWorld


@pytest.fixture(params=[KeeperWorld, KeeperService], ids=["tab", "service"])
def home(request):
    return request.param
