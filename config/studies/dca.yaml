# The DCA paper: each feature alone, concatenation against DCA, and three pyramids.
base: {method: dca_svm, views: 0, patches: 2000, subclasses: 1, head: {landmarks: 200, c: 10, gamma: 0.5}}
splits: [grouped, random]
repeats: 2
sample: 800
grid:
  - {fusion.kinds: [[colour], [texture]]}
  - {fusion.kinds: [[shape]], fusion.pyramid: [none, usual, paper]}
  - {fusion.fusion: [concatenation, dca]}
  - {fusion.fusion: dca, fusion.whiten: true}
