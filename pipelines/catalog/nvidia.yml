# NVIDIA. A new GPU is one new entry under `architectures`; a new toolkit is one under `toolkits`.
# `first` and `last` bound what the compiler accepts, and cells outside them are skipped, so they must be verified.
# An architecture has every capability whose `sm` it reaches. Capabilities with no `sm` come with a suffix, and
# `a` has all that `f` has.
architectures:
  - {name: sm_35, families: [kepler], products: [K20, K40], last: "11.8"}
  - {name: sm_37, families: [kepler], products: [K80], last: "11.8"}
  - {name: sm_50, families: [maxwell], products: [GTX 750 Ti, K2200], first: "6.0", last: "12.9"}
  - {name: sm_52, families: [maxwell], products: [M40, M60, GTX 980], first: "6.5", last: "12.9"}
  - {name: sm_53, families: [maxwell, tegra], products: [Jetson Nano], first: "7.0", last: "12.9"}
  - {name: sm_60, families: [pascal], products: [P100], first: "8.0", last: "12.9"}
  - {name: sm_61, families: [pascal], products: [P4, P40, GTX 1080], first: "8.0", last: "12.9"}
  - {name: sm_62, families: [pascal, tegra], products: [TX2], first: "8.0", last: "12.9"}
  - {name: sm_70, families: [volta], products: [V100, Titan V], first: "9.0", last: "12.9"}
  - {name: sm_72, families: [volta, tegra], products: [Xavier], first: "9.1", last: "12.9"}
  - {name: sm_75, families: [turing], products: [T4, RTX 2060, RTX 2070, RTX 2080], first: "10.0"}
  - {name: sm_80, families: [ampere], products: [A100, A30], first: "11.0"}
  - name: sm_86
    families: [ampere]
    products: [A10, A10G, A40, A6000, RTX 3060, RTX 3070, RTX 3080, RTX 3090]
    first: "11.1"
  - {name: sm_87, families: [ampere, tegra], products: [Orin], first: "11.4"}
  - {name: sm_88, families: [ampere], first: "13.0"}
  - name: sm_89
    families: [ada, lovelace, ada-lovelace]
    products: [L4, L40, L40S, RTX 4060, RTX 4070, RTX 4080, RTX 4090]
    first: "11.8"
    later_ptx: {fp8: "8.1"}
  - name: sm_90
    families: [hopper]
    products: [H100, H200, GH200]
    first: "11.8"
    suffixes:
      a: {first: "12.0", has: [wgmma, setmaxnreg]}
  - name: sm_100
    families: [blackwell]
    products: [B200, GB200]
    first: "12.8"
    suffixes:
      a: {first: "12.8", has: [tcgen05_int8]}
      f: {first: "12.9", has: [setmaxnreg, tcgen05, fp4]}
  - name: sm_103
    families: [blackwell]
    products: [B300, GB300]
    first: "12.9"
    suffixes:
      a: {first: "12.9"}
      f: {first: "12.9", has: [setmaxnreg, tcgen05, fp4]}
  - name: sm_107
    families: [rubin]
    products: [VR200]
    first: "13.4"
    suffixes:
      a: {first: "13.4"}
      f: {first: "13.4", has: [setmaxnreg, tcgen05, fp4]}
  - name: sm_110
    families: [blackwell, tegra]
    products: [Thor, T5000, T4000]
    first: "12.8"
    formerly: {name: sm_101, last: "12.9"}
    suffixes:
      a: {first: "12.8", has: [tcgen05_int8]}
      f: {first: "12.9", has: [setmaxnreg, tcgen05, fp4]}
  - name: sm_120
    families: [blackwell]
    products: [RTX PRO 6000, RTX 5060, RTX 5070, RTX 5080, RTX 5090]
    first: "12.8"
    suffixes:
      a: {first: "12.8"}
      f: {first: "12.9", has: [setmaxnreg, fp4, fp4_mma]}
  - name: sm_121
    families: [blackwell]
    products: [GB10, DGX Spark]
    first: "12.9"
    suffixes:
      a: {first: "12.9"}
      f: {first: "12.9", has: [setmaxnreg, fp4, fp4_mma]}

