name: ecgen

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: true
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - name: Install
        run: pip install ./vendor/pytest-ecgen
      - name: Sample
        run: python sample.py
      - name: Gate
        run: >-
          pytest
          --ecgen-markdown="$GITHUB_STEP_SUMMARY"
          --ecgen-html=reports/ecgen.html
          --ecgen-json=reports/ecgen.json
          --junitxml=reports/junit.xml
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: ecgen-reports
          path: reports/
