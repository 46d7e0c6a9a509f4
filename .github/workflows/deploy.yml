# Each GitHub environment, staging and production, needs:
#   secrets    CLOUDFLARE_API_TOKEN, CLOUDFLARE_ACCOUNT_ID and TOOLWEIR_SECRET (read by the first deploy only)
#   variables  TOOLWEIR_URL, the address that the environment is served at
# With the secret TOOLWEIR_KEY, the smoke test also lists the tools as that caller.
name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: deploy

jobs:
  checks:
    uses: ./.github/workflows/checks.yml

  staging:
    needs: checks
    runs-on: ubuntu-latest
    environment:
      name: staging
      url: ${{ vars.TOOLWEIR_URL }}
    steps: &deploy
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm ci
      - name: wrangler deploy
        run: npm run deploy -- --env "$GITHUB_JOB"
        env:
          CLOUDFLARE_API_TOKEN: ${{ secrets.CLOUDFLARE_API_TOKEN }}
          CLOUDFLARE_ACCOUNT_ID: ${{ secrets.CLOUDFLARE_ACCOUNT_ID }}
          TOOLWEIR_SECRET: ${{ secrets.TOOLWEIR_SECRET }}
          TOOLWEIR_ALLOW_DEMO: "true" # This repository serves the demo. toolweir init leaves this line out.
      - name: Smoke test
        run: npm run -s toolweir -- smoke "$TOOLWEIR_URL"
        env:
          TOOLWEIR_URL: ${{ vars.TOOLWEIR_URL }}
          TOOLWEIR_KEY: ${{ secrets.TOOLWEIR_KEY }}

  production:
    needs: staging
    runs-on: ubuntu-latest
    environment:
      name: production
      url: ${{ vars.TOOLWEIR_URL }}
    steps: *deploy
