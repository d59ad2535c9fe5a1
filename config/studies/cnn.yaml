# The CNN paper in its 64 x 64 form: six inputs by three heads, with and without colour subclasses.
base: {method: cnn_forest, views: 0, patches: 2000, network: {architecture: paper, steps: 300, rate: 0.01}, head: {trees: 16}}
splits: [grouped, random]
repeats: 1
sample: 800
grid:
  - {network.channels: [grey, rgb, hog, lbp, rgb+hog, rgb+lbp], subclasses: [1, 3], head.kind: [softmax, svm, forest]}
