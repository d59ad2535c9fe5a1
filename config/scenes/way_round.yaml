# The goal is 7 m away across a lawn, and 10.5 m by the shortest way with every wheel on the path.
grounds:
  grass: {texture: grass, tint: [85, 125, 50], contrast: 0.9, size: 1.6}
  paving: {texture: brick, tint: [150, 135, 115], contrast: 0.75, size: 1.8}
areas:
  - {ground: grass}
  - {ground: paving, x: [-1.9, 8.9], y: [-1.5, 4.2]}
  - {ground: grass, x: [0.6, 6.4], y: [-2, 1.7]}
boxes: []
start: [0, 0]
heading: 90
goal: [7, 0, -90]
