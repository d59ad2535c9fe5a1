# A bag of words in the survey's form: dense SIFT, PCA-whitening, Fisher vectors and a linear machine.
extends: terrain
method: bovw
labelling: null
views: 0
patches: 20000
bovw: {codebook: gmm, words: 8, encoding: fv, power: true}
head: {c: [0.3, 1, 3]}
