# cnn_forest in its paper's form: an AlexNet-like network on 64 x 64 patches, trained from scratch by SGD.
extends: terrain
method: cnn_forest
labelling: null
views: 0
network: {architecture: paper, rate: 0.001, steps: 30000}
head: {trees: 32}
