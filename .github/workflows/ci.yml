# Runs every test and check. Deploys main once AWS_ROLE_ARN is set; see docs/deploy.md.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup update stable
      - uses: Swatinem/rust-cache@v2
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: bash .ci/run

  deploy:
    needs: check
    if: github.ref == 'refs/heads/main' && vars.AWS_ROLE_ARN != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    concurrency: deploy
    permissions:
      contents: read
      id-token: write
    env:
      ARCHITECTURE: ${{ vars.ARCHITECTURE || 'x86_64' }}
      STACK_NAME: ${{ vars.STACK_NAME || 'chat-rounds' }}
      SAM_CLI_TELEMETRY: 0
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup update stable
      - run: make sam-build ARGS="--parameter-overrides Architecture=$ARCHITECTURE"
      - run: cargo build --locked --bin chat-rounds
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          role-duration-seconds: 5400 # The job's timeout. Creating MemoryDB can outlast the default hour.
          aws-region: ${{ vars.AWS_REGION }}
      # The other parameters keep the values of the guided deployment.
      - name: Deploy
        run: |
          .tools/aws/bin/sam deploy --stack-name "$STACK_NAME" --resolve-s3 --capabilities CAPABILITY_IAM \
            --no-confirm-changeset --no-fail-on-empty-changeset --parameter-overrides "Architecture=$ARCHITECTURE"
      - name: Check that the deployed API reaches Redis
        run: |
          url=$(aws cloudformation describe-stacks --stack-name "$STACK_NAME" --output text \
            --query "Stacks[0].Outputs[?OutputKey=='ApiUrl'].OutputValue")
          curl --fail-with-body --silent --show-error --retry 5 "$url/healthz"
          echo "API_URL=$url" >> "$GITHUB_ENV"
      # Tokens expire, so the secret is a command that prints a new one.
      - name: Run a consultation on it
        env:
          TOKEN_COMMAND: ${{ secrets.ADMIN_TOKEN_COMMAND }}
        run: |
          if [ -z "$TOKEN_COMMAND" ]; then
            echo "::warning::NOT RUN: chat-rounds check, which needs the secret ADMIN_TOKEN_COMMAND."
            exit
          fi
          token=$(bash -eo pipefail -c "$TOKEN_COMMAND")
          CHAT_ROUNDS_TOKEN=$token target/debug/chat-rounds check "$API_URL"
