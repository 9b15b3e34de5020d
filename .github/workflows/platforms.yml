# Builds every package on Linux, and then tries each wheel on its own platform.
name: platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  OPT_OUT_TRACKING: "true" # Without this, DJL contacts the cloud metadata address.

jobs:
  dist:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with: { distribution: temurin, java-version: "17" }
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - run: sudo apt-get update && sudo apt-get install -y fontconfig fonts-wqy-microhei
      - run: make platform-files
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            dist
            build/platforms
          retention-days: 1

  test:
    needs: dist
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, tag: manylinux_2_28_x86_64, extra: "[paddle,ocr]" }
          - { runner: ubuntu-24.04-arm, tag: manylinux_2_28_aarch64, extra: "[ocr]" }
          - { runner: windows-2022, tag: win_amd64, extra: "[paddle,ocr]" }
          - { runner: macos-14, tag: macosx_11_0_arm64, extra: "[paddle,ocr]" }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with: { distribution: temurin, java-version: "17" }
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - uses: actions/download-artifact@v4
        with: { name: packages }
      - name: Install the wheel and run the suite
        env:
          TAG: ${{ matrix.tag }}
          EXTRA: ${{ matrix.extra }}
        run: |
          python -m venv .venv
          python=$(find .venv/* -maxdepth 1 -name python -o -name python.exe)
          "$python" -m pip install pytest "$(echo dist/*-"$TAG".whl)$EXTRA"
          "$python" -m pytest --noconftest -ra tests/system/test_system.py tests/platforms/suite.py
