# A job that extends .fumehood runs JOB_RUN on the checked-out files, in a sandbox of a gateway.
# It needs the variables FUMEHOOD_URL, FUMEHOOD_TOKEN (masked), and GATEWAY_IMAGE, which names
# your build of deploy/Dockerfile.
.fumehood:
  image:
    name: $GATEWAY_IMAGE
    entrypoint: [""]
  variables:
    JOB_OPTIONS: "" # more words for `fumehood run`, such as --artifact reports/**
  script:
    - |
      : "${FUMEHOOD_URL:?}" "${FUMEHOOD_TOKEN:?}" "${JOB_RUN:?}"
      set -f
      # shellcheck disable=SC2086
      fumehood run --upload . --output fumehood-artifacts --receipt fumehood-receipt.json \
        --label "repository=$CI_PROJECT_PATH" --label "commit=$CI_COMMIT_SHA" --label "run=$CI_JOB_ID" \
        ${JOB_SETUP:+"--setup=set -eo pipefail; $JOB_SETUP"} $JOB_OPTIONS \
        -- bash -eo pipefail -c "$JOB_RUN"
  artifacts:
    when: always
    paths: [fumehood-artifacts, fumehood-receipt.json]
