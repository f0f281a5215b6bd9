from pathlib import Path

import pytest

from installation import MARKETPLACE, Installation


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
def sample(tmp_path: Path) -> Installation:
    """The sample marketplace, granted to ada and not to bob."""
    capability = Installation(tmp_path)
    capability.run("import", MARKETPLACE, "--marketplace", "sample")
    capability.grant_to_ada("sample")
    return capability
