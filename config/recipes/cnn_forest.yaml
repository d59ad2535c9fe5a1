# The shipped default model.
extends: terrain
method: cnn_forest
held_out: 0.06
views: 4000
plain: 0.3
patches: 160000
augment:
  zoom: [0.7, 1.8]
  things: [obstacle]
  puddles: water
  markings: [asphalt, concrete, paving]
  overhead: 0.12
  harsh: 0.12
network: {teacher: facebook/dinov2-base, imitation: 2, steps: 36000, backbone_rate: 0.08, rewind: 0.25, quantise: true}
head:
  balance: 0.15
  trees: 4
  leaves: 128
  context: {alike: [asphalt, concrete, paving, gravel, dirt, sand, grass]}
  # Only cheap ground: a doubted hazard would be mapped as unseen, which costs less.
  doubt: {classes: [asphalt, concrete, paving, gravel, dirt], share: 0.35}
