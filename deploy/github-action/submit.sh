#!/usr/bin/env bash
# Turns the action's inputs into one `fumehood run`.
set -euo pipefail

# GitHub does not enforce `required`, and a secret that is withheld is just empty.
if [ -z "$FUMEHOOD_URL" ] || [ -z "$FUMEHOOD_TOKEN" ] || [ -z "$JOB_RUN" ]; then
    echo "::error::fumehood needs url, token and run. A fork's pull request gets no secrets."
    exit 125
fi

options=(
    "--label=repository=$GITHUB_REPOSITORY" "--label=commit=$GITHUB_SHA" "--label=run=$GITHUB_RUN_ID"
)
[ -z "$JOB_SETUP" ] || options+=("--setup=set -eo pipefail; $JOB_SETUP")

# each_line OPTION LINES
each_line() {
    while read -r line; do
        [ -z "$line" ] || options+=("--$1=$line")
    done <<<"${2//$'\r'/}"
}
each_line upload "$JOB_UPLOAD"
each_line allow-host "$JOB_HOSTS"
each_line secret "$JOB_SECRETS"
each_line env "$JOB_ENV"
each_line artifact "$JOB_ARTIFACTS"
each_line output "$JOB_OUTPUT"
each_line receipt "$JOB_RECEIPT"
each_line image "$JOB_IMAGE"
each_line memory "$JOB_MEMORY"
each_line cpus "$JOB_CPUS"
each_line timeout "$JOB_TIMEOUT"

# The runner obeys lines such as ::add-mask:: in a step's output, and this output is untrusted.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
trap 'printf "\n::%s::\n" "$resume"' EXIT
"$RUNNER_TEMP/fumehood/bin/fumehood" run "${options[@]}" -- bash -eo pipefail -c "$JOB_RUN" 2>&1
