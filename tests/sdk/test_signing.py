import json
from pathlib import Path

import pytest

from fumehood.parsing import parse_json
from fumehood_sdk.credentials import Credentials
from fumehood_sdk.signing import signature

PUBLISHED = json.loads((Path(__file__).parents[2] / "sdk/signing-vectors.json").read_bytes())


@pytest.mark.parametrize("parse", [json.loads, parse_json], ids=["client", "gateway"])
@pytest.mark.parametrize("vector", PUBLISHED["vectors"], ids=lambda vector: vector["name"])
def test_the_published_vectors(vector, parse):
    body = parse(vector["body"].encode())
    assert signature(PUBLISHED["secret_key"], vector["timestamp"], body) == vector["signature"]


def test_like_requests_in_one_instant_have_signatures_of_their_own(monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1767225600.0)
    credentials = Credentials(None, "access", "secret")
    assert len({credentials.sign({})["signature"] for _ in range(1000)}) == 1000
