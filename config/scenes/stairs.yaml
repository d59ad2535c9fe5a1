# Six stairs down. The drive ends 2 m before them.
rises: [{span: [7, 8.74], height: -1.02, steps: 6}]
seconds: 5
boxes: []
range_sensors: [points]
