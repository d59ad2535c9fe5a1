# Up a ramp of 10 degrees, and down another.
rises: [{span: [3, 7], height: 0.705}, {span: [10, 14], height: -0.705}]
straight: 20
seconds: 16
boxes: []
range_sensors: [points]
