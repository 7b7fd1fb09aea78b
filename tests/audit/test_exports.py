import csv
import io
import socket
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood_audit import Entry, records
from fumehood_audit.exports import spreadsheet, syslog


@given(st.text(st.sampled_from("=+-@;,\"' \t\r\n\x1ba猫")))
def test_no_cell_is_a_formula_whichever_separator_is_assumed(text):
    actor = {"key": text, "credential": None, "address": None}
    line = records.encode(1, "e", actor, {"tool": text, "arguments": {text: text}, "reason": text})
    table = (spreadsheet.header() + spreadsheet.row(Entry(1, line))).decode("utf-8-sig")
    assert len(table.splitlines()) == 2
    assert len({len(row) for row in csv.reader(io.StringIO(table))}) == 1
    for separator in ",;":
        cells = [
            cell for row in csv.reader(io.StringIO(table), delimiter=separator) for cell in row
        ]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


@pytest.mark.parametrize("reads", [0, 10])
def test_a_syslog_server_that_closes_without_reading_it_all_is_a_failure(reads):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def drop():
            with server.accept()[0] as connection:
                connection.recv(reads)

        threading.Thread(target=drop).start()
        with pytest.raises(ConnectionError):
            syslog.send(*server.getsockname(), None, [b"x" * 1000])
