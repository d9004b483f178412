# Intel. A new GPU is one new entry under `architectures`; names are those of `-fsycl-targets=intel_gpu_NAME`.
# The first oneAPI release for each is not established, so no toolkit is ever ruled out.
architectures:
  - {name: tgllp, families: [xe-lp], products: [Tiger Lake], ip_version: "12.0", pci_ids: [0x9a49]}
  - {name: dg1, families: [xe-lp], products: [Iris Xe MAX], ip_version: "12.10"}
  - name: acm_g10
    aliases: [dg2_g10]
    families: [xe-hpg]
    products: [A770, A750, Flex 170]
    ip_version: "12.55"
    pci_ids: [0x56a0, 0x56c0]
  - {name: acm_g11, aliases: [dg2_g11], families: [xe-hpg], products: [A380, Flex 140], ip_version: "12.56"}
  - {name: acm_g12, aliases: [dg2_g12], families: [xe-hpg], products: [A60], ip_version: "12.57"}
  - {name: pvc, families: [xe-hpc], products: [Max 1100, Max 1550], ip_version: "12.60", pci_ids: [0x0bda]}
  - {name: pvc_vg, families: [xe-hpc], ip_version: "12.61"}
  - {name: mtl_u, families: [xe-lpg], ip_version: "12.70"}
  - {name: mtl_h, families: [xe-lpg], products: [Meteor Lake], ip_version: "12.71"}
  - {name: arl_h, families: [xe-lpg], products: [Arrow Lake], ip_version: "12.74"}
  - {name: bmg_g21, families: [xe2], products: [B580, B570, B60], ip_version: "20.1"}
  - {name: bmg_g31, families: [xe2], products: [B70], ip_version: "20.2", pci_ids: [0xe223]}
  - {name: lnl_m, families: [xe2], products: [Lunar Lake], ip_version: "20.4"}
  - {name: ptl_h, families: [xe3], products: [Panther Lake], ip_version: "30.0"}
  - {name: ptl_u, families: [xe3], ip_version: "30.1"}
  - {name: wcl, families: [xe3], products: [Wildcat Lake], ip_version: "30.3"}
  - {name: cri, families: [xe3p], products: [Crescent Island], ip_version: "35.11"}
  # Each of these builds for several chips.
  - {name: dg2, families: [xe-hpg]}
  - {name: mtl, families: [xe-lpg]}
  - {name: bmg, families: [xe2]}
