# AMD. A new GPU is one new entry under `architectures`.
# Compilers accept targets outside official Linux support, so `official` only ever warns.
# The PCI ids, with those of virtual functions, are all that AMD's Kubernetes operator lists: ROCm/gpu-operator at
# 6df13c17, in helm-charts-k8s/templates/gpu-nfd-default-rule.yaml. A worker asks the kernel, and needs none of them.
architectures:
  - name: gfx900
    families: [gcn5, gcn5.0, gcn]
    products: [MI25, Vega 56, Vega 64]
    has: [wave64, xnack]
    official: {until: "4.5", unverified: true}
  - {name: gfx902, families: [gcn5, gcn5.0, gcn], has: [wave64, xnack]}
  - {name: gfx904, families: [gcn5, gcn5.0, gcn], has: [wave64, xnack]}
  - name: gfx906
    families: [gcn5.1, gcn5, gcn]
    products: [MI50, MI60, Radeon VII]
    has: [wave64, xnack, sramecc]
    official: {until: "5.7"}
  - name: gfx908
    families: [cdna1, cdna]
    products: [MI100]
    has: [wave64, xnack, sramecc]
    official: {from: "4.0", unverified: true}
    pci_ids: [0x738c, 0x738e]
  - {name: gfx909, families: [gcn5, gcn5.0, gcn], has: [wave64, xnack]}
  - name: gfx90a
    families: [cdna2, cdna]
    products: [MI210, MI250, MI250X]
    has: [wave64, xnack, sramecc]
    official: {from: "5.0"}
    pci_ids: [0x7408, 0x740c, 0x740f, 0x7410]
  - {name: gfx90c, families: [gcn5, gcn5.0, gcn], has: [wave64, xnack]}
  - {name: gfx940, families: [cdna3, cdna], has: [wave64, xnack, sramecc]}
  - {name: gfx941, families: [cdna3, cdna], has: [wave64, xnack, sramecc]}
  - name: gfx942
    families: [cdna3, cdna]
    products: [MI300X, MI300A, MI308X, MI325X]
    has: [wave64, xnack, sramecc]
    official: {from: "6.0"}
    pci_ids: [0x74a0, 0x74a1, 0x74a2, 0x74a5, 0x74a8, 0x74a9, 0x74b5, 0x74b6, 0x74b9, 0x74bc, 0x74bd]
  - name: gfx950
    families: [cdna4, cdna]
    products: [MI350X, MI355X, MI350P]
    has: [wave64, xnack, sramecc]
    official: {from: "7.0"}
    pci_ids: [0x75a0, 0x75a3, 0x75a8, 0x75b0, 0x75b3, 0x75b8]
  - {name: gfx1010, families: [rdna1, rdna], products: [RX 5700], has: [wave32, xnack], official: {after: "7.2"}}
  - {name: gfx1011, families: [rdna1, rdna], products: [V520], has: [wave32, xnack], official: {after: "7.2"}}
  - {name: gfx1012, families: [rdna1, rdna], products: [RX 5500], has: [wave32, xnack], official: {after: "7.2"}}
  - {name: gfx1013, families: [rdna1, rdna], has: [wave32, xnack], official: {after: "7.2"}}
  - name: gfx1030
    families: [rdna2, rdna]
    products: [RX 6800, RX 6900, W6800, V620]
    has: [wave32]
    official: {from: "5.0"}
    pci_ids: [0x73a1, 0x73a2, 0x73a3, 0x73ab, 0x73ae, 0x73af, 0x73bf]
  - {name: gfx1031, families: [rdna2, rdna], products: [RX 6700], has: [wave32], official: {after: "7.2"}}
  - {name: gfx1032, families: [rdna2, rdna], products: [RX 6600], has: [wave32], official: {after: "7.2"}}
  - {name: gfx1033, families: [rdna2, rdna], has: [wave32], official: {after: "7.2"}}
  - {name: gfx1034, families: [rdna2, rdna], has: [wave32], official: {after: "7.2"}}
  - {name: gfx1035, families: [rdna2, rdna], has: [wave32], official: {after: "7.2"}}
  - {name: gfx1036, families: [rdna2, rdna], has: [wave32], official: {after: "7.2"}}
  - name: gfx1100
    families: [rdna3, rdna]
    products: [RX 7900, W7900, W7800]
    has: [wave32]
    official: {from: "5.7", unverified: true}
    pci_ids: [0x7448, 0x7449, 0x744a, 0x744b, 0x744c, 0x745e]
  - name: gfx1101
    families: [rdna3, rdna]
    products: [RX 7800, RX 7700, W7700, V710]
    has: [wave32]
    official: {from: "6.4.1"}
    pci_ids: [0x7460, 0x7461]
  - {name: gfx1102, families: [rdna3, rdna], products: [RX 7600], has: [wave32], official: {after: "7.2"}}
  - {name: gfx1103, families: [rdna3, rdna], products: [780M], has: [wave32], official: {after: "7.2"}}
  - {name: gfx1150, families: [rdna3.5, rdna], products: [890M, Strix Point], has: [wave32]}
  - {name: gfx1151, families: [rdna3.5, rdna], products: [Strix Halo], has: [wave32]}
  - {name: gfx1152, families: [rdna3.5, rdna], products: [Ryzen AI 7 350], has: [wave32], official: {after: "7.2"}}
  - {name: gfx1153, families: [rdna3.5, rdna], products: [820M], has: [wave32], official: {after: "7.2"}}
  - name: gfx1200
    families: [rdna4, rdna]
    products: [RX 9060]
    has: [wave32]
    official: {from: "6.4.1"}
    pci_ids: [0x7590]
  - name: gfx1201
    families: [rdna4, rdna]
    products: [RX 9070, R9700]
    has: [wave32]
    official: {from: "6.4.1"}
    pci_ids: [0x7550, 0x7551]
  - name: gfx1250
    families: [cdna5, cdna]
    products: [MI450, MI455X]
    has: [wave32, sramecc]
    official: {from: "7.14"}
  # The compiler knows these; no family or product is confirmed.
  - {name: gfx1154}
  - {name: gfx1170}
  - {name: gfx1171}
  - {name: gfx1172}
  - {name: gfx1251}
  - {name: gfx1310}
  # Generic targets build one binary for several chips. One with no `members` has not had them checked.
  - name: gfx9-generic
    members: [gfx900, gfx902, gfx904, gfx906, gfx909, gfx90c]
    has: [wave64, xnack]
    official: {from: "6.4.1"}
  - name: gfx9-4-generic
    members: [gfx942, gfx950]
    has: [wave64, xnack, sramecc]
    official: {from: "6.4.1"}
  - name: gfx10-1-generic
    members: [gfx1010, gfx1011, gfx1012, gfx1013]
    has: [wave32, xnack]
    official: {from: "6.4.1"}
  - name: gfx10-3-generic
    members: [gfx1030, gfx1031, gfx1032, gfx1033, gfx1034, gfx1035, gfx1036]
    has: [wave32]
    official: {from: "6.4.1"}
  - name: gfx11-generic
    members: [gfx1100, gfx1101, gfx1102, gfx1103, gfx1150, gfx1151, gfx1152, gfx1153]
    has: [wave32]
    official: {from: "6.4.1"}
  - {name: gfx11-7-generic}
  - name: gfx12-generic
    members: [gfx1200, gfx1201]
    has: [wave32]
    official: {from: "6.4.1"}
  - {name: gfx12-5-generic}
  - {name: gfx13-generic}

capabilities:
  - {name: wave32, about: wavefronts of 32 lanes by default}
  - {name: wave64, about: wavefronts of 64 lanes by default}
  - {name: xnack, about: replay of faulting memory accesses}
  - {name: sramecc, about: error correction of on-chip memory}

# Oldest first. The numbering jumps from 7.2 to 7.9, which with 7.10 to 7.13 previews 7.14, and then to 10.
toolkits:
  - {version: "5.0"}
  - {version: "5.7"}
  - {version: "6.0"}
  - {version: "6.1"}
  - {version: "6.2"}
  - {version: "6.3"}
  - {version: "6.4"}
  - {version: "7.0"}
  - {version: "7.1"}
  - {version: "7.2"}
  - {version: "7.9"}
  - {version: "7.10"}
  - {version: "7.11"}
  - {version: "7.12"}
  - {version: "7.13"}
  - {version: "7.14"}
  - {version: "10.0"}
  - {version: "10.1"}
