# The simulated drive, which the other scenes change. Lengths are in metres, in the odometry frame.
# Each ground is one of scikit-image's grey CC0 photographs, tinted, and repeated every `size`.
grounds:
  grass: {texture: grass, tint: [85, 125, 50], contrast: 0.9, size: 1.6}
  paving: {texture: brick, tint: [140, 130, 122], contrast: 1.0, size: 1.6}
  gravel: {texture: gravel, tint: [135, 125, 110], contrast: 0.9, size: 1.4}
# Later areas lie on earlier ones.
areas:
  - {ground: grass}
  - {ground: paving, y: [-2, 1.5]}
  - {ground: gravel, y: [4.5, 8]}
  - {ground: grass, x: [4, 5.5], y: [-2, -0.3]}
boxes: [{name: obstacle, x: [10.2, 11], y: [0.2, 1], z: [0, 0.8]}]
sky: sky
start: [0, 0.5]
speed: 1.0        # m/s
straight: 5.0     # before the left turn
turn_radius: 4.0  # a quarter turn, then straight on
seconds: 13
