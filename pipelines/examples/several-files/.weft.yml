# The top file holds what every team shares. Each file in ci/ adds jobs, and targets of its own.
include: [ci/*.yml]
targets:
  nvidia: {archs: [sm_80, sm_90], toolkits: [12.8], when: {code: [cuda, build]}}
  amd: {archs: [gfx942], toolkits: [6.4], when: {code: hip}}
ignore: ["**/*.md"]

templates:
  cmake:
    env: {CMAKE_GENERATOR: Ninja, CCACHE_DIR: .ccache, PATH: "/usr/lib/ccache:$PATH"}
    cache: [.ccache]
    run:
      - {name: Configure, run: cmake -B build -DBACKEND="$WEFT_VENDOR"}
      - {name: Compile, run: cmake --build build}
  ctest:
    gpus: 1
    run: ctest --test-dir build --output-junit junit.xml -L "$LABEL"
    reports: [build/junit.xml]
