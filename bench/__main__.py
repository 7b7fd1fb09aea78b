import sys

from . import (
    agent,
    audit,
    calls,
    capacity,
    console,
    egress,
    engines,
    interfaces,
    repository,
    typescript,
    workspaces,
)

BENCHMARKS = {
    "peers": calls.beside_peers,
    "task-scope": calls.in_task_scope,
    "interfaces": interfaces.by_interface,
    "tools": interfaces.by_tool,
    "typescript": typescript.from_node,
    "command-line": interfaces.command_line,
    "engines": engines.by_engine,
    "no-engine": capacity.without_engine,
    "streams": capacity.open_streams,
    "memory": capacity.memory,
    "workspaces": workspaces.one_file_changed,
    "repository": repository.round_trips,
    "first-token": agent.first_token,
    "audit": audit.at_a_million,
    "console": console.pages_at_a_million,
    "egress": egress.through_the_proxy,
}

if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
    sys.exit(f"there is no benchmark {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}")
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n## {name}\n", flush=True)
    for line in BENCHMARKS[name]():
        print(line, flush=True)
