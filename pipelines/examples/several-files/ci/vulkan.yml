# Weft has no catalog for Vulkan, so it is declared. `build` and `test` then expand over it too.
targets:
  vulkan:
    backend: true
    code: [src/vulkan/**]
    when: {code: [vulkan, build]}
    gpus: any

jobs:
  shaders:
    per: vendor
    only: vulkan
    when: {paths: ["src/vulkan/**/*.comp"], unless: {labels: [skip-shader-lint]}}
    run: scripts/lint-shaders.sh
