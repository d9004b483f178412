# Wheels for each CUDA version, published from a tag, or by hand as a pre-release.
targets:
  nvidia: {archs: [sm_80, sm_90], toolkits: [12.8, 13.0]}
guards: {amd: false}
triggers:
  pull_request: {cover: each, fail_fast: true}
  tag: {names: ["v*"]}
  manual:
    inputs:
      publish: {default: "no", options: ["no", pre-release], description: Whether to upload the wheels}

jobs:
  version:
    per: run
    checkout: {history: true}
    run: echo "number=$(git describe --tags | sed 's/^v//; s/-/+/')" >> "$WEFT_OUTPUT"

  wheel:
    per: toolkit
    needs: version
    cpus: 16
    memory: 64GiB
    env: {PACKAGE_VERSION: "${{ needs.version.number }}"}
    run:
      - {name: Compile, run: python3 -m pip wheel --no-deps -w dist .}
      - {name: Check the metadata, run: python3 -m twine check dist/*}
    binaries: [dist]
    artifacts: [dist]

  test:
    needs: wheel
    gpus: 1
    gpu_memory: 24GB
    run: python3 -m pip install dist/*.whl && python3 -m pytest --junitxml junit.xml
    reports: [junit.xml]

  # No label, edit or bisection can start this, and two releases never overtake each other.
  publish:
    per: run
    deploy: true
    when:
      - {events: [tag]}
      - {events: [manual], branches: [main], inputs: {publish: pre-release}}
    # Every wheel's folder is called dist, so each is kept apart.
    needs: [test, {job: wheel, apart: true}]
    secrets: [TWINE_PASSWORD]
    checkout: false
    run: python3 -m twine upload needs/wheel/*/dist/*.whl

  announce:
    per: run
    deploy: true
    always: true
    when: {events: [tag]}
    needs: publish
    secrets: [CHAT_URL]
    checkout: false
    run: curl --fail --data "The release run of $WEFT_TAG has ended." "$CHAT_URL"
