# The bag-of-words survey: encodings, codebook sizes, poolings and normalisations.
base: {method: bovw, views: 0, patches: 2000, head: {c: 3}}
splits: [grouped, random]
repeats: 2
sample: 800
grid:
  - {bovw.encoding: [ha, sa, lsa, sc, lcc, llc], bovw.pooling: max}
  - {bovw.encoding: [vlad, ltc, svc], bovw.words: 8}
  - {bovw.encoding: fv, bovw.codebook: gmm, bovw.words: [2, 8]}
  - {bovw.encoding: lsa, bovw.pooling: max, bovw.words: [25, 400]}
  - {bovw.encoding: lsa, bovw.pooling: [avg, lp, maxexp, exapro, axmin]}
  - {bovw.encoding: lsa, bovw.pooling: maxexp, bovw.top: 7}
  - {bovw.encoding: lsa, bovw.pooling: max, bovw.normalisation: l1}
  - {bovw.encoding: fv, bovw.codebook: gmm, bovw.words: 8, bovw.normalisation: l1}
  - {bovw.encoding: fv, bovw.codebook: gmm, bovw.words: 8, bovw.power: true}
  - {bovw.encoding: fv, bovw.codebook: gmm, bovw.words: 8, bovw.intra: true}
