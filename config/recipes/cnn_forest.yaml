# The shipped default model.
extends: terrain
method: cnn_forest
held_out: 0.06
views: 4000
patches: 160000
augment: {things: [obstacle], puddles: water}
network: {teacher: facebook/dinov2-base, imitation: 2, steps: 24000}
