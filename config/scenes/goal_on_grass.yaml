# The goal is 4 m into a lawn.
grounds:
  grass: {texture: grass, tint: [85, 125, 50], contrast: 0.9, size: 1.6}
  paving: {texture: brick, tint: [150, 135, 115], contrast: 0.75, size: 1.8}
areas: [{ground: grass}, {ground: paving, x: [-20, 4]}]
boxes: []
start: [0, 0]
goal: [8, 1, 0]
