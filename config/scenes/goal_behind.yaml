# The robot starts with its back to the goal, and has seen nothing of the way.
grounds:
  grass: {texture: grass, tint: [85, 125, 50], contrast: 0.9, size: 1.6}
  paving: {texture: brick, tint: [150, 135, 115], contrast: 0.75, size: 1.8}
areas: [{ground: grass}, {ground: paving, y: [-1.5, 1.5]}]
boxes: [{name: obstacle, x: [3, 3.6], y: [-1.6, -1], z: [0, 0.8]}]
start: [0, 0]
heading: 180
goal: [7, 0, 0]
