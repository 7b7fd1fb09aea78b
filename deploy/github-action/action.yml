name: fumehood
description: Runs a command on the checked-out files, in a sandbox of a fumehood gateway

inputs:
  url:
    description: The gateway, such as https://gateway.example.com
    required: true
  token:
    description: The token of a submitter key
    required: true
  run:
    description: The shell script. It stops at the first command that fails.
    required: true
  setup:
    description: A script that runs first, and alone gets the hosts and secrets
  upload:
    description: The folder to copy in, without .git and what .gitignore names
    default: .
  allow-hosts:
    description: Hosts that it may reach, one a line
  secrets:
    description: Names of the gateway's secrets that it may use there, one a line
  env:
    description: NAME=VALUE, one a line. They are recorded.
  artifacts:
    description: Patterns of files to bring back, one a line
  output:
    description: Where the artifacts go. Apart from the checkout's own files, which later steps trust.
    default: fumehood-artifacts
  receipt:
    description: Where the audit log's receipt goes
    default: fumehood-receipt.json
  image:
    description: One of the gateway's sandbox.images
  memory:
    description: In MB
  cpus:
    description: How many
  timeout:
    description: Such as 30s or 1h
    default: 10m

runs:
  using: composite
  steps:
    - name: Install fumehood
      shell: bash
      run: '"$GITHUB_ACTION_PATH/../install.sh" "$RUNNER_TEMP/fumehood" --no-compile-bytecode'
    # Inputs go through variables, and never into a script's text.
    - name: Run the job
      shell: bash
      run: '"$GITHUB_ACTION_PATH/submit.sh"'
      env:
        FUMEHOOD_URL: ${{ inputs.url }}
        FUMEHOOD_TOKEN: ${{ inputs.token }}
        JOB_RUN: ${{ inputs.run }}
        JOB_SETUP: ${{ inputs.setup }}
        JOB_UPLOAD: ${{ inputs.upload }}
        JOB_HOSTS: ${{ inputs.allow-hosts }}
        JOB_SECRETS: ${{ inputs.secrets }}
        JOB_ENV: ${{ inputs.env }}
        JOB_ARTIFACTS: ${{ inputs.artifacts }}
        JOB_OUTPUT: ${{ inputs.output }}
        JOB_RECEIPT: ${{ inputs.receipt }}
        JOB_IMAGE: ${{ inputs.image }}
        JOB_MEMORY: ${{ inputs.memory }}
        JOB_CPUS: ${{ inputs.cpus }}
        JOB_TIMEOUT: ${{ inputs.timeout }}
