# The flat scene's drive, on ground that rises 10 degrees to the left.
rises: [{axis: y, span: [-100, 100], height: 35.27}]
boxes: []
range_sensors: [points]
