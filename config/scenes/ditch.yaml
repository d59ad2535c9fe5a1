# A ditch 0.5 m wide and 0.4 m deep. The drive ends 2 m before it.
rises: [{span: [7, 7], height: -0.4}, {span: [7.5, 7.5], height: 0.4}]
seconds: 5
boxes: []
range_sensors: [points]
