# Apple. A new chip is one new entry under `architectures`. Its Pro, Max and Ultra are the same architecture, and its
# family is Metal's name for what its GPU can do. No Xcode is ever ruled out.
architectures:
  - name: m1
    families: [apple7]
    products: [Apple M1]
  - name: m2
    families: [apple8]
    products: [Apple M2]
  - name: m3
    families: [apple9]
    products: [Apple M3]
  - name: m4
    families: [apple9]
    products: [Apple M4]
  - name: m5
    families: [apple10]
    products: [Apple M5]
