"""Asks a gateway what is wrong with its policy and its plugins."""

from typing import Any

from fumehood_sdk import AgentClient


def findings_of(client: AgentClient) -> dict[str, Any]:
    """Any key may learn whether the policy loads, but not what its rules say."""
    status = client.request("GET", "/v1/status")
    if {"admin", "auditor"} & set(status["roles"]):
        return client.request("POST", "/v1/policy/check", {"policy": None})
    warning = "this key can check just that the policy loads; the rest takes an admin or an auditor"
    return dict(status["policy"], mistakes=[], warnings=[warning])
