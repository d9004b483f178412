targets:
  nvidia:
    archs: [sm_75, sm_80, sm_90, {name: sm_100, build_only: true}]
    toolkits: [@CUDA_VERSION@]
    env: {DEVICE_COMPILER: "@CUDA_COMPILER@"}
  amd:
    archs: [gfx90a, gfx1030]
    toolkits: [@ROCM_VERSION@]
    env: {DEVICE_COMPILER: "@ROCM_COMPILER@"}
    when: {code: hip} # AMD machines are scarce; the guard still builds when CUDA code changes

ignore: ["**/*.md"]

jobs:
  build:
    runs_on: [builder]
    run: ./build.sh
    cache: [.cache]
    artifacts: [build]
    binaries: [@CUDA_BINARIES@] # the cell fails unless a kernel for its architecture is in here
    overrides:
      - {cells: amd, binaries: [@ROCM_BINARIES@]}
  test:
    needs: build
    gpus: 1
    reuse: inputs # it runs only if what was built for its architecture has changed
    checkout: false
    runs_on: [simulated]
    env: {SIM_FAULTS: @FAULTS@}
    run: build/tests junit.xml
    reports: [junit.xml]
    retries: 1
  bench:
    only: nvidia
    gpus: 1
    reuse: inputs
    checkout: {paths: [bench]}
    runs_on: [simulated]
    toolkit: self
    run: cc bench/bench.c -o measure && ./measure > times.json
    benchmarks: [times.json] # a value that differs from its history is compared with the base, on one GPU

workarounds:
  - cells: gfx90a
    issue: "KERN-12: row_sums assumes warps of 32"
    expect_failure: [reduce.row_sums]
    until: @IN_THREE_MONTHS@
