"""SIGKILL at random moments of concurrent logging."""

import asyncio
import multiprocessing
import random
import time
from contextlib import suppress

from fumehood_audit import GATEWAY, Log, Signer, layout, verify
from fumehood_audit.merkle import leaf_hash

KILLS = 200


def write_until_killed(directory, pipe):
    async def writer(log, number):
        while True:
            entry = log.append("note", GATEWAY, {"text": "x" * 40 * number})
            await log.commit(entry)
            pipe.send_bytes(entry.seq.to_bytes(8) + leaf_hash(entry.line))

    async def main():
        pipe.send_bytes(b"")
        log = Log(directory, Signer(bytes(range(32))), segment_bytes=50_000)
        await log.start()
        await asyncio.gather(*(writer(log, number) for number in range(8)))

    asyncio.run(main())


def test_no_acknowledged_record_is_lost_and_the_log_verifies(tmp_path, signer, write_log):
    chance, acknowledged = random.Random(1), {}
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["asyncio", "fumehood_audit"])
    for _ in range(KILLS):
        ours, theirs = processes.Pipe(duplex=False)
        child = processes.Process(target=write_until_killed, args=(tmp_path, theirs))
        child.start()
        theirs.close()
        ours.recv_bytes()
        time.sleep(chance.uniform(0, 0.04))  # opening and mending the log are not spared
        child.kill()
        child.join()
        assert child.exitcode == -9
        with ours, suppress(EOFError):
            while message := ours.recv_bytes():
                assert (
                    acknowledged.setdefault(int.from_bytes(message[:8]), message[8:]) == message[8:]
                )

    write_log(tmp_path, 1)
    size = verify(tmp_path, signer.verifier).checkpoint.size
    leaves = list(map(leaf_hash, layout.read_lines(tmp_path, 0, size)))
    assert len(acknowledged) > KILLS
    assert all(leaves[seq] == leaf for seq, leaf in acknowledged.items())
