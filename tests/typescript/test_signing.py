import json
import math
import random
import struct

from fumehood.parsing import parse_json
from fumehood_sdk.signing import signature
from tests.typescript.package import HERE, PACKAGE, run

PUBLISHED = json.loads((PACKAGE.parent / "signing-vectors.json").read_bytes())
KEY = PUBLISHED["secret_key"]
LETTERS = '019aZ_"\\/\0\n\x1f\x7f\x85é猫\u2028\ud7ff\ue000ｚ\uffff😀😁\U0010ffff'


def sign(cases):
    given = json.dumps([{"key": KEY, "timestamp": "1.5"} | case for case in cases])
    return json.loads(run("node", HERE / "sign.mjs", stdin=given))


def test_the_published_vectors_in_typescript():
    cases = []
    for vector in PUBLISHED["vectors"]:
        # JavaScript has no 1.0: it sends and signs 1, which the next test covers.
        text = {"text": vector["canonical"]} if vector["name"].startswith("whole floats") else {}
        cases.append({"timestamp": vector["timestamp"], "body": json.loads(vector["body"]), **text})
    for vector, made in zip(PUBLISHED["vectors"], sign(cases), strict=True):
        assert made["signature"] == vector["signature"], (vector["name"], made)


def test_whatever_typescript_sends_it_signs_as_the_gateway_reads_it():
    chance = random.Random(0)

    def text():
        return "".join(chance.choices(LETTERS, k=chance.randrange(4)))

    def number():
        (any_bits,) = struct.unpack("d", chance.randbytes(8))
        scaled = round(chance.uniform(-10, 10), chance.randrange(17)) * 10.0 ** chance.randint(
            -9, 23
        )
        return chance.choice([any_bits if math.isfinite(any_bits) else -0.0, scaled])

    def value(depth):
        if not depth:
            return chance.choice([text(), number(), number(), None, True, {}, []])
        return {text(): [value(depth - 1)] for _ in range(chance.randrange(8))}

    edges = {"__proto__": [1e-4, 9.999e-5, 5e-324, 2**53, 1e16, 1e21, -0.0, 1.0], "toJSON": 1}
    for made in sign([{"body": body} for body in (edges, *(value(2) for _ in range(1000)))]):
        assert made["signature"] == signature(KEY, "1.5", parse_json(made["sent"].encode())), made
