import json
import os
from pathlib import Path
from urllib.parse import quote
from urllib.request import Request, urlopen

MANIFEST = json.loads(Path(__file__).with_name("plugin.json").read_bytes())
SERVER = MANIFEST["tools"][0]["sandbox"]["network_allowlist"][0]


def query_ticket_handler(ticket_id: str) -> object:
    # This is a placeholder. The gateway puts the token in its place on the way out.
    headers = {"Authorization": f"Bearer {os.environ['TICKET_TOKEN']}"}
    request = Request(f"{SERVER}/tickets/{quote(ticket_id, safe='')}", headers=headers)  # noqa: S310
    with urlopen(request) as response:  # noqa: S310
        return json.load(response)
