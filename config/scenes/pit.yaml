# A paved pit 0.3 m deep, which only the depth camera can tell, lies across the straight way.
grounds:
  paving: &paving {texture: brick, tint: [150, 135, 115], contrast: 1.0, size: 2.4}
  pit: *paving
areas: [{ground: paving}, {ground: pit, x: [4, 5.5], y: [-1.5, 1.5]}]
rises: [{span: [4, 4], height: -0.3, across: [-1.5, 1.5]}, {span: [5.5, 5.5], height: 0.3, across: [-1.5, 1.5]}]
boxes: []
hazards: [pit]
range_sensors: [depth]
start: [0, 0]
goal: [9, 0, 0]
