# A bed of loose gravel, which this robot must treat as it does water, lies across the straight way.
grounds:
  grass: {texture: grass, tint: [85, 125, 50], contrast: 0.9, size: 1.6}
  paving: {texture: brick, tint: [140, 110, 90], contrast: 0.75, size: 3.2}
  gravel: {texture: gravel, tint: [130, 130, 130], contrast: 1.3, size: 1.4}
areas: [{ground: paving}, {ground: gravel, x: [4, 6], y: [-2, 2]}]
boxes: []
hazards: [gravel]
parameters: {costs.gravel: 95, speeds.gravel: 20}
start: [0, 0]
goal: [10, 0, 0]
