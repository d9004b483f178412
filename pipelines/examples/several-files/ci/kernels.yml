jobs:
  build:
    extends: cmake
    matrix:
      - {cxx: {name: gcc13, exe: g++-13}}
      - {cells: nvidia, cxx: {name: clang19, exe: clang++-19}}
    env: {CXX: "${{ matrix.cxx.exe }}"}
    binaries: [build]
    artifacts: [build]

  test:
    extends: ctest
    needs: {job: build, cells: cxx=gcc13, match: [arch, toolkit]}
    env: {LABEL: unit}

  # Hours long, so a reviewer asks for it: /weft run job=accuracy
  accuracy:
    extends: ctest
    on_request: true
    only: sm_90
    needs: {job: build, cells: cxx=gcc13, match: [arch, toolkit]}
    env: {LABEL: accuracy}
    timeout: 6h
