# The shipped dca_svm. dca_svm_paper.yaml is the method without these additions.
extends: terrain
method: dca_svm
held_out: 0.06
views: 5000
plain: 0.3
patches: 250000
# Its features cannot tell as many scenes apart as a network's, so it leans more on those that a robot meets.
weights: {ycor: 26, rtk: 24, deep_pavements: 29, taco: 17, coco_things: 2, dnit_roads: 0.5, polyhaven: 9, humus: 3}
augment: {zoom: [1, 1.4], camera: 0.9, mosaic: 0.7, paste: 0.15, things: [obstacle]}
fusion:
  step: 8
  halved: true
  words: 64
  windows: [2, 16]
  scales: 3
  contrast: true
  axes: {shape: 6, colour: 16, texture: 24}
  whiten: true
  kept: 27
  cues: true
  edges: true
head:
  balance: 0.2
  landmarks: 160
  tuning: 30
  gamma: 0.3
  c: 0.5
  smoothing: 1
  context: {alike: [asphalt, concrete, paving, gravel, dirt, sand, grass]}
