name: Webhook drift
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  drift:
    runs-on: ubuntu-latest
    env:
      MOONITORING_ORGANIZATION_ID: ${{ vars.MOONITORING_ORGANIZATION_ID }}
      MOONITORING_ACCESS_TOKEN: ${{ secrets.READ_TOKEN }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version: 1.27.x
          cache: false
      - run: go install github.com/moonitoring/terraform-provider-moonitoring/cmd/moonitoring@v0.1.0
      - uses: hashicorp/setup-terraform@v4
        with:
          terraform_version: 1.15.5
          terraform_wrapper: false
      - run: terraform init -input=false
      - name: Plan
        run: exec terraform plan -detailed-exitcode -input=false -lock=false
      - name: Health
        if: ${{ !cancelled() }}
        run: exec moonitoring health
