import asyncio

import pytest

from fumehood_audit import GATEWAY, Log, Signer


@pytest.fixture(scope="session")
def signer():
    return Signer(bytes(range(32)))


@pytest.fixture(scope="session")
def write_log(signer):
    """Appends records to the log in a directory, one commit each. Returns their receipts."""

    async def write(directory, count, text, options):
        log, receipts = Log(directory, signer, **options), []
        await log.start()
        for number in range(count):
            entry = log.append("note", GATEWAY, {"text": f"{text} {number}"})
            await log.commit(entry)
            receipts.append(log.receipt(entry))
        await log.close()
        return receipts

    return lambda directory, count, text="n", **options: asyncio.run(
        write(directory, count, text, options)
    )
