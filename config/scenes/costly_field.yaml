# All the ground is as costly and slow as snow. It is drawn as grass, since the models take no simulated snow for real.
areas: [{ground: grass}]
boxes: []
parameters: {costs.grass: 80, speeds.grass: 30}
start: [0, 0]
goal: [7, 0, 0]
