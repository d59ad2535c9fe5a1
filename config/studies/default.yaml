# A few recipes of each method that needs no PyTorch.
base: {views: 0, patches: 6000, head: {c: 3}}
repeats: 3
grid:
  - {method: dca_svm, head.landmarks: 200}
  - {extends: dca_svm, fusion.descriptor: [surf, sift]}
  - {method: bovw, bovw.encoding: [ha, lsa], bovw.words: 200, bovw.power: true}
  - {method: bovw, bovw.encoding: vlad, bovw.words: 8, bovw.power: true}
  - {method: bovw, bovw.encoding: fv, bovw.codebook: gmm, bovw.words: 8, bovw.power: true}