capabilities:
  - {name: fp16, about: half-precision arithmetic, sm: 53, ptx: "4.2"}
  - {name: fp64_atomic, about: double-precision atomic add, sm: 60, ptx: "5.0"}
  - {name: dp4a, about: four-way byte dot product, sm: 61, ptx: "5.0"}
  - {name: mma, about: mma.sync on half precision, sm: 70, ptx: "6.4"}
  - {name: ldmatrix, about: matrix loads from shared memory, sm: 75, ptx: "6.5"}
  - {name: tanh, about: tanh.approx in single and half precision, sm: 75, ptx: "7.0"}
  - {name: ex2_f16, about: ex2.approx in half precision, sm: 75, ptx: "7.0"}
  - {name: bf16, about: "bfloat16 cvt, fma and mma", sm: 80, ptx: "7.0"}
  - {name: tf32, about: mma on TensorFloat-32, sm: 80, ptx: "7.0"}
  - {name: cp_async, about: asynchronous copies to shared memory, sm: 80, ptx: "7.0"}
  - {name: redux, about: warp reductions with redux.sync, sm: 80, ptx: "7.0"}
  - {name: fp8, about: conversions to and from fp8, sm: 89, ptx: "7.8"}
  - {name: fp8_mma, about: mma.sync on fp8, sm: 89, ptx: "8.4"}
  - {name: bf16_math, about: "bfloat16 add, tanh and ex2", sm: 90, ptx: "7.8"}
  - {name: cluster, about: thread block cluster barriers, sm: 90, ptx: "7.8"}
  - {name: stmatrix, about: matrix stores to shared memory, sm: 90, ptx: "7.8"}
  - {name: tma, about: bulk tensor copies, sm: 90, ptx: "8.0"}
  - {name: wgmma, about: warpgroup matrix multiply, ptx: "8.0"}
  - {name: setmaxnreg, about: moving registers between warps, ptx: "8.0"}
  - {name: tcgen05, about: tensor memory and its matrix multiply, ptx: "8.6"}
  - {name: tcgen05_int8, about: tcgen05.mma on int8, ptx: "8.6"}
  - {name: fp4, about: conversions to and from fp4, ptx: "8.6"}
  - {name: fp4_mma, about: block-scaled mma.sync on fp4, ptx: "8.7"}

# Oldest first. `driver` shipped with the toolkit and can compile its PTX; `cubin_driver` is enough for binaries.
toolkits:
  - {version: "6.0", ptx: "4.0"}
  - {version: "6.5", ptx: "4.1"}
  - {version: "7.0", ptx: "4.2"}
  - {version: "7.5", ptx: "4.3"}
  - {version: "8.0", ptx: "5.0", driver: "367.48"}
  - {version: "9.0", ptx: "6.0", driver: "384.81"}
  - {version: "9.1", ptx: "6.1", driver: "390.46"}
  - {version: "9.2", ptx: "6.2", driver: "396.26"}
  - {version: "10.0", ptx: "6.3", driver: "410.48"}
  - {version: "10.1", ptx: "6.4", driver: "418.39"}
  - {version: "10.2", ptx: "6.5", driver: "440.33"}
  - {version: "11.0", ptx: "7.0", driver: "450.51.05"}
  - {version: "11.1", ptx: "7.1", driver: "455.23", cubin_driver: "450.80.02"}
  - {version: "11.2", ptx: "7.2", driver: "460.27.03", cubin_driver: "450.80.02"}
  - {version: "11.3", ptx: "7.3", driver: "465.19.01", cubin_driver: "450.80.02"}
  - {version: "11.4", ptx: "7.4", driver: "470.42.01", cubin_driver: "450.80.02"}
  - {version: "11.5", ptx: "7.5", driver: "495.29.05", cubin_driver: "450.80.02"}
  - {version: "11.6", ptx: "7.6", driver: "510.39.01", cubin_driver: "450.80.02"}
  - {version: "11.7", ptx: "7.7", driver: "515.43.04", cubin_driver: "450.80.02"}
  - {version: "11.8", ptx: "7.8", driver: "520.61.05", cubin_driver: "450.80.02"}
  - {version: "12.0", ptx: "8.0", driver: "525.60.13", cubin_driver: "525"}
  - {version: "12.1", ptx: "8.1", driver: "530.30.02", cubin_driver: "525"}
  - {version: "12.2", ptx: "8.2", driver: "535.54.03", cubin_driver: "525"}
  - {version: "12.3", ptx: "8.3", driver: "545.23.06", cubin_driver: "525"}
  - {version: "12.4", ptx: "8.4", driver: "550.54.14", cubin_driver: "525"}
  - {version: "12.5", ptx: "8.5", driver: "555.42.02", cubin_driver: "525"}
  - {version: "12.6", ptx: "8.5", driver: "560.28.03", cubin_driver: "525"}
  - {version: "12.8", ptx: "8.7", driver: "570.26", cubin_driver: "525"}
  - {version: "12.9", ptx: "8.8", driver: "575.51.03", cubin_driver: "525"}
  - {version: "13.0", ptx: "9.0", driver: "580.65.06", cubin_driver: "580"}
  - {version: "13.1", ptx: "9.1", driver: "590.44.01", cubin_driver: "580"}
  - {version: "13.2", ptx: "9.2", driver: "595.45.04", cubin_driver: "580"}
  - {version: "13.3", ptx: "9.3", driver: "610.43.02", cubin_driver: "580"}
  - {version: "13.4", ptx: "9.4", driver: "615", cubin_driver: "580"}
  - {version: "13.5", ptx: "9.5", driver: "620", cubin_driver: "580"}
