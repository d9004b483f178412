# Intel. A new GPU is one new entry under `architectures`; names are those of `-fsycl-targets=intel_gpu_NAME`.
# The first oneAPI release for each is not established, so no toolkit is ever ruled out.
# The PCI ids are all those that Intel's compute runtime supports: intel/compute-runtime at e37c60bf, in
# shared/source/dll/devices/devices_base.inl. Its device_ids_configs_*.h and platforms.h give each one's architecture.
architectures:
  - name: tgllp
    families: [xe-lp]
    products: [Tiger Lake]
    ip_version: "12.0"
    pci_ids: [0x9a40, 0x9a49, 0x9a59, 0x9a60, 0x9a68, 0x9a70, 0x9a78]
  - name: rkl
    families: [xe-lp]
    products: [Rocket Lake]
    ip_version: "12.1"
    pci_ids: [0x4c80, 0x4c8a, 0x4c8b, 0x4c8c, 0x4c90, 0x4c9a]
  - name: adl_s
    aliases: [rpl_s]
    families: [xe-lp]
    ip_version: "12.2"
    pci_ids: [
      0x4680, 0x4682, 0x4688, 0x468a, 0x468b, 0x4690, 0x4692, 0x4693, 0xa780, 0xa781, 0xa782, 0xa783, 0xa788, 0xa789,
      0xa78a, 0xa78b,
    ]
  - name: adl_p
    aliases: [rpl_p]
    families: [xe-lp]
    ip_version: "12.3"
    pci_ids: [
      0x4626, 0x4628, 0x462a, 0x46a0, 0x46a1, 0x46a3, 0x46a6, 0x46a8, 0x46aa, 0x46b0, 0x46b1, 0x46b3, 0x46c0, 0x46c1,
      0x46c3, 0xa720, 0xa721, 0xa7a0, 0xa7a1, 0xa7a8, 0xa7a9, 0xa7aa, 0xa7ab, 0xa7ac, 0xa7ad,
    ]
  - name: adl_n
    families: [xe-lp]
    ip_version: "12.4"
    pci_ids: [0x46d0, 0x46d1, 0x46d2, 0x46d3, 0x46d4]
  - name: dg1
    families: [xe-lp]
    products: [Iris Xe MAX]
    ip_version: "12.10"
    pci_ids: [0x4905, 0x4906, 0x4907, 0x4908, 0x4909]
  - name: acm_g10
    aliases: [dg2_g10]
    families: [xe-hpg]
    products: [A770, A750, A580, Flex 170]
    ip_version: "12.55"
    pci_ids: [
      0x4f80, 0x4f81, 0x4f82, 0x4f83, 0x4f84, 0x5690, 0x5691, 0x5692, 0x56a0, 0x56a1, 0x56a2, 0x56af, 0x56be, 0x56bf,
      0x56c0, 0x56c2,
    ]
  - name: acm_g11
    aliases: [dg2_g11]
    families: [xe-hpg]
    products: [A380, A310, Flex 140]
    ip_version: "12.56"
    pci_ids: [
      0x4f87, 0x4f88, 0x5693, 0x5694, 0x5695, 0x56a5, 0x56a6, 0x56b0, 0x56b1, 0x56ba, 0x56bb, 0x56bc, 0x56bd, 0x56c1,
    ]
  - name: acm_g12
    aliases: [dg2_g12]
    families: [xe-hpg]
    products: [A60]
    ip_version: "12.57"
    pci_ids: [0x4f85, 0x4f86, 0x5696, 0x5697, 0x56a3, 0x56a4, 0x56b2, 0x56b3]
  - name: pvc
    families: [xe-hpc]
    products: [Max 1100, Max 1550, Max 1350, Max 1450]
    ip_version: "12.60"
    pci_ids: [0x0b69, 0x0b6e, 0x0bd0, 0x0bd5, 0x0bd6, 0x0bd7, 0x0bd8, 0x0bd9, 0x0bda, 0x0bdb]
  - name: pvc_vg
    families: [xe-hpc]
    ip_version: "12.61"
    pci_ids: [0x0bd4]
  - name: mtl_u
    families: [xe-lpg]
    ip_version: "12.70"
    pci_ids: [0x7d40, 0x7d41, 0x7d45, 0x7d67]
  - name: mtl_h
    families: [xe-lpg]
    products: [Meteor Lake]
    ip_version: "12.71"
    pci_ids: [0x7d55, 0x7dd5]
  - name: arl_h
    families: [xe-lpg]
    products: [Arrow Lake]
    ip_version: "12.74"
    pci_ids: [0x7d51, 0x7dd1]
  - name: bmg_g21
    families: [xe2]
    products: [B580, B570, B60, B50]
    ip_version: "20.1"
    pci_ids: [0xe202, 0xe209, 0xe20b, 0xe20c, 0xe20d, 0xe210, 0xe211, 0xe212, 0xe215, 0xe216]
  - name: bmg_g31
    families: [xe2]
    products: [B70, B65]
    ip_version: "20.2"
    pci_ids: [0xe220, 0xe221, 0xe222, 0xe223]
  - name: lnl_m
    families: [xe2]
    products: [Lunar Lake]
    ip_version: "20.4"
    pci_ids: [0x6420, 0x64a0, 0x64b0]
  - name: ptl_h
    families: [xe3]
    products: [Panther Lake]
    ip_version: "30.0"
    pci_ids: [0xb080, 0xb081, 0xb082, 0xb083, 0xb084, 0xb085, 0xb086, 0xb087, 0xb08f, 0xb0a0, 0xb0b0]
  - name: ptl_u
    families: [xe3]
    ip_version: "30.1"
    pci_ids: [0xb090]
  - name: wcl
    families: [xe3]
    products: [Wildcat Lake]
    ip_version: "30.3"
    pci_ids: [0xfd80, 0xfd81]
  - name: nvl_s
    families: [xe3]
    products: [Nova Lake]
    ip_version: "30.4"
    pci_ids: [0xd740, 0xd743, 0xd744]
  - name: nvl_u
    families: [xe3]
    ip_version: "30.5"
    pci_ids: [0xd741, 0xd742, 0xd745]
  - name: nvl_p
    families: [xe3p]
    ip_version: "35.10"
    pci_ids: [0xd74a, 0xd74b, 0xd750, 0xd751, 0xd752, 0xd753, 0xd754, 0xd755, 0xd756, 0xd757, 0xd75f]
  - name: cri
    families: [xe3p]
    products: [Crescent Island]
    ip_version: "35.11"
    pci_ids: [0x674c, 0x674d, 0x674e, 0x674f, 0x6750]
  # Each of these builds for several chips.
  - {name: dg2, families: [xe-hpg]}
  - {name: mtl, families: [xe-lpg]}
  - {name: bmg, families: [xe2]}
