# dca_svm in its paper's form: one 64 x 64 window, no augmentation, and an RBF machine chosen by grid search.
extends: terrain
method: dca_svm
subclasses: 1
labelling: null
views: 0
patches: 20000
head: {landmarks: 400, c: [1, 10, 100], gamma: [0.3, 1, 3]}
