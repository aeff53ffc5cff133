# Pushing the tag vVERSION publishes that release. A run by hand builds and tests, and publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: make wheel ENGINE=docker
      - run: sudo make test-wheel
      - name: Check that the tag names this version
        if: github.event_name == 'push'
        run: ls "build/dist/weft_nmt-${GITHUB_REF_NAME#v}.tar.gz"
      - name: Keep one sdist
        if: runner.arch != 'X64'
        run: rm build/dist/weft_nmt-*.tar.gz
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ runner.arch }}
          path: build/dist/

  deb:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: debian:12
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: scripts/install-packages make && make package
      - run: apt-get install --yes ./build/packages/*.deb && weft --version
      - uses: actions/upload-artifact@v6
        with:
          name: deb-${{ runner.arch }}
          path: build/packages/*.deb

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: docker build --tag weft .
      - name: Wait for the server to pass its health check
        timeout-minutes: 3
        run: |
          docker run --detach --name weft --network none --volume "$PWD/tests/released/0.1:/models:ro" \
            weft -c model.npz.decoder.yml -m en-de=model.npz --allow-anonymous
          until [ "$(docker inspect --format '{{.State.Health.Status}}' weft)" = healthy ]; do sleep 2; done

  # The package index must know this workflow and the environment as a trusted publisher. No token is stored.
  pypi:
    if: github.event_name == 'push'
    needs: [wheel, deb, image]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: wheel-*
          merge-multiple: true
          path: dist
      - name: Leave out the tarballs
        run: rm dist/weft-*.tar.gz
      - uses: pypa/gh-action-pypi-publish@release/v1

  github:
    needs: pypi
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes "CHANGELOG.md lists the changes."
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
