# A few recipes of each method that needs no PyTorch.
base: {views: 0, patches: 6000, head: {c: 3}}
repeats: 3
grid:
  - {method: dca_svm, head.landmarks: 200}
  - method: dca_svm
    fusion.descriptor: [surf, sift]
    fusion: {step: 8, scales: 3, contrast: true, whiten: true, cues: true, windows: [2, 16], axes: {shape: 10, colour: 16, texture: 24}}
    head: {landmarks: 200, gamma: 0.4, smoothing: 1.5}
  - {method: bovw, bovw.encoding: [ha, lsa], bovw.words: 200, bovw.power: true}
  - {method: bovw, bovw.encoding: vlad, bovw.words: 8, bovw.power: true}
  - {method: bovw, bovw.encoding: fv, bovw.codebook: gmm, bovw.words: 8, bovw.power: true}
