# A kerb 0.1 m down. The drive ends 2 m before it.
rises: [{span: [7, 7], height: -0.1}]
seconds: 5
boxes: []
range_sensors: [points]
